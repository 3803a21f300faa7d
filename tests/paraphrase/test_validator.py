"""Which paraphrases the validator accepts. All paraphrases in this file are model-written."""

import pytest

from kvqa_build import Dataset
from kvqa_build.domain.builtin import BUILTIN_DOMAINS, find_templates_path, get_sample_path
from kvqa_build.domain.loader import load_domain
from kvqa_build.domain.templates import load_templates
from kvqa_build.engine.database import Database
from kvqa_build.paraphrase.validator import OriginalReference, ParaphraseValidator

# By domain name, then by template id.
VALID_PARAPHRASES = {
    "movie": {
        "title": ["Do you know what this film is called?", "Name this film.", "what movie does this poster advertise"],
        "director": ["Which filmmaker was at the helm here?", "Tell me who directed it.", "Who was the director?"],
        "writer": ["Who penned the screenplay for this one?", "Whose script is this film based on?"],
        "cast": ["Who stars in this movie?", "Can you name an actor from this film?"],
        "composer": ["Whose music do we hear in this film?", "Who is behind the soundtrack?"],
        "genre": ["What sort of movie is this?", "Under which genre does this picture fall?"],
        "release_year": ["When did this movie hit cinemas?", "Which year saw this film's release?"],
        "runtime": ["What's the runtime in minutes?", "How many minutes does it last?"],
        "director_birth_year": ["When was the person who directed this born?", "The director was born in what year?"],
        "director_count": ["What is the number of directors on this one?", "Count this film's directors."],
        "is_directed_by": ["Is this one of the films that {value} directed?", "Was {VALUE} the director here?"],
        "is_from_year": ["Did it reach cinemas in {value}?", "True or false: this film is from {value}?"],
        "is_of_genre": ["Would you call this a {value} picture?", "Can you tell me whether this is an {value} film?"],
        "is_animated": ["Is this a cartoon?", "Was this film made with animation?"],
        "is_before_year": ["Does this film predate {value}?", "Was it already out prior to {value}?"],
        "is_older_than_film": [
            "Is {value} newer than this movie?",
            "Did this one come out ahead of {value}, so earlier?",
        ],
        "is_longer_than": ["Does its runtime exceed {value} minutes?"],
    },
    "business": {
        "name": ["What brand is shown here?", "Whose sign is this?"],
        "product": ["What can I buy here?", "Which goods does this business sell?"],
        "headquarters": ["In which city is the HQ?", "Where are this firm's main offices?"],
        "founding_year": ["When was this company set up?", "Since what year has this brand existed?"],
        "founder": ["Who established this firm?", "Name the founder of this brand."],
        "parent": ["Who owns this brand?", "Which group is the owner of this company?"],
        "is_from_country": ["Is it {value}?", "Is this a {value} company or not?"],
        "sells": ["Do they have {value} for sale here?"],
    },
    "book": {
        "author": ["Whose work is this?", "Which writer is behind this book?"],
        "publisher": ["Which publishing house released this book?"],
        "pages": ["How long is this book, in pages?", "What number of pages does it run to?"],
        "is_written_by": ["Is {value} the writer of this one?", "Did {value} pen this book?"],
    },
}


def create_validation_function(domain_name, dataset_directory):
    """Return a function that validates a text as a paraphrase of the first wording of a template."""
    dataset = Dataset(dataset_directory)
    dataset.crawl(domain_name, f"catalogue={get_sample_path(domain_name)}")
    db = Database(dataset.path, threads=1)
    for table in ("entities", "facts"):
        db.create_parquet_view(table, dataset.path / f"kb/{table}.parquet")
    domain_path = BUILTIN_DOMAINS[domain_name]
    domain = load_domain(domain_path)
    templates = load_templates(find_templates_path(domain_path, domain_name), domain)
    validator = ParaphraseValidator(db, domain, templates, known_paraphrases=())
    references = {template.id: OriginalReference(template.parse_wordings()[0].id) for template in templates}
    return lambda template_id, text: validator.validate_paraphrase(text, references[template_id])


@pytest.fixture(scope="module")
def validation_functions(tmp_path_factory):
    return {name: create_validation_function(name, tmp_path_factory.mktemp(name)) for name in VALID_PARAPHRASES}


def test_valid_paraphrases_are_accepted(validation_functions):
    rejected_texts = [
        text
        for domain_name, texts_by_template in VALID_PARAPHRASES.items()
        for template_id, texts in texts_by_template.items()
        for text in texts
        if validation_functions[domain_name](template_id, text).reject_reason
    ]
    # This is a false rejection: the word "work" occurs only in the templates about an author's life.
    assert rejected_texts == ["Whose work is this?"]


