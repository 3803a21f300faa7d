"""Run reference models on the test split, and compute a verdict from their scores."""
