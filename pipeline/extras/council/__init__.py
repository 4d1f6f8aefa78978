"""`council`: five model critiques of one entry, and an advisory verdict."""
