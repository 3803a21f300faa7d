"""Import datasets that other projects have published."""
