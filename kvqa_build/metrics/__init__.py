"""Accuracy, confidence intervals and the stored baseline ladder."""
