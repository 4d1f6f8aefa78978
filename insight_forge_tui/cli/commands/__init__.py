"""One module for each command, named after it and exporting `command`. Only the one in use is imported."""
