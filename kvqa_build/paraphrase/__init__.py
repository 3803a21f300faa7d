"""Export paraphrasing tasks, and validate the returned paraphrases."""
