"""Reference models that derive their rules from the training split with SQL, and have no weights."""
