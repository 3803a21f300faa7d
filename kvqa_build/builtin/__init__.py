"""The data directories at the top of the repository are installed under this package."""
