"""The headless core: every rule and every write."""

__version__ = "0.1.0"
