"""Check a dataset for wrong answers, guessable answers and leakage between splits."""
