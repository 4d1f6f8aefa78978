"""Stage 4: entries become small edits to instruction files."""
