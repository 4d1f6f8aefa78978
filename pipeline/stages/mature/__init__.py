"""Confirms lessons, and finds counter-evidence and conflicts."""
