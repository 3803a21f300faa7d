from contextlib import ExitStack

import pytest

from kvqa_build.web.app import create_app
from kvqa_build.web.security import SecurityPolicy
from tests.support.web import build_poster_dataset, copy_dataset, open_app_state

LOOPBACK_POLICY = SecurityPolicy("127.0.0.1")


@pytest.fixture(scope="session")
def shared_posters(tmp_path_factory):
    """A dataset that no test may modify."""
    return build_poster_dataset(tmp_path_factory.mktemp("web"))


@pytest.fixture(scope="module")
def shared_state(shared_posters):
    with open_app_state(shared_posters) as state:
        yield state


@pytest.fixture
def shared_client(shared_state):
    """A Flask test client for `shared_posters`."""
    return create_app(shared_state, LOOPBACK_POLICY).test_client()


@pytest.fixture
def posters(shared_posters, tmp_path):
    """A copy of `shared_posters` that the test may modify."""
    return copy_dataset(shared_posters, tmp_path)


@pytest.fixture
def create_client():
    """A function that returns a Flask test client for a dataset."""
    with ExitStack() as stack:
        yield lambda dataset: create_app(stack.enter_context(open_app_state(dataset)), LOOPBACK_POLICY).test_client()
