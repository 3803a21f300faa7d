"""Read Wikidata from a SPARQL endpoint or a JSON dump."""
