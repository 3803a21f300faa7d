"""Decide which anchor an image shows, from only its words and the KB."""

import tempfile
from collections.abc import Sequence
from math import exp
from operator import mul
from pathlib import Path
from typing import NamedTuple

from kvqa_build.domain.schema import Domain
from kvqa_build.engine.database import Database
from kvqa_build.errors import MissingInputError
from kvqa_build.linking.document import OcrDocument, build_documents
from kvqa_build.linking.features import LinkFeatures, extract_features
from kvqa_build.linking.lexicon import Lexicon
from kvqa_build.ocr.words import Word
from kvqa_build.storage.directory import DatasetDirectory
from kvqa_build.storage.schemas import ENTITIES, FACTS

_MAX_LINK_COUNT = 5

# These were fitted once for all domains by logistic regression, on the data that docs/reading.md describes.
_FEATURE_WEIGHTS = LinkFeatures(
    matched_weight=0.58,
    log_unmatched_weight=-1.0,
    first_word_distance=-2.9,
    span_similarity=2.4,
    is_partial_name=-1.2,
    line_fraction=3.3,
    area_fraction=8.0,
    people_weight=10.7,
    people_area_fraction=7.3,
)
_LINK_THRESHOLD = 9.2


class Link(NamedTuple):
    anchor_id: str
    score: float  # the probability from a softmax over all candidates and "no anchor"
    evidence: float  # the logit, which is positive for every link; that of "no anchor" is 0


class Linker:
    """Links words to anchors. `Dataset.linker` returns one.

    Its database contains only the KB, so it cannot know the true anchor of an image, or which anchors have images.
    """

    def __init__(self, entities_path: Path, facts_path: Path, person_types: Sequence[str], threads: int = 1) -> None:
        self._temp_directory = tempfile.TemporaryDirectory()
        self._db = Database(Path(self._temp_directory.name), threads)
        for table, path in ((ENTITIES, entities_path), (FACTS, facts_path)):
            if not path.is_file():
                raise MissingInputError(path)
            self._db.create_parquet_view(table.name, path)
        self.lexicon = Lexicon(self._db, person_types)

    @classmethod
    def from_directory(cls, directory: DatasetDirectory, domain: Domain, threads: int = 1) -> "Linker":
        return cls(directory.resolve_path(ENTITIES.path), directory.resolve_path(FACTS.path), domain.people, threads)

    def link(self, words: Sequence[Word]) -> list[Link]:
        """Return the most probable anchors for the words of one image, best first, or an empty list if none matches."""
        [document] = self.build_documents([words])
        return self.link_document(document)

    def build_documents(self, words_by_image: Sequence[Sequence[Word]]) -> list[OcrDocument]:
        return build_documents(self._db, words_by_image)

    def link_document(self, document: OcrDocument) -> list[Link]:
        """Like `link`, for words that are already normalized. A tie goes to the anchor with more facts."""
        logits: dict[str, float] = {}
        for anchor_id, features in extract_features(self.lexicon, document):
            logit = round(sum(map(mul, _FEATURE_WEIGHTS, features)) - _LINK_THRESHOLD, 4)
            logits[anchor_id] = max(logit, logits.get(anchor_id, logit))
        all_logits = (0, *logits.values())
        max_logit = max(all_logits)
        softmax_denominator = sum(exp(logit - max_logit) for logit in all_logits)
        links = [
            Link(anchor_id, score=round(exp(logit - max_logit) / softmax_denominator, 4), evidence=logit)
            for anchor_id, logit in logits.items()
            if logit > 0
        ]
        links.sort(key=lambda link: (-link.evidence, -self.lexicon.fact_counts.get(link.anchor_id, 0), link.anchor_id))
        return links[:_MAX_LINK_COUNT]
