"""All of a person's projects: listing them, and bringing them up to date."""
