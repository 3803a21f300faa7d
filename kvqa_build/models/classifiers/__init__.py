"""The baselines of text-KVQA that use neither OCR nor the KB. They choose among the most frequent training answers."""
