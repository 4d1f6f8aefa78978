"""Redacting, comparing and quoting text."""
