"""Readable descriptions of the reject reasons and count labels that a dataset stores."""

import re
from collections.abc import Callable
from functools import cache
from importlib.resources import files

import msgspec


class Descriptions(msgspec.Struct):
    reject_reasons: dict[str, str]
    count_labels: dict[str, str]


@cache
def load_descriptions() -> Descriptions:
    return msgspec.yaml.decode(files(__package__).joinpath("descriptions.yaml").read_bytes(), type=Descriptions)


def find_reject_description(reason: str) -> str | None:
    """Return the description of `reason`, with its variable parts filled in, or None if it has no description."""
    descriptions = load_descriptions().reject_reasons
    if reason in descriptions:
        return descriptions[reason]
    for pattern, description in descriptions.items():
        if "{}" in pattern and (match := re.fullmatch("(.+?)".join(map(re.escape, pattern.split("{}"))), reason)):
            return description.format(*match.groups())
    return None


def describe_reject_reason(reason: str) -> str:
    """Return a lower-case clause. A reason that a later version of kvqa-build wrote is returned unchanged."""
    return find_reject_description(reason) or reason


def describe_count_label(label: str) -> str:
    return load_descriptions().count_labels.get(label, label)


# The Jinja filters that the audit report and the dataset card share.
TEMPLATE_FILTERS: dict[str, Callable[..., str]] = {
    "percent": "{:.1%}".format,
    "number": "{:,}".format,
    "describe_reject_reason": describe_reject_reason,
    "describe_count_label": describe_count_label,
}
