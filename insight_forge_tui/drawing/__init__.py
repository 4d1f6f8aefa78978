"""Turns records into styled lines. Nothing here knows about widgets."""
