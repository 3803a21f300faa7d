"""The base class, feature extractor and training loop that all trainable models share."""
