"""Assign anchors to zero-shot splits, and write the split files."""
