"""Read a table that has one row for each anchor."""
