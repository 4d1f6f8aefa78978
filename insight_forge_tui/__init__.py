"""The insight-forge command and its Textual app."""
