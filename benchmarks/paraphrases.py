"""Measure the accuracy of paraphrase validation, and print Markdown tables.

    python -m benchmarks.paraphrases DATA_DIRECTORY WORK_DIRECTORY

LC-QuAD has no kvqa-build templates, so each paraphrase is compared with its own original, with the entities as slots.
"""

import gzip
import json
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from msgspec.structs import replace

from benchmarks.lcquad_labels import INVALID_IDS_BY_DEFECT, SAMPLE_SEED, SAMPLE_SIZE
from benchmarks.markdown_tables import print_header, print_row
from kvqa_build import Dataset
from kvqa_build.domain.builtin import BUILTIN_DOMAINS, find_templates_path, get_sample_path
from kvqa_build.domain.loader import load_domain
from kvqa_build.domain.templates import load_templates
from kvqa_build.engine.database import Database
from kvqa_build.paraphrase import reject_reasons
from kvqa_build.paraphrase.semantics import find_meaning_change, find_new_condition, find_new_name
from kvqa_build.paraphrase.slot_extraction import find_value_span
from kvqa_build.paraphrase.text import SLOT_PLACEHOLDER, format_wording, normalize_sentence, split_words
from kvqa_build.paraphrase.validator import OriginalReference, ParaphraseValidator

FOLD_COUNT = 4  # Every built-in template has this many wordings.


class LcquadPair(NamedTuple):
    id: str
    original: str
    paraphrase: str
    entity_names: list[str]

    @property
    def is_copy(self) -> bool:
        return split_words(self.original) == split_words(self.paraphrase)


def read_lcquad_pairs(data_directory: Path) -> tuple[list[LcquadPair], list[LcquadPair]]:
    """Return the labelled sample and the unlabelled pairs."""
    records = json.loads(gzip.decompress((data_directory / "paraphrases/lcquad1.json.gz").read_bytes()))
    pairs = []
    for record in sorted(records, key=lambda record: int(record["_id"])):
        resource_names = dict.fromkeys(re.findall(r"/resource/([^>]+)>", record["sparql_query"]))
        pairs.append(
            LcquadPair(
                id=record["_id"],
                original=re.sub("[<>]", "", record["intermediary_question"]),
                paraphrase=record["corrected_question"],
                entity_names=[unquote(name).replace("_", " ") for name in resource_names],
            )
        )
    labelled_pairs = random.Random(SAMPLE_SEED).sample(pairs, SAMPLE_SIZE)
    return labelled_pairs, [pair for pair in pairs if pair not in labelled_pairs]


def replace_names_with_slots(text: str, names: list[str]) -> str | None:
    """Return None if one of `names` does not occur in `text`."""
    for name in sorted(names, key=len, reverse=True):
        if not (span := find_value_span(text, name)):
            return None
        text = text[: span[0]] + SLOT_PLACEHOLDER + text[span[1] :]
    return text


def find_reject_reason(pair: LcquadPair) -> str | None:
    """Run those checks of `ParaphraseValidator` that need neither a KB nor other templates."""
    if (paraphrase := replace_names_with_slots(pair.paraphrase, pair.entity_names)) is None:
        return reject_reasons.VALUE_NOT_FOUND
    paraphrase = normalize_sentence(paraphrase)
    original = normalize_sentence(replace_names_with_slots(pair.original, pair.entity_names) or pair.original)
    if pair.is_copy:
        return reject_reasons.DUPLICATES_WORDING
    if find_new_name(paraphrase, split_words(pair.original)):
        return reject_reasons.LEAKS_NAME_OR_ANSWER
    if find_new_condition(paraphrase, split_words(pair.original)):
        return reject_reasons.CONDITION_ADDED
    return find_meaning_change(original, paraphrase)


def inject_defects(pair: LcquadPair, all_names: list[str], rng: random.Random) -> Iterator[tuple[str, str]]:
    """Yield (defect, text) for each type of defect. LC-QuAD has no answers, so an unrelated name serves as one."""
    text = pair.paraphrase
    unrelated_name = rng.choice([name for name in all_names if name not in pair.entity_names])
    start, end = find_value_span(text, rng.choice(pair.entity_names)) or (0, 0)
    yield "Value changed", text[:start] + unrelated_name + text[end:]

    words = text.split()
    auxiliary_pattern = re.compile("is|are|was|were|does|do|did|has|have", re.IGNORECASE)
    auxiliary_indices = [index for index, word in enumerate(words) if auxiliary_pattern.fullmatch(word)]
    negated_index = rng.choice(auxiliary_indices or [0])
    words[negated_index] += rng.choice([" not", " never", "n't"] if auxiliary_indices else [" not"])
    yield "Negated", " ".join(words)

    endings = [f", {unrelated_name}?", f" ({unrelated_name})?", f", is it {unrelated_name}?"]
    yield "Answer inserted", text.rstrip(" ?.") + rng.choice(endings)


