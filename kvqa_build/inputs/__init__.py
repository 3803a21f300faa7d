"""Read the files that users supply."""
