"""SigLIP with random weights. Skipped without the models extra."""

import pytest
from PIL import Image

from tests.support.siglip import save_random_siglip

pytest.importorskip("torch")
pytest.importorskip("transformers")

import torch

from kvqa_build.models.reading.siglip import SiglipEncoder


def embed_test_images(encoder):
    images = [Image.new("RGB", (300, 450), colour) for colour in ("red", "navy", "white")]
    return encoder.embed_images(list(map(encoder.preprocess_image, images)))


def embed_test_texts(encoder):
    return encoder.embed_texts(["drama", "horror"])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="requires a GPU")
def test_half_precision_cuda_embeddings_match_cpu_embeddings(tmp_path):
    model_directory = str(save_random_siglip(tmp_path))
    cpu_encoder, cuda_encoder = SiglipEncoder(model_directory, "cpu"), SiglipEncoder(model_directory, "cuda")
    assert cuda_encoder.fingerprint != cpu_encoder.fingerprint
    for embed in (embed_test_images, embed_test_texts):
        cosines = embed(cpu_encoder) @ embed(cuda_encoder).T
        assert cosines.diagonal().min() > 0.9999
        assert cosines.argmax(axis=1).tolist() == list(range(len(cosines)))
