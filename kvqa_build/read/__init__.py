"""Run OCR on a dataset's images, and link them to anchors."""
