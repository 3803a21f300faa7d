"""The visual proposals of the text-KVQA paper: the categories in the KB that each image most resembles."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kvqa_build.domain.schema import Domain
from kvqa_build.engine.cache import ResultCache
from kvqa_build.engine.executor import TaskExecutor
from kvqa_build.engine.tables import TableName
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import KvqaError
from kvqa_build.models.extra import require_models_extra
from kvqa_build.read.images import AttachedImages
from kvqa_build.read.settings import ReadSettings
from kvqa_build.storage.schemas import VISUAL_PROPOSALS

if TYPE_CHECKING:
    from kvqa_build.models.reading.siglip import SiglipEncoder

_DEFAULT_MODEL = "google/siglip-base-patch16-224"
_PROPOSALS_PER_IMAGE = 3
_CAPTION_FORMAT = "a picture of a {label} {anchor}"  # The captions are model inputs and cache keys.


class _VisualCategory(NamedTuple):
    entity_id: str
    label: str


def propose_labels(
    workspace: Workspace, settings: ReadSettings, domain: Domain, images: AttachedImages, *, output_table: TableName
) -> None:
    """Create `output_table` with the columns of `VISUAL_PROPOSALS`."""
    categories = _read_categories(workspace, domain)
    encoder = _load_encoder(workspace, settings)
    from kvqa_build.models.training.devices import limit_torch_threads

    local_executor = TaskExecutor(workspace.threads, workspace.directory.root)
    cache = ResultCache("visual", encoder.fingerprint, local_executor, workspace.progress)
    captions = [_CAPTION_FORMAT.format(label=category.label, anchor=domain.anchor).lower() for category in categories]

    def generate_rows() -> Iterator[tuple[str, str, int, float, str]]:
        caption_embeddings = _embed_captions(cache, encoder, captions)
        for sha256, embedding in cache.iterate_results(
            "Embedding images", images.hashes, partial(_embed_images, encoder, images), encoder.batch_size
        ):
            cosines = caption_embeddings @ np.frombuffer(embedding, np.float32)
            softmax_weights = np.exp(encoder.logit_scale * (cosines - 1))  # Subtracting 1 prevents an overflow.
            for rank, index in enumerate(np.argsort(-softmax_weights, kind="stable")[:_PROPOSALS_PER_IMAGE], 1):
                entity_id, label = categories[index]
                score = round(float(softmax_weights[index] / softmax_weights.sum()), 4)
                yield from ((image_id, entity_id, rank, score, label) for image_id in images.image_ids_by_hash[sha256])

    # The executor already has one thread per core. With single-threaded torch, sums do not depend on the core count.
    with limit_torch_threads(1):
        workspace.db.load_records(output_table, generate_rows(), **VISUAL_PROPOSALS.columns)


def _embed_captions(cache: ResultCache, encoder: "SiglipEncoder", captions: Sequence[str]) -> np.ndarray:
    """Return a matrix with one row for each caption."""

    def embed_batch(texts: Sequence[str]) -> list[bytes]:
        return [embedding.tobytes() for embedding in encoder.embed_texts(texts)]

    embeddings = dict(cache.iterate_results("Embedding labels", sorted(set(captions)), embed_batch, encoder.batch_size))
    return np.stack([np.frombuffer(embeddings[caption], np.float32) for caption in captions]).astype(np.float64)


def _embed_images(encoder: "SiglipEncoder", images: AttachedImages, hashes: Sequence[str]) -> list[bytes | None]:
    """Return the bytes of each image's embedding, or None for an image that cannot be decoded."""
    inputs_by_hash = {
        sha256: encoder.preprocess_image(image)
        for sha256 in hashes
        if (image := images.open_image(sha256, encoder.image_side_pixels))
    }
    embeddings = encoder.embed_images(list(inputs_by_hash.values())) if inputs_by_hash else ()
    bytes_by_hash = {sha256: embedding.tobytes() for sha256, embedding in zip(inputs_by_hash, embeddings, strict=True)}
    return [bytes_by_hash.get(sha256) for sha256 in hashes]


def _read_categories(workspace: Workspace, domain: Domain) -> list[_VisualCategory]:
    """Return the anchors' values for the relations in `visual_labels`, with one entity for each distinct name."""
    rows = workspace.db.fetch_all(
        """SELECT min(entity_id), arg_min(short_name, entity_id) FROM entities
           WHERE entity_id IN (SELECT object_id FROM facts
                               WHERE current AND list_contains($relations, relation)
                                 AND subject_id IN (SELECT entity_id FROM entities WHERE is_anchor))
           GROUP BY normalize_name(short_name) ORDER BY 1""",
        relations=list(domain.visual_labels),
    )
    if not rows:
        relations = " or ".join(domain.visual_labels)
        cause = f"no anchor has a {relations}" if domain.visual_labels else "the domain defines none"
        advice = "list a relation such as the anchors' category under `visual_labels` in the domain's definition"
        raise KvqaError(f"--visual requires class labels, but {cause}; {advice}")
    return list(map(_VisualCategory._make, rows))


def _load_encoder(workspace: Workspace, settings: ReadSettings) -> "SiglipEncoder":
    require_models_extra("--visual")
    from kvqa_build.models.reading.siglip import SiglipEncoder
    from kvqa_build.models.training.devices import resolve_device

    model_name = settings.model or _DEFAULT_MODEL
    if (model_directory := workspace.directory.resolve_path(model_name)).is_dir():
        model_name = str(model_directory)
    return SiglipEncoder(model_name, resolve_device(settings.device).type)
