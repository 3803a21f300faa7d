"""Sample questions for review, and convert the input of reviewers to verdicts."""
