"""Reads transcripts into redacted events."""
