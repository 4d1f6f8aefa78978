"""Five attacks on one entry, and a verdict that changes nothing."""
