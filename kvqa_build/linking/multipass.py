"""Link many images, and run further OCR passes on those whose link is uncertain.

The caller identifies each image by a key of its choice, such as a hash or an `image_id`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from math import inf
from typing import NamedTuple

from kvqa_build.linking.document import OcrDocument
from kvqa_build.linking.linker import Link, Linker
from kvqa_build.ocr.passes import OCR_PASSES, OcrPass
from kvqa_build.ocr.words import Word

KeyedWords = Iterable[tuple[str, list[Word]]]

_MIN_CONFIDENT_SCORE = 0.75
_MIN_CONFIDENT_EVIDENCE = 10  # With this much evidence, a low score means namesakes, which more OCR cannot separate.
_LINK_BATCH_SIZE = 16  # small, so that linking runs concurrently with the OCR of later images


class ReadResult(NamedTuple):
    words: list[Word]
    document: OcrDocument
    links: list[Link]


def read_until_confident(
    linker: Linker, keys: list[str], run_ocr_pass: Callable[[OcrPass, list[str]], KeyedWords]
) -> Iterator[tuple[str, ReadResult]]:
    """Yield each key with the result of the pass that best matches an anchor. Most images need only the first pass.

    `run_ocr_pass` returns the words of the images with the given keys. It may omit an image that it cannot decode.
    """
    uncertain_results: dict[str, ReadResult] = {}
    pending_keys = keys
    for ocr_pass in select_ocr_passes(linker):
        for key, result in link_images(linker, run_ocr_pass(ocr_pass, pending_keys)):
            best_result = max(uncertain_results.pop(key, result), result, key=_get_match_quality)
            if any(map(_is_confident, best_result.links)):
                yield key, best_result
            else:
                uncertain_results[key] = best_result
        if not (pending_keys := list(uncertain_results)):
            break
    yield from uncertain_results.items()


def select_ocr_passes(linker: Linker) -> Sequence[OcrPass]:
    """Without names in the KB, passes cannot be compared, so only the last is used, which finds the most words."""
    return OCR_PASSES if linker.lexicon.names.keys else OCR_PASSES[-1:]


def link_images(linker: Linker, keyed_words: KeyedWords) -> Iterator[tuple[str, ReadResult]]:
    """Yield each key with its words and their links, consuming `keyed_words` in small batches."""
    remaining_images = iter(keyed_words)
    while batch := list(islice(remaining_images, _LINK_BATCH_SIZE)):
        documents = linker.build_documents([words for _, words in batch])
        for (key, words), document in zip(batch, documents, strict=True):
            yield key, ReadResult(words, document, linker.link_document(document))


def _is_confident(link: Link) -> bool:
    return link.score >= _MIN_CONFIDENT_SCORE or link.evidence >= _MIN_CONFIDENT_EVIDENCE


def _get_match_quality(result: ReadResult) -> tuple[float, bool]:
    best_evidence = result.links[0].evidence if result.links else -inf
    return best_evidence, bool(result.words)
