"""Stage 3: closure signals, counter-evidence and conflicts."""
