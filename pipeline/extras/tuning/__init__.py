"""Checks the phrase rules against their contracts, and tunes them to the verdicts of the person."""