def measure_lcquad(data_directory: Path) -> dict[str, list[str | None]]:
    """Return, for each group of paraphrases, the reject reason of each one. It is None for an accepted paraphrase."""
    labelled_pairs, unlabelled_pairs = read_lcquad_pairs(data_directory)
    invalid_ids = {pair_id for pair_ids in INVALID_IDS_BY_DEFECT.values() for pair_id in pair_ids}
    valid_pairs = [pair for pair in labelled_pairs if pair.id not in invalid_ids and not pair.is_copy]
    groups = {
        "Valid": valid_pairs,
        "Copies": [pair for pair in labelled_pairs if pair.is_copy],
        "Invalid": [pair for pair in labelled_pairs if pair.id in invalid_ids],
        "Unlabelled, without copies": [pair for pair in unlabelled_pairs if not pair.is_copy],
    }
    all_names = sorted({name for pair in unlabelled_pairs for name in pair.entity_names})
    rng = random.Random(0)
    for pair in valid_pairs:
        if not find_reject_reason(pair):
            for defect, text in inject_defects(pair, all_names, rng):
                groups.setdefault(defect, []).append(pair._replace(paraphrase=text))
    return {title: list(map(find_reject_reason, pairs)) for title, pairs in groups.items()}


def measure_builtin_wordings(domain_name: str, work_directory: Path) -> tuple[list[bool], list[bool]]:
    """Hold out each wording in turn, and submit it as a paraphrase for every template.

    Return whether each submission was accepted: first for the wording's own template, then for the other templates.
    A wording with a slot is submitted only for templates with a slot, and vice versa.
    """
    dataset = Dataset(work_directory / domain_name)
    dataset.crawl(domain_name, f"catalogue={get_sample_path(domain_name)}")
    domain_path = BUILTIN_DOMAINS[domain_name]
    domain = load_domain(domain_path)
    templates = load_templates(find_templates_path(domain_path, domain_name), domain)
    own_template_results: list[bool] = []
    other_template_results: list[bool] = []
    for fold in range(FOLD_COUNT):
        db = Database(work_directory, threads=1)
        for table in ("entities", "facts"):
            db.create_parquet_view(table, dataset.path / f"kb/{table}.parquet")
        reduced_templates = [
            replace(template, wordings=template.wordings[:fold] + template.wordings[fold + 1 :])
            for template in templates
        ]
        validator = ParaphraseValidator(db, domain, reduced_templates, known_paraphrases=())
        for source in templates:
            text = format_wording(source.wordings[fold])
            for target in reduced_templates:
                wording = target.parse_wordings()[0]
                if (SLOT_PLACEHOLDER in text) == bool(wording.slot_format):
                    result = validator.validate_paraphrase(text, OriginalReference(wording_id=wording.id))
                    results = own_template_results if source.id == target.id else other_template_results
                    results.append(bool(result.paraphrase))
    return own_template_results, other_template_results


def print_lcquad_table(data_directory: Path) -> None:
    print_header("Paraphrases", "Count", "Accepted", "Most frequent reject reasons")
    for title, reasons in measure_lcquad(data_directory).items():
        reason_counts = Counter(reasons)
        accepted_fraction = reason_counts.pop(None, 0) / len(reasons)
        top_reasons = "; ".join(f"{count} {reason}" for reason, count in reason_counts.most_common(3))
        print_row([title, f"{len(reasons):,}", f"{accepted_fraction:.1%}", top_reasons])


def print_builtin_wordings_table(work_directory: Path) -> None:
    print_header("Domain", "Accepted for its own template", "Wrongly accepted for another template")
    for domain_name in BUILTIN_DOMAINS:
        cells = [
            f"{sum(results) / len(results):.1%} of {len(results):,}"
            for results in measure_builtin_wordings(domain_name, work_directory)
        ]
        print_row([f"`{domain_name}`", *cells])


if __name__ == "__main__":
    print_lcquad_table(Path(sys.argv[1]))
    print()
    print_builtin_wordings_table(Path(sys.argv[2]))
