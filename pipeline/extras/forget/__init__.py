"""Erases sessions from everything that is stored."""
