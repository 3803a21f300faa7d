"""Link the words in an image to anchors."""
