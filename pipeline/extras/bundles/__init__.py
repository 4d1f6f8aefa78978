"""Bundles: one user turn with its tool loop, as a file that can be verified."""
