"""The guidelines for annotators, and the Label Studio form."""
