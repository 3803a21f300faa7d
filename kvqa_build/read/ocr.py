"""Run OCR on the images of a dataset, through the OCR cache."""

from collections.abc import Iterator, Mapping
from functools import partial
from importlib.metadata import version
from pathlib import Path

import msgspec

from kvqa_build.engine.cache import ResultCache
from kvqa_build.engine.workspace import Workspace
from kvqa_build.inputs.pictures import InvalidImageError, open_picture
from kvqa_build.linking.linker import Linker
from kvqa_build.linking.multipass import KeyedWords, ReadResult, read_until_confident, select_ocr_passes
from kvqa_build.ocr import engine
from kvqa_build.ocr.passes import OcrPass
from kvqa_build.ocr.words import Word
from kvqa_build.read.images import AttachedImages

_CachedResult = list[Word] | str  # the words of an image, or the reason why it cannot be decoded


def read_attached_images(
    workspace: Workspace, linker: Linker, images: AttachedImages
) -> Iterator[tuple[str, ReadResult]]:
    """Yield each `image_id` with its result. An invalid image is omitted, and its reason is recorded in `images`."""
    first_pass = select_ocr_passes(linker)[0]

    def run_ocr_pass(ocr_pass: OcrPass, hashes: list[str]) -> KeyedWords:
        cache_key = f"{engine.OCR_CACHE_VERSION} {version('rapidocr')} {ocr_pass.format_cache_key()}"
        cache = ResultCache("ocr", cache_key, workspace.executor, workspace.progress)
        description = "Running OCR" if ocr_pass is first_pass else "Repeating OCR on uncertain images"
        for sha256, encoded_result in cache.iterate_results(
            description, sorted(hashes), partial(_read_files, ocr_pass), build_task=images.get_paths
        ):
            result = msgspec.msgpack.decode(encoded_result, type=_CachedResult)
            if isinstance(result, str):
                images.reject_reasons_by_hash[sha256] = result
            else:
                yield sha256, result

    for sha256, result in read_until_confident(linker, images.hashes, run_ocr_pass):
        for image_id in images.image_ids_by_hash[sha256]:
            yield image_id, result


def _read_files(ocr_pass: OcrPass, paths_by_hash: Mapping[str, Path]) -> list[bytes]:
    """Return the encoded `_CachedResult` of each file."""

    def read_file(path: Path) -> _CachedResult:
        try:
            return engine.read_words(open_picture(path, engine.MIN_DECODED_SIDE_PIXELS), ocr_pass)
        except InvalidImageError as error:
            return str(error)

    return [msgspec.msgpack.encode(read_file(path)) for path in paths_by_hash.values()]
