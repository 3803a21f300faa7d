"""Extracting the short answer from the response of a vision-language model."""

import pytest

from kvqa_build.models.vlm.extraction import extract_short_answer


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ("Yes, Minister", "Yes|Minister"),
        ("The answer is: Drama", "Drama"),
        ("It's Heat.", "Heat"),
        ("It's a Wonderful Life", "It's a Wonderful Life"),
        ("November 5, 1994", "November 5, 1994"),
        ("1993, 1994", "1993|1994"),
        ("Hmm, yes.\n</think>\nDrama", "Drama"),
        ("No Way Out.", "No Way Out"),
        ("This Is England", "This Is England"),
        ('The film "Up" was first released in 2009.', "2009"),
        ('This poster is for "Death in Venice".', "Death in Venice"),
        ("The movie has 3 credited writers.", "3"),
        ("Ana Ruiz wrote this film.", "Ana Ruiz"),
        ("Up (film).", "Up"),
        ("Ana Ruiz, Bo Li; Cy Day.", "Ana Ruiz|Bo Li|Cy Day"),
        ("silent film", "silent film"),
        ("<think>Yes.</think>\n**Answer:** Drama\nBecause", "Drama"),
        ("<think>Yes, but", ""),
    ],
)
def test_short_answer_is_extracted_for_an_open_question(response, expected):
    assert extract_short_answer(response, "How many credited writers wrote this film?") == expected


@pytest.mark.parametrize("question", ["Is this the film which Bo Li wrote?", "This came out in 2002, right?"])
def test_leading_yes_or_no_is_extracted_for_a_yes_no_question(question):
    for response, expected in {" No, it does not.": "no", "No it was not": "no", "YES - in 2002": "yes"}.items():
        assert extract_short_answer(response, question) == expected
