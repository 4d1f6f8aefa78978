"""One model call over the human side of a history. The model words and groups; code checks and counts."""
