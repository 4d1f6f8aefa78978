"""Asks a model one question through the person's own client."""
