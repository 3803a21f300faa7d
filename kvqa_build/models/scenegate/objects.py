"""Detect the objects in images with DETR."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from PIL.Image import Image
from safetensors.torch import load_file
from torch import Tensor

from kvqa_build.models.training.features import FeatureExtractor
from kvqa_build.models.training.pretrained import hash_weights, load_pretrained, translate_load_errors
from kvqa_build.models.types import ImageFile

_SHORT_SIDE_PIXELS, _LONG_SIDE_PIXELS = 320, 640  # DETR's default short side of 800 takes ten times as long.
_MIN_DETECTION_SCORE = 0.7
_DETECTION_COLUMN_COUNT = 6  # the score, the label id and the box
_BACKBONE_PREFIX = "model.backbone.conv_encoder.model."


class DetectedObject(NamedTuple):
    label: str
    box: tuple[float, ...]  # left, top, right and bottom, as fractions of the image size


ENTIRE_IMAGE = DetectedObject("picture", (0, 0, 1, 1))  # The label is a model input, so it affects the weights.


def detect_objects(
    features: FeatureExtractor, detector_model: str, images: Iterable[ImageFile]
) -> dict[str, list[DetectedObject]]:
    """Return the objects by image hash, in order of decreasing score."""
    processor, network = _load_detector(detector_model)
    weights_hash = hash_weights(network)
    network.to(features.device)
    size = {"shortest_edge": _SHORT_SIDE_PIXELS, "longest_edge": _LONG_SIDE_PIXELS}

    def run_detector(batch: Sequence[Image]) -> Iterator[Tensor]:
        for image in batch:  # One at a time, because padding images to a common size would change the detections.
            pixels = processor(image, size=size, return_tensors="pt")["pixel_values"]
            output = network(pixels.to(features.device))
            scores, label_ids = output.logits[0].softmax(1)[:, :-1].max(1)  # The last class means "no object".
            centers, box_sizes = output.pred_boxes[0].split(2, 1)
            boxes = torch.cat([centers - box_sizes / 2, centers + box_sizes / 2], 1).clamp(0, 1)
            yield torch.column_stack([scores, label_ids, boxes])[scores.argsort(descending=True, stable=True)]

    images_by_hash = {image.sha256: image for image in images}
    cache = features.cache_image_features(
        images_by_hash.values(),
        run_detector,
        cache_name="objects",
        weights_hash=weights_hash,
        feature_size=_DETECTION_COLUMN_COUNT,
        min_side_pixels=_SHORT_SIDE_PIXELS,
    )
    labels = network.config.id2label
    objects_by_hash = {}
    for sha256 in images_by_hash:
        [detections] = cache.read_arrays([sha256])
        confident_rows = detections[detections[:, 0] >= _MIN_DETECTION_SCORE].tolist()
        objects_by_hash[sha256] = [
            DetectedObject(labels[int(label_id)], tuple(box)) for _, label_id, *box in confident_rows
        ]
    return objects_by_hash


def convert_timm_weight_name(name: str) -> str:
    """Convert the name of a weight in timm's ResNet backbone to its name in transformers. Other names are unchanged."""
    if not name.startswith(_BACKBONE_PREFIX):
        return name
    name = name.removeprefix(_BACKBONE_PREFIX)
    name = name.replace("downsample.0", "shortcut.conv").replace("downsample.1", "shortcut.bn")
    name = re.sub(r"^(conv|bn)1", r"embedder.embedder.\1", name)
    name = re.sub(r"^layer(\d)", lambda match: f"encoder.stages.{int(match[1]) - 1}.layers", name)
    name = re.sub(r"(conv|bn)(\d)", lambda match: f"layer.{int(match[2]) - 1}.{match[1]}", name)
    return _BACKBONE_PREFIX + name.replace(".conv.", ".convolution.").replace(".bn.", ".normalization.")


def _load_detector(model_name: str) -> tuple[Any, Any]:
    """Return the image processor and the network."""
    with translate_load_errors(model_name, "a DETR object detector"):
        from transformers import AutoImageProcessor, DetrConfig, DetrForObjectDetection, ResNetConfig
        from transformers.utils import cached_file

        config, _ = DetrConfig.get_config_dict(model_name)
        if (model_type := config.get("model_type")) != "detr":
            raise ValueError(f"model_type must be 'detr', got {model_type!r}")
        if config.get("backbone") == "resnet50" and not config.get("backbone_config"):
            # The published backbone needs timm and torchvision. The ResNet in transformers differs only in its names.
            del config["backbone"]
            config = DetrConfig(**config | {"backbone_config": ResNetConfig(out_features=["stage4"])})
            state_dict = {
                convert_timm_weight_name(name): tensor
                for name, tensor in load_file(cached_file(model_name, "model.safetensors")).items()
                if not name.endswith("num_batches_tracked")
            }
            network = load_pretrained(DetrForObjectDetection, None, config=config, state_dict=state_dict)
        else:
            network = load_pretrained(DetrForObjectDetection, model_name, dtype=torch.float32)
        return AutoImageProcessor.from_pretrained(model_name), network
