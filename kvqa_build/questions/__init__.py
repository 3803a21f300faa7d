"""Generate questions from templates and the knowledge base."""
