"""Actions that are no verdicts. Each runs off the keypress path, and is imported when it is first used."""
