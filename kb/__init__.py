"""The definitions of the built-in domains, and the sample catalogues that the demo uses."""
