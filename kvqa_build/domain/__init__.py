"""Parse and validate the two YAML files of a domain: its definition and its question templates."""
