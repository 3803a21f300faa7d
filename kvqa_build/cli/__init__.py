"""The `kvqa-build` command line. Each command parses its options, calls `Dataset`, and prints the result."""
