"""Tiny networks with random weights, and test images, for the tests of the trainable models."""

import pytest
import torch

from tests.support.files import write_csv
from tests.support.results import read_rows

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU is available")),
]


def save_encoders(directory, seed=0):
    """Save a text encoder with one token per character, and an image encoder. Return the settings that select them."""
    import transformers
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

    text_directory, image_directory = directory / "text", directory / "image"
    torch.manual_seed(seed)

    characters = "abcdefghijklmnopqrstuvwxyz0123456789"
    tokens = ["?", *characters, *(f"##{character}" for character in characters)]
    tokenizer = Tokenizer(models.WordPiece({token: token_id for token_id, token in enumerate(tokens)}, unk_token="?"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="?").save_pretrained(text_directory)
    bert_config = transformers.BertConfig(
        vocab_size=len(tokens), hidden_size=48, intermediate_size=48, num_hidden_layers=1, num_attention_heads=2
    )
    transformers.BertModel(bert_config).save_pretrained(text_directory)

    resnet_config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8, 8, 8, 16], depths=[1, 1, 1, 1])
    transformers.ResNetModel(resnet_config).save_pretrained(image_directory)
    transformers.ConvNextImageProcessor().save_pretrained(image_directory)
    return {"text_model": str(text_directory), "image_model": str(image_directory)}


def attach_test_images(dataset, get_ocr_text=lambda anchor: anchor["label"], image_count=1):
    """Attach `image_count` noise images to each anchor, import their OCR text, and split the dataset."""
    import numpy as np
    from PIL import Image

    image_directory = dataset.path.parent / "noise"
    image_directory.mkdir()
    rng = np.random.default_rng(0)
    box = {"left": 0.1, "top": 0.1, "right": 0.9, "bottom": 0.3}
    ocr_rows = []
    anchors = [entity for entity in read_rows(dataset, "entities") if entity["is_anchor"]]
    for anchor in anchors:
        _, _, external_id = anchor["external_ids"][0].partition(":")
        for index in range(image_count):
            file_name = f"{external_id}_{index}.png"
            Image.fromarray(rng.integers(256, size=(32, 32, 3), dtype=np.uint8)).save(image_directory / file_name)
            ocr_rows.append({"image": file_name, "text": get_ocr_text(anchor), **box})
    dataset.images(image_directory)
    dataset.read(ocr=write_csv(dataset.path.parent / "words.csv", ocr_rows))
    dataset.split()
    return dataset
