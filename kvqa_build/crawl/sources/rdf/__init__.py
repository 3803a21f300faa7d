"""Read RDF files and rdflib graphs."""
