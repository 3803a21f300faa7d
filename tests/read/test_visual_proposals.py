"""Visual proposals from a tiny SigLIP model. Skipped without the models extra."""

import pytest

from kvqa_build import KvqaError
from tests.support.catalogue import crawl_records, make_film_records
from tests.support.files import write_lines
from tests.support.image_datasets import draw_poster, save_image, write_images_table
from tests.support.results import read_anchors, read_rows
from tests.support.siglip import TINY_SIGLIP_SIZES, save_random_siglip

pytest.importorskip("torch")
pytest.importorskip("transformers")

import torch

from kvqa_build.models.reading.siglip import SiglipEncoder


@pytest.fixture
def read_options(dataset, tmp_path):
    """Add films and two images to `dataset`, and return the arguments of `read` that enable visual proposals."""
    crawl_records(dataset, "movie", make_film_records(12))
    anchor_id = next(iter(read_anchors(dataset).values()))["entity_id"]
    paths = [save_image(tmp_path / f"{colour}.png", draw_poster(colour=colour)) for colour in ("red", "blue")]
    write_images_table(dataset, [(path, anchor_id) for path in paths])
    return {
        "ocr": write_lines(tmp_path / "ocr.csv", "image_id,text,x,y,w,h", "red,A,1,1,9,9"),
        "visual": True,
        "model": save_random_siglip(tmp_path / "model", **TINY_SIGLIP_SIZES),
        "device": "cpu",
    }


def test_proposals_are_a_softmax_over_kb_labels_and_embeddings_are_cached(dataset, read_options, monkeypatch):
    dataset.read(**read_options)
    proposals = read_rows(dataset, "visual_proposals")
    encoder = SiglipEncoder(str(read_options["model"]), "cpu")
    genres = ["comedy", "drama", "horror"]
    caption_embeddings = encoder.embed_texts([f"a picture of a {genre} film" for genre in genres])
    [image_embedding] = encoder.embed_images([encoder.preprocess_image(draw_poster(colour="red"))])
    probabilities = (torch.tensor(caption_embeddings @ image_embedding) * encoder.logit_scale).softmax(0)
    expected = sorted(zip(probabilities.tolist(), genres, strict=True), reverse=True)
    actual = [(row["score"], row["label"]) for row in proposals if row["image_id"] == "red"]
    assert actual == [(pytest.approx(score, abs=1e-4), genre) for score, genre in expected]
    assert {row["entity_id"] for row in proposals} <= {row["entity_id"] for row in read_rows(dataset, "entities")}

    dataset.read(ocr=read_options["ocr"])
    assert read_rows(dataset, "visual_proposals") == []
    monkeypatch.delattr(SiglipEncoder, "embed_images")
    dataset.read(**read_options)
    assert read_rows(dataset, "visual_proposals") == proposals


def test_errors_name_the_missing_model_gpu_or_labels(dataset, read_options, tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    with pytest.raises(KvqaError, match="empty: cannot be loaded as a SigLIP model"):
        dataset.read(**read_options | {"model": tmp_path / "empty"})
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(KvqaError, match="torch finds no GPU"):
        dataset.read(**read_options | {"device": "cuda"})
    crawl_records(dataset, "movie", [{"title": "Night Train", "year": 1990}])
    with pytest.raises(KvqaError, match="no anchor has a genre"):
        dataset.read(**read_options)
