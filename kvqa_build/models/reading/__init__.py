"""Read a single image with OCR or SigLIP."""
