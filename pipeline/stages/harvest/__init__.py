"""Stage 1: transcripts become events."""
