"""The knowledge base as RDF, and programs as SPARQL."""
