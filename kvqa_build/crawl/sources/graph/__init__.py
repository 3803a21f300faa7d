"""Read sources that are graphs. A `GraphStore` provides the statements, and `GraphReader` converts them to claims."""
