"""A rule's life: what it would have saved, whether it worked, and when it should go."""
