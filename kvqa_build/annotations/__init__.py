"""Stored paraphrases, review verdicts and image verdicts."""
