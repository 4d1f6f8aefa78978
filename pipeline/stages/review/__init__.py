"""What the person sees and decides."""
