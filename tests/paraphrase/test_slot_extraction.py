"""Locating a slot value in a paraphrased question."""

import pytest

from kvqa_build.paraphrase.slot_extraction import find_value_span


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("Did agnes varda make it?", "Agnès Varda", "agnes varda"),
        ("Is it Stanley Kubrik's?", "Stanley Kubrick", "Stanley Kubrik"),
        ("Is it by Kubrick?", "Stanley Kubrick", "Kubrick"),
        ("Did Lynch direct it?", "David Lynch", "Lynch"),
        ("Was Anderson its director?", "Wes Anderson", "Anderson"),
        ("Did Wil Smith direct it?", "Will Smith", "Wil Smith"),
        ("Is it by John Ford?", "Harrison Ford", None),
        ("Is it from the U.S.?", "United States", "U.S."),
        ("Is it older than Rocky 2?", "Rocky 3", None),
        ("Is it older than Crusade?", "Crusade (TV series)", "Crusade"),
        ("Is it from 1991?", "1990", None),
        ("Is it over 90.5 minutes?", "90", None),
        ("Is it a drama?", "crime drama", None),
        ("Is it a sci fi film?", "sci-fi", "sci fi"),
        ("Was =1+1 its director?", "=1+1", "=1+1"),
        ("Was <script> its director?", "<script>", "<script>"),
        ("Is it older than Alien 3?", "Alien³", "Alien 3"),
        ("Did Петр direct it?", "Пётр", "Петр"),
    ],
)
def test_value_span_tolerates_only_variants_of_the_same_name(text, value, expected):
    span = find_value_span(text, value)
    assert (span and text[slice(*span)]) == expected
