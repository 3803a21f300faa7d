"""Fixtures for the SceneGATE tests."""

import pytest
import torch

from kvqa_build.models.training.devices import limit_torch_threads
from tests.support.models import DEVICES


@pytest.fixture(autouse=True)
def _single_torch_thread():
    with limit_torch_threads(1):
        yield


@pytest.fixture(params=DEVICES)
def device(request):
    return torch.device(request.param)
