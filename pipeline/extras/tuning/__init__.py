"""`rules propose`: tunes the phrase rules to the person's verdicts."""
