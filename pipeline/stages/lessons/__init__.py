"""Which known lesson a candidate is, and how lessons rank."""
