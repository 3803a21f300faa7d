"""Score predictions against a split."""
