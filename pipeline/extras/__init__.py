"""Features beside the main path, one to a folder."""
