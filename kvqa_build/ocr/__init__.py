"""Detect and recognize the words in an image."""
