"""Loading SceneGATE's object detector and question encoder, using tiny networks with random weights."""

import pytest
import torch
import transformers
from PIL import Image

from kvqa_build.errors import InputError
from kvqa_build.models.scenegate.model import SceneGate
from kvqa_build.models.scenegate.objects import DetectedObject, convert_timm_weight_name, detect_objects
from kvqa_build.models.scenegate.settings import SceneGateSettings
from kvqa_build.models.training.features import FeatureExtractor
from kvqa_build.models.types import ImageFile, ModelInput
from kvqa_build.progress import Progress
from tests.support.scenegate import make_fake_context


@pytest.fixture
def features(tmp_path):
    return FeatureExtractor(
        dataset_path=tmp_path, text_model="", image_model="", device=torch.device("cpu"), threads=1, progress=Progress()
    )


@pytest.fixture
def bert_directory(tmp_path):
    directory = tmp_path / "bert"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "who"]
    config = transformers.BertConfig(
        vocab_size=len(tokens), num_hidden_layers=3, hidden_size=8, intermediate_size=8, num_attention_heads=2
    )
    transformers.BertModel(config).save_pretrained(directory)
    transformers.BertTokenizer({token: token_id for token_id, token in enumerate(tokens)}).save_pretrained(directory)
    return str(directory)


@pytest.mark.parametrize(
    ("cat_logit", "expected_objects"), [(3, [DetectedObject("cat", (0.25, 0.25, 0.75, 0.75))] * 2), (1, [])]
)
def test_only_confident_detections_are_returned(tmp_path, features, cat_logit, expected_objects):
    backbone_config = transformers.ResNetConfig(
        embedding_size=4, hidden_sizes=[8] * 4, depths=[1] * 4, out_features=["stage4"]
    )
    config = transformers.DetrConfig(
        backbone_config=backbone_config,
        id2label={0: "dog", 1: "cat"},
        d_model=16,
        encoder_layers=1,
        decoder_layers=1,
        num_queries=2,
    )
    detector = transformers.DetrForObjectDetection(config)
    for parameter in [*detector.class_labels_classifier.parameters(), *detector.bbox_predictor.parameters()]:
        parameter.data.zero_()
    detector.class_labels_classifier.bias.data[1] = cat_logit
    detector.save_pretrained(tmp_path / "detr")
    transformers.DetrImageProcessor().save_pretrained(tmp_path / "detr")
    image = ImageFile("black", tmp_path / "black.png")
    Image.new("RGB", (40, 60)).save(image.path)
    assert detect_objects(features, str(tmp_path / "detr"), [image]) == {"black": expected_objects}


def test_timm_weight_names_convert_to_transformers_names():
    prefix = "model.backbone.conv_encoder.model."
    block_layers = [f"{layer_type}{number}" for layer_type in ("conv", "bn") for number in (1, 2, 3)]
    timm_layers = ["conv1", "bn1"]
    for stage, block_count in enumerate([3, 4, 6, 3], 1):
        timm_layers += [f"layer{stage}.0.downsample.{index}" for index in (0, 1)]
        timm_layers += [f"layer{stage}.{block}.{layer}" for block in range(block_count) for layer in block_layers]
    with torch.device("meta"):
        state_dict = transformers.ResNetModel(transformers.ResNetConfig()).state_dict()
    expected_names = {prefix + name for name in state_dict if name.endswith(".weight")}
    assert {convert_timm_weight_name(f"{prefix}{layer}.weight") for layer in timm_layers} == expected_names


def test_detector_of_other_model_type_is_rejected(features, bert_directory):
    with pytest.raises(InputError, match="cannot be loaded as a DETR object detector"):
        detect_objects(features, bert_directory, [])


def test_question_encoder_keeps_first_pretrained_layers(bert_directory):
    settings = SceneGateSettings(question_model=bert_directory, question_layers=2, objects=1, pieces=4)
    context = make_fake_context()
    model = SceneGate.from_training_data(settings, context, [], [])
    pretrained_weights = transformers.BertModel.from_pretrained(bert_directory).state_dict()
    encoder_weights = model.network.question_embedding.encoder.state_dict()
    assert set(encoder_weights) == {name for name in pretrained_weights if "layer.2." not in name}
    assert all(torch.equal(pretrained_weights[name], encoder_weights[name]) for name in encoder_weights)
    [example] = model.encode_inputs(context, [ModelInput("Who is it by?", ())])
    assert example.token_ids == [2, 5, 1, 3]


def test_question_encoder_with_too_few_layers_is_rejected(bert_directory):
    settings = SceneGateSettings(question_model=bert_directory, question_layers=4)
    with pytest.raises(InputError, match="a text encoder of 4 layers"):
        SceneGate.from_training_data(settings, make_fake_context(), [], [])
