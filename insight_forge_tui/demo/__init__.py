"""A made-up project and history, for trying the app."""
