"""Stage 5: what the person sees and decides."""
