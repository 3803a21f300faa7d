"""Write the dataset card and the credits. Neither contains a local path, a build note or a test question."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from kvqa_build import __version__
from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.export.hub_config import IMAGE_TYPE, HubConfig
from kvqa_build.export.images import count_unanswerable_questions
from kvqa_build.export.licences import SourceLicence, normalize_licence
from kvqa_build.export.release import Release
from kvqa_build.inputs.csv_writer import encode_csv
from kvqa_build.metrics.ladder import LEVEL_TITLES
from kvqa_build.storage.descriptions import TEMPLATE_FILTERS
from kvqa_build.storage.manifest import StageRecord
from kvqa_build.storage.schemas import BOOLEAN, SPLIT_FILES, TEXT, TEXT_LIST

CARD_FILE = "README.md"
_CREDITS_FILE = "CREDITS.md"
_IMAGE_CREDITS_FILE = "credits.csv"
CREDIT_FILES = (_CREDITS_FILE, _IMAGE_CREDITS_FILE)

_HUB_FEATURE_TYPES = {
    TEXT: {"dtype": "string"},
    TEXT_LIST: {"sequence": "string"},
    BOOLEAN: {"dtype": "bool"},
    "INTEGER": {"dtype": "int32"},
    IMAGE_TYPE: {"dtype": "image"},
}
# The free licences whose normalized name is also their identifier on the Hub.
_HUB_LICENCE_PATTERN = re.compile(
    r"cc0-1\.0|cc-by-(2\.0|2\.5|3\.0|4\.0)|cc-by-sa-[34]\.0|apache-2\.0|mit|bsd-[23]-clause|odbl"
)
_HUB_SIZE_CATEGORIES = ("n<1K", "1K<n<10K", "10K<n<100K", "100K<n<1M", "1M<n<10M", "10M<n<100M", "100M<n<1B")
# Markdown syntax, and the characters that turn a URL, a `www.` address or an emoji code into something else.
_MARKDOWN_SYNTAX_PATTERN = re.compile(r"[\\`*_\[\]<>|&~$#!@]|:(?=\S)|(?<=www)\.")


class ImageLicenceCount(NamedTuple):
    licence: str | None
    image_count: int
    included_count: int  # the number of those images whose file is in the release


@dataclass(frozen=True)
class CardContext:
    """The variables of the templates in `templates/`."""

    release: Release
    sources: list[SourceLicence]  # those whose facts are in the release
    stages: dict[str, StageRecord]
    split_sizes: list[tuple[str, int, int, int]]  # (split, question count, anchor count, image count)
    kind_counts: list[tuple[str, int]]
    example_questions: list[tuple[str, str, list[str]]]  # (anchor label, question, answers)
    image_licences: list[ImageLicenceCount]  # empty if the dataset has no images
    paraphrased_count: int
    unanswerable_count: int
    is_private: bool  # whether the release contains anything that may not be republished

    @classmethod
    def from_workspace(cls, workspace: Workspace, release: Release) -> "CardContext":
        db = workspace.db
        sources = [source for source in release.terms.sources if source.is_redistributable or not release.is_public]
        has_restricted_images = db.fetch_scalar(
            "SELECT count(stored_path) > 0 FROM image_details WHERE NOT is_redistributable"
        )
        image_licence_rows = db.fetch_all(
            """SELECT licence, count(*) AS count, count(export_path) FROM exported_images
               GROUP BY ALL ORDER BY count DESC, licence"""
        )
        return cls(
            release=release,
            sources=sources,
            stages=workspace.directory.manifest.stages,
            split_sizes=db.fetch_all(
                """SELECT split, count(*), count(DISTINCT anchor_id), count(DISTINCT image_id) FROM selected_questions
                   GROUP BY split ORDER BY list_position($split_order, split)""",
                split_order=list(SPLIT_FILES),
            ),
            kind_counts=db.fetch_all(
                "SELECT kind, count(*) AS count FROM selected_questions GROUP BY kind ORDER BY count DESC, kind"
            ),
            example_questions=db.fetch_all(
                """SELECT label, question, answers FROM train JOIN entities ON entity_id = anchor_id
                   WHERE question_id IN (SELECT min(question_id) FROM train GROUP BY kind) ORDER BY kind"""
            ),
            image_licences=[ImageLicenceCount(*row) for row in image_licence_rows],
            paraphrased_count=db.fetch_scalar("SELECT count(*) FROM selected_questions WHERE paraphrased"),
            unanswerable_count=count_unanswerable_questions(db),
            is_private=has_restricted_images or not all(source.is_redistributable for source in sources),
        )

    @property
    def question_count(self) -> int:
        return sum(count for _, count in self.kind_counts)

    @property
    def licences(self) -> list[str]:
        """The normalized licences of the facts and image files in the release."""
        licences = [source.licence for source in self.sources]
        licences += [row.licence for row in self.image_licences if row.included_count]
        return sorted({normalize_licence(licence or "unknown") for licence in licences})

    def render_template(self, template_name: str, **extra_variables: object) -> str:
        from jinja2 import Environment, PackageLoader, StrictUndefined

        environment = Environment(
            loader=PackageLoader(__package__, "templates"),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters |= {**TEMPLATE_FILTERS, "escape_markdown": _escape_markdown}
        text = environment.get_template(template_name).render(
            **vars(self),
            **extra_variables,
            question_count=self.question_count,
            version=__version__,
            level_titles=LEVEL_TITLES,
        )
        return text.strip() + "\n"


def write_card(context: CardContext, configs: Sequence[HubConfig], output_directory: Path) -> None:
    front_matter = yaml.safe_dump(_build_hub_metadata(context, configs), sort_keys=False)
    body = context.render_template("card.md", configs=configs)
    (output_directory / CARD_FILE).write_bytes(f"---\n{front_matter}---\n\n{body}".encode())


def write_credits(db: Database, context: CardContext, output_directory: Path) -> None:
    """The creator of a withheld image is credited too, but without the image's id and URL."""
    (output_directory / _CREDITS_FILE).write_bytes(context.render_template("credits.md").encode())
    if context.image_licences:
        rows = db.iterate_rows(
            """SELECT DISTINCT if(is_withheld, NULL, image_id), licence, credit, if(is_withheld, NULL, page_url)
               FROM image_details ORDER BY ALL"""
        )
        (output_directory / _IMAGE_CREDITS_FILE).write_bytes(encode_csv(("image_id", "licence", "credit", "url"), rows))


