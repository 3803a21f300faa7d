"""docs/reference.md is the current output of docs/generate_reference.py."""

import runpy

from tests.support.files import REPOSITORY


def test_reference_is_up_to_date():
    generator = runpy.run_path(str(REPOSITORY / "docs/generate_reference.py"))
    committed_text = generator["REFERENCE_PATH"].read_text("utf-8")
    assert committed_text == generator["render_reference"](), (
        "docs/reference.md is out of date: run `python docs/generate_reference.py`"
    )
