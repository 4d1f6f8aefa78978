"""Offers the model pass, remembers what the person allows, and makes the call."""
