"""Attach, download and verify the images of anchors."""
