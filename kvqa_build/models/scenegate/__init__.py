"""SceneGATE (Cao et al.), which generates an answer word by word and can copy OCR tokens from the image."""
