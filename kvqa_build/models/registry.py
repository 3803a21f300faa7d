"""The names of the reference models, and the inputs that each one uses. This module does not import torch."""

from dataclasses import dataclass

SIZES = ("small", "full")


@dataclass(frozen=True)
class ModelSpec:
    class_path: str | None = None  # "module:Class" relative to this package; None for a rule-based model
    uses_image: bool = False  # the pixels of the image
    uses_ocr: bool = False  # the OCR words of the image
    uses_kb: bool = False  # the facts of the linked anchors, or of the true anchor in an oracle run
    trains_with_oracle: bool = False  # trains on the true anchors, so oracle and normal runs share their weights


MODELS = {
    "prior": ModelSpec(),
    "lookup": ModelSpec(uses_kb=True),
    "ggnn": ModelSpec("graph.ggnn:Ggnn", uses_kb=True, trains_with_oracle=True),
    "ggnn-paper": ModelSpec("graph.ggnn_paper:PaperGgnn", uses_kb=True),
    "memnet": ModelSpec("graph.memnet:MemoryNetwork", uses_kb=True),
    "scenegate": ModelSpec("scenegate.model:SceneGate", uses_image=True, uses_ocr=True),
    "scenegate-kb": ModelSpec("scenegate.model:SceneGateKb", uses_image=True, uses_ocr=True, uses_kb=True),
    "blstm": ModelSpec("classifiers.simple:Blstm"),
    "bow-cnn": ModelSpec("classifiers.simple:BowCnn", uses_image=True),
    "blstm-cnn": ModelSpec("classifiers.simple:BlstmCnn", uses_image=True),
    "hicoatten": ModelSpec("classifiers.attention:HiCoAtten", uses_image=True),
    "ban": ModelSpec("classifiers.attention:Ban", uses_image=True),
}
