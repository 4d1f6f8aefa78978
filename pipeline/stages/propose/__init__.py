"""Turns rules into small edits to instruction files."""
