"""Read Open Library dumps."""
