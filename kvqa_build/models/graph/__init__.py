"""The models that reason over a graph of facts: `ggnn`, and the GGNN and memory network of text-KVQA."""
