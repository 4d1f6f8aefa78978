"""The HTML page of the conversations behind lessons."""
