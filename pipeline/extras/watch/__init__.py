"""`watch`: notices new transcript lines and edited files."""
