"""Vision-language models, run locally or at an endpoint."""
