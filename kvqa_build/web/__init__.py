"""The local web interface, which `kvqa-build serve` starts."""
