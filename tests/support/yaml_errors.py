"""Collect the errors that loading an invalid YAML file reports."""

import pytest

from kvqa_build import KvqaError


def collect_yaml_errors(load_file, path, text):
    """Write `text` to `path` and load it. Return the listed errors, or the message itself if it has one line."""
    path.write_text(text, "utf-8")
    with pytest.raises(KvqaError) as raised:
        load_file(path)
    heading, *lines = str(raised.value).splitlines()
    assert heading.startswith(str(path))
    return [line.strip() for line in lines] or [heading]
