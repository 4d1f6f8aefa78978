"""Actions other than verdicts: exports, model calls and notes. Each is imported when it is first used."""
