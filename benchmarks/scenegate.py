"""Time SceneGATE's cached decoding, uncached decoding and training step, and print a Markdown table.

    python -m benchmarks.scenegate [cpu|cuda]

The inputs are synthetic and the weights untrained, so nothing is downloaded. Every example has the maximum length, and
no answer ends before the last step, which is the worst case for the cache. Run this on an idle machine.
"""

import sys
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import torch

from benchmarks.markdown_tables import print_header, print_row
from kvqa_build.models.scenegate.model import SceneGate
from kvqa_build.models.scenegate.targets import END_ID
from kvqa_build.models.training.devices import enable_mixed_precision, resolve_device
from tests.support.scenegate import (
    ExampleShape,
    FakeFeatureExtractor,
    generate_uncached,
    make_random_examples,
    make_untrained_model,
)

BATCH_SIZES = {"cpu": {"small": 32, "full": 2}, "cuda": {"small": 128, "full": 96}}
REPEAT_COUNTS = {"cpu": 3, "cuda": 9}


def measure_milliseconds(device: torch.device, function: Callable[[], Any]) -> float:
    """Return the median duration of `function`, after one warm-up call."""
    durations = []
    for _ in range(1 + REPEAT_COUNTS[device.type]):
        start = time.perf_counter()
        function()
        if device.type == "cuda":
            torch.cuda.synchronize()
        durations.append(time.perf_counter() - start)
    return 1000 * median(durations[1:])


def benchmark_model(size: str, device: torch.device) -> list[str]:
    """Return one row of the table."""
    settings: Any = SceneGate.SETTINGS_BY_SIZE[size]
    encoder_config = None
    if settings.question_layers:
        encoder_config = {"model_type": "bert", "num_hidden_layers": settings.question_layers}
    features = FakeFeatureExtractor(text_feature_size=384, image_feature_size=2048)  # as MiniLM and ResNet-50
    model = make_untrained_model(size, settings.vocabulary, features, encoder_config).to(device)
    network, batch_size = model.network, BATCH_SIZES[device.type][size]
    network.pointer.vocabulary_layer.bias.data[END_ID] = -99
    examples = make_random_examples(
        model, [ExampleShape(settings.pieces, settings.objects, settings.tokens)] * batch_size
    )
    batch = model.collate_batch(examples)
    with torch.no_grad():
        # Compare in float32, because bfloat16 rounding would decide between the nearly equal logits of random weights.
        if network.generate_output_ids(batch) != generate_uncached(network, batch):
            sys.exit(f"size {size}: cached and uncached decoding give different answers")
        with enable_mixed_precision(device):
            uncached_milliseconds = measure_milliseconds(device, lambda: generate_uncached(network, batch))
            cached_milliseconds = measure_milliseconds(device, lambda: network.generate_output_ids(batch))
    optimizer = torch.optim.Adam(model.train().parameters(), fused=True)
    model.collate_batch = lambda _: batch  # Generating the fake features is slower than reading real ones.

    def run_training_step() -> None:
        with enable_mixed_precision(device):
            loss = model(examples)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), settings.clip)
        optimizer.step()

    return [
        size,
        f"{sum(parameter.numel() for parameter in model.parameters()) / 1e6:.1f} M",
        str(batch_size),
        f"{uncached_milliseconds:,.0f} ms",
        f"{cached_milliseconds:,.0f} ms",
        f"{uncached_milliseconds / cached_milliseconds:.1f}x",
        f"{measure_milliseconds(device, run_training_step):,.0f} ms",
    ]


def main() -> None:
    device_name = " ".join(sys.argv[1:]) or "cpu"
    if device_name not in BATCH_SIZES:
        sys.exit(__doc__)
    device = resolve_device(device_name)
    hardware = torch.cuda.get_device_name() if device_name == "cuda" else f"{torch.get_num_threads()} CPU threads"
    print(f"{hardware}:\n")
    print_header("Size", "Parameters", "Batch size", "Uncached decoding", "Cached decoding", "Speedup", "Training step")
    for size in SceneGate.SETTINGS_BY_SIZE:
        print_row(benchmark_model(size, device))


if __name__ == "__main__":
    main()
