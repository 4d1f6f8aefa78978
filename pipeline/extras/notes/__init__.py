"""Observations that a person or an agent records on purpose, and the life of ideas."""
