"""Combine the sources: decide which entities are the same, and find where the sources disagree."""