@pytest.mark.parametrize(
    ("template_id", "text", "expected"),
    [
        ("director", '  "who  made it, as its director "', "Who made it, as its director?"),
        ("is_of_genre", "Is it an {value} picture ??", "Is it {value:a-lower} picture?"),
        (
            "is_of_genre",
            "Does {value} describe this picture's genre?",
            "Does {value:lower} describe this picture's genre?",
        ),
        ("is_of_genre", "Is it {value:a-lower} picture?", "Is it {value:a-lower} picture?"),
        ("is_directed_by", "Was [value] its director?", "Was {value} its director?"),
    ],
)
def test_accepted_paraphrase_is_converted_to_template_syntax(validation_functions, template_id, text, expected):
    assert validation_functions["movie"](template_id, text).paraphrase.text == expected


# The expected values are literal fragments of the stored reasons, so that a change to their text fails this test.
@pytest.mark.parametrize(
    ("template_id", "text", "expected_reason"),
    [
        ("director", "who directed this movie", "copy"),
        ("director", "Who was this film directed by?", "copy"),
        ("director", "Who wrote this movie?", "another template"),
        ("director", "Who was the writer here?", "another template"),
        ("director", "Where was its director born?", "asks for a place"),
        ("director", "What is the birthplace of the director?", "another template"),
        ("director", "How many directed it?", "count"),
        ("director", "Does this have a director?", "become a yes/no"),
        ("director", "Who did not direct this movie?", "negation"),
        ("director", "Who didn’t direct this movie?", "negation"),  # noqa: RUF001
        ("director", "Who directed Jaws?", "written in"),
        ("director", "who directed jaws", "written in"),
        ("director", "Jaws was directed by whom?", "written in"),
        ("director", "Who directed this movie, Spielberg?", "written in"),
        ("director", "who directed this movie, steven spielberg?", "written in"),
        ("director", "Who directed this 1975 movie?", "written in"),
        ("director", "Who directed {value}?", "has a slot"),
        ("director", "Who made it? Who directed it?", "one sentence"),
        ("director", "=1+1", "one sentence"),
        ("director", "Who is the the director?", "twice over"),
        ("director", "Who <b>directed</b> it?", "markup"),
        ("director", "Who direct\ufffdd this?", "damaged"),
        ("director", "Who directed it" + ", please" * 40, "longer than"),
        ("director", "How old is its director?", "condition"),
        ("director", "Which man directed this?", "condition"),
        ("title", "What is this horror movie called?", "written in"),
        ("runtime", "How many hours long is it?", "condition"),
        ("writer_count", "How many uncredited writers does it have?", "condition"),
        ("is_directed_by", "Did {value} produce this movie?", "no longer says"),
        ("director", "Which one is it?", "no longer says"),
        ("genre", "What genre is this comedy?", "written in"),
        ("director_birth_year", "What year was this movie?", "no longer says"),
        ("director_count", "Which people directed it?", "count"),
        ("is_directed_by", "Did he direct this movie?", "slot {value} is lost"),
        ("is_directed_by", "Did {name} direct it?", "slot {value} is lost"),
        ("is_directed_by", "Did {value} direct this {value} movie?", "twice"),
        ("is_directed_by", "Is it false that {value} directed this?", "negation"),
        ("is_directed_by", "Did someone other than {value} direct it?", "negation"),
        ("is_directed_by", "Did {value} direct or produce it?", '"or"'),
        ("is_directed_by", "What did {value} direct?", "no longer a yes/no"),
        ("is_directed_by", "Did {value} direct it, yes?", "answer is written in"),
        ("is_directed_by", "Was {value} its writer?", "another template"),
        ("is_animated", "Is this a comedy?", "written in"),
        ("is_from_year", "Was it out before {value}?", "direction"),
        ("is_before_year", "Was it released after {value}?", "direction"),
        ("is_before_year", "Was it released around {value}?", "direction"),
        ("is_older_than_film", "Is {value} older than this one?", "direction"),
    ],
)
def test_invalid_paraphrase_is_rejected_with_reason(validation_functions, template_id, text, expected_reason):
    result = validation_functions["movie"](template_id, text)
    assert not result.paraphrase
    assert expected_reason in result.reject_reason


def test_lcquad_paraphrases_are_accepted_unless_defects_are_injected(real_data_directory):
    from benchmarks.paraphrases import measure_lcquad

    accepted_fractions = {
        group: reasons.count(None) / len(reasons) for group, reasons in measure_lcquad(real_data_directory).items()
    }
    assert accepted_fractions["Valid"] >= 0.9
    invalid_groups = ("Copies", "Value changed", "Negated", "Answer inserted")
    assert max(accepted_fractions[group] for group in invalid_groups) <= 0.05
