"""SceneGATE's layers and decoder, on each device. No pretrained network is needed."""

import pickle
from itertools import product

import pytest
import torch
from torch.testing import assert_close

from kvqa_build.errors import KvqaError
from kvqa_build.models.scenegate.attention import compute_attention
from kvqa_build.models.scenegate.embedding import pool_box_features
from kvqa_build.models.scenegate.model import SceneGate
from kvqa_build.models.scenegate.relations import build_head_table
from kvqa_build.models.scenegate.targets import END_ID, START_ID
from kvqa_build.models.store import resolve_settings
from kvqa_build.models.training.trainer import predict_in_batches
from tests.support.scenegate import (
    ExampleShape,
    FakeFeatureExtractor,
    compute_uncached_logits,
    generate_uncached,
    make_random_examples,
    make_untrained_model,
)

EXAMPLE_SHAPES = [ExampleShape(3, 2, 5), ExampleShape(7, 4, 9), ExampleShape(1, 1, 0), ExampleShape(5, 6, 2)]
WORD_COUNT = 6
TINY_BERT_CONFIG = {
    "model_type": "bert",
    "vocab_size": 30,
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
VARIANTS = {
    "small": {},
    "deep": {"sa_layers": 2, "ga_layers": 2, "pra_layers": 2, "sra_layers": 2, "mmt_layers": 2},
    "mmt only": {"sa_layers": 0, "ga_layers": 0, "pra_layers": 0, "sra_layers": 0, "order_bias": False},
    "fine-tuned": {"question_encoder_config": TINY_BERT_CONFIG},
}


@pytest.fixture(params=[False, True], ids=["float32", "bfloat16"])
def tolerances(request, device):
    """Run the test with and without autocast, and provide the matching arguments of `assert_close`."""
    with torch.autocast(device.type, torch.bfloat16, enabled=request.param):
        yield {"atol": 0.1 if request.param else 1e-4, "rtol": 0}


def make_model_and_examples(device, **overrides):
    model = make_untrained_model("small", WORD_COUNT, FakeFeatureExtractor(), **overrides).to(device)
    return model, make_random_examples(model, EXAMPLE_SHAPES)


def compute_teacher_forced_logits(model, examples, previous_ids):
    return model.network.decode_steps(model.network.encode_batch(model.collate_batch(examples)), previous_ids)


def make_random_output_ids(device):
    """Return five steps for each example. The ids include the vocabulary and the first node, which every scene has."""
    generator = torch.Generator().manual_seed(1)
    return torch.randint(WORD_COUNT + 3, (len(EXAMPLE_SHAPES), 5), generator=generator).to(device)


@pytest.mark.parametrize("head_size", [8, 64])
def test_attention_matches_reference_and_gives_zeros_for_fully_masked_rows(device, tolerances, head_size):
    torch.manual_seed(0)
    inputs = [torch.randn(2, 3, 7, head_size, device=device, requires_grad=True) for _ in range(3)]
    queries, keys, values = inputs
    mask = torch.rand(2, 3, 7, 7, device=device) < 0.3
    mask[1, 2] = mask[0, :, 4] = False
    actual = compute_attention(queries, keys, values, mask)
    expected = torch.zeros_like(queries)
    for example, head, row in product(range(2), range(3), range(7)):
        unmasked = (example, head, mask[example, head, row])
        weights = ((keys[unmasked] * queries[example, head, row]).sum(1) / head_size**0.5).softmax(0)
        expected[example, head, row] = (weights[:, None] * values[unmasked]).sum(0)
    gradients = torch.autograd.grad(actual.sum(), inputs)
    expected_gradients = torch.autograd.grad(expected.sum(), inputs)
    assert_close([actual.float(), *gradients], [expected, *expected_gradients], **tolerances)

    query_gradient, key_gradient, value_gradient = gradients
    is_fully_masked = ~mask.any(3)
    assert not actual[is_fully_masked].any()
    assert not query_gradient[is_fully_masked].any()
    assert not key_gradient[1, 2].any()
    assert not value_gradient[1, 2].any()


@pytest.mark.parametrize("kappa", [1, 3])
def test_relation_masks_match_reference(device, kappa):
    model, examples = make_model_and_examples(device, kappa=kappa)
    batch, head_table = model.collate_batch(examples), build_head_table(kappa)
    node_offset = max(shape.question_token_count for shape in EXAMPLE_SHAPES)
    semantic_masks = model.network.build_relation_mask(batch.scene_graph).cpu()
    positional_masks = model.network.build_positional_mask(batch).cpu()
    for example, semantic_mask, positional_mask in zip(examples, semantic_masks, positional_masks, strict=True):
        scene = example.scene
        expected_semantic, expected_positional = torch.zeros_like(semantic_mask), torch.zeros_like(positional_mask)
        for query, key in product(range(len(scene.texts)), repeat=2):
            expected_semantic[:, query, key] = torch.tensor(head_table[scene.scene_graph[query, key]])
            positional_heads = torch.tensor(head_table[scene.positional_graph[query, key]])
            expected_positional[:, node_offset + query, node_offset + key] = positional_heads
        expected_positional[:, node_offset:, : len(example.token_ids)] = True
        assert torch.equal(semantic_mask, expected_semantic)
        assert torch.equal(positional_mask, expected_positional)


def test_box_pooling_matches_mean_over_upsampled_feature_map(device):
    grid_features = torch.randn(1, 49, 3, device=device)
    upsampled = grid_features.view(7, 7, 3).repeat_interleave(10, 0).repeat_interleave(10, 1)
    pixel_boxes = [(0, 0, 70, 70), (5, 32, 48, 39), (61, 2, 63, 66)]
    empty_box = (9, 9, 9, 9)
    expected = [upsampled[top:bottom, left:right].mean((0, 1)) for left, top, right, bottom in pixel_boxes]
    boxes = torch.tensor([[*pixel_boxes, empty_box]], device=device) / 70
    assert_close(pool_box_features(grid_features, boxes)[0], torch.stack([*expected, torch.zeros(3, device=device)]))


@pytest.mark.parametrize("variant", VARIANTS)
def test_cached_logits_match_uncached_logits(device, tolerances, variant):
    model, examples = make_model_and_examples(device, **VARIANTS[variant])
    network, batch, previous_ids = model.network, model.collate_batch(examples), make_random_output_ids(device)
    decoder_state = network.encode_batch(batch)
    stepwise_logits = torch.cat([network.decode_steps(decoder_state, ids) for ids in previous_ids.split(1, 1)], 1)
    assert_close(stepwise_logits, compute_uncached_logits(network, batch, previous_ids), **tolerances)
    assert_close(stepwise_logits, compute_teacher_forced_logits(model, examples, previous_ids), **tolerances)


def test_cached_generation_matches_uncached_generation(device):
    model, examples = make_model_and_examples(device)
    batch, answer_lengths = model.collate_batch(examples), set()
    with torch.no_grad():
        for end_bias in (-9, *torch.arange(-2, 2, 0.4), 9):
            model.network.pointer.vocabulary_layer.bias[END_ID] = end_bias
            sequences = model.network.generate_output_ids(batch)
            assert sequences == generate_uncached(model.network, batch)
            answer_lengths.update(map(len, sequences))
    assert answer_lengths > {0, 12}


def test_decoding_stops_when_all_answers_have_ended(device):
    model, examples = make_model_and_examples(device)
    model.network.pointer.vocabulary_layer.bias.data[END_ID] = 99
    pointer_calls = []
    model.network.pointer.register_forward_hook(lambda *arguments: pointer_calls.append(arguments))
    assert [prediction.text for prediction in predict_in_batches(model, examples)] == [""] * 4
    assert len(pointer_calls) == 1


def test_step_depends_on_earlier_outputs_but_not_later_ones(device):
    model, examples = make_model_and_examples(device)
    original_ids = torch.tensor([[START_ID, 2, 5, 3, 4]] * 4, device=device)
    changed_ids = torch.tensor([[START_ID, 2, 6, 3, 4]] * 4, device=device)
    original_logits = compute_teacher_forced_logits(model, examples, original_ids)
    changed_logits = compute_teacher_forced_logits(model, examples, changed_ids)
    has_changed = (original_logits - changed_logits).abs().amax(2) > 1e-5
    assert has_changed.tolist() == [[False, False, True, True, True]] * 4


@pytest.mark.parametrize("variant", ["small", "fine-tuned"])
def test_padding_does_not_change_logits(device, tolerances, variant):
    model, examples = make_model_and_examples(device, **VARIANTS[variant])
    previous_ids = make_random_output_ids(device)
    batch_logits = compute_teacher_forced_logits(model, examples, previous_ids)
    for index, example in enumerate(examples):
        [expected] = compute_teacher_forced_logits(model, [example], previous_ids[index, None])
        output_count = expected.shape[1]
        assert_close(batch_logits[index, :, :output_count], expected, **tolerances)
        assert (batch_logits[index, :, output_count:] < -1000).all()


@pytest.mark.usefixtures("tolerances")
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_layer_gets_finite_gradient(device, variant):
    model, examples = make_model_and_examples(device, **VARIANTS[variant])
    model.train()(examples).backward()
    gradients = {name: parameter.grad for name, parameter in model.named_parameters()}
    assert all(gradient.isfinite().all() for gradient in gradients.values() if gradient is not None)
    query_names = [name for name in gradients if name.endswith(("query_projection.weight", "query.weight"))]
    assert query_names
    assert all(gradients[name].any() for name in query_names)


@pytest.mark.parametrize(
    ("overrides", "graph_field", "is_used"),
    [
        ({}, "scene_graph", True),
        ({}, "positional_graph", True),
        ({"sra_layers": 0}, "scene_graph", False),
        ({"pra_layers": 0}, "positional_graph", False),
    ],
)
def test_graph_affects_logits_unless_its_module_is_disabled(device, overrides, graph_field, is_used):
    model, examples = make_model_and_examples(device, **overrides)
    previous_ids = make_random_output_ids(device)
    transposed_examples = [
        example._replace(scene=example.scene._replace(**{graph_field: getattr(example.scene, graph_field).T}))
        for example in examples
    ]
    original_logits = compute_teacher_forced_logits(model, examples, previous_ids)
    transposed_logits = compute_teacher_forced_logits(model, transposed_examples, previous_ids)
    assert torch.allclose(original_logits, transposed_logits) != is_used


def test_settings_are_parsed_from_strings():
    settings = resolve_settings("scenegate", SceneGate, "small", {"ga_layers": "0", "kappa": "5"})
    model, _ = make_model_and_examples("cpu")
    network = SceneGate(settings, model.config).network
    assert not list(network.ga.parameters())
    assert network.head_table.sum(0).tolist() == [1, 1, 1, *[5] * 8, 1]


@pytest.mark.parametrize(("name", "value"), [("kappa", "2"), ("width", "100"), ("mmt_layers", "0"), ("objects", "0")])
def test_invalid_setting_is_rejected(name, value):
    with pytest.raises(KvqaError, match=name):
        resolve_settings("scenegate", SceneGate, "small", {name: value})


def test_pretrained_encoder_has_tenth_of_learning_rate():
    model, _ = make_model_and_examples("cpu", question_encoder_config=TINY_BERT_CONFIG)
    groups = model.get_parameter_groups()
    scales_by_name = {
        name: [group.learning_rate_scale for group in groups for member in group.parameters if member is parameter]
        for name, parameter in model.named_parameters()
    }
    assert scales_by_name == {name: [0.1 if "question_embedding.encoder." in name else 1] for name in scales_by_name}


@pytest.mark.parametrize("variant", ["small", "fine-tuned"])
def test_model_and_examples_can_be_pickled_after_prediction(variant):
    model, examples = make_model_and_examples("cpu", **VARIANTS[variant])
    expected = predict_in_batches(model, examples)
    assert predict_in_batches(*pickle.loads(pickle.dumps((model, examples)))) == expected
