"""Stage 2: events become tree nodes and staged observations."""
