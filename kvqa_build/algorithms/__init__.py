"""General algorithms that several stages use."""
