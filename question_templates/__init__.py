"""The question templates of the built-in domains."""
