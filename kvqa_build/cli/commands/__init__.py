"""One module for each command, with its options and the function that prints its result."""
