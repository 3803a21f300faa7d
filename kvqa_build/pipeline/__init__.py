"""Connect the stages. This is the only package that knows all of them."""
