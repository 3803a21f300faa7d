"""Tables and rules that several stages derive from the knowledge base."""
