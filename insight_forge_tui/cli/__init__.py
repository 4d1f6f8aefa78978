"""The command line: `main` finds each command in `commands/`."""