def _escape_markdown(value: object) -> str:
    """Return `value` as one line that Markdown displays literally, also inside a table."""
    return _MARKDOWN_SYNTAX_PATTERN.sub(r"\\\g<0>", " ".join(str(value).split()))


def _build_hub_metadata(context: CardContext, configs: Sequence[HubConfig]) -> dict[str, Any]:
    size_category_index = max(len(str(context.question_count)) - 3, 0)  # 0 below 1,000, then 1 more for each digit
    return {
        "pretty_name": context.release.name,
        **_build_licence_metadata(context),
        "task_categories": ["visual-question-answering", "question-answering", "text-retrieval"],
        "tags": ["kvqa-build", "knowledge-base", "ocr"],
        "size_categories": [_HUB_SIZE_CATEGORIES[size_category_index]],
        "configs": [
            {
                "config_name": config.name,
                "data_files": [{"split": split, "path": paths} for split, paths in config.files_by_split.items()],
            }
            for config in configs
        ],
        "dataset_info": [
            {
                "config_name": config.name,
                "features": [
                    {"name": name, **_HUB_FEATURE_TYPES[column_type]} for name, column_type in config.columns.items()
                ],
            }
            for config in configs
        ],
    }


def _build_licence_metadata(context: CardContext) -> dict[str, str]:
    """Name the licence only if there is exactly one and the Hub recognizes it. Otherwise, link to the credits."""
    licences = context.licences
    if len(licences) == 1 and not context.is_private and _HUB_LICENCE_PATTERN.fullmatch(licences[0]):
        return {"license": licences[0]}
    licence_name = "private-use-only" if context.is_private else "see-credits"
    return {"license": "other", "license_name": licence_name, "license_link": _CREDITS_FILE}
