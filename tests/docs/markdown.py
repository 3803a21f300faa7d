"""Find the documentation pages, and extract their code blocks, code spans, links and heading anchors."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tests.support.files import REPOSITORY

# The directory that contains README.md and docs/. Set KVQA_DOCS_ROOT to test the pages of another checkout.
DOCS_ROOT = Path(os.environ.get("KVQA_DOCS_ROOT", REPOSITORY)).resolve()

_FENCED_BLOCK = re.compile(
    r"^(?P<indent> *)(?P<fence>`{3,}|~{3,})(?P<language>.*)\n(?P<code>(?:.*\n)*?) *(?P=fence)$", re.M
)
_CODE_SPAN = re.compile(r"(`+)(.+?)\1", re.S)
_LINK_TARGET = re.compile(r"(?:\]\(|^\[[^\]]+\]: +)([^)\s]+)", re.M)


@dataclass(frozen=True)
class CodeBlock:
    language: str
    code: str


def list_pages() -> list[Path]:
    return [DOCS_ROOT / "README.md", *DOCS_ROOT.glob("CONTRIBUTING.md"), *sorted(DOCS_ROOT.glob("docs/*.md"))]


def get_page_name(page: Path) -> str:
    return page.relative_to(DOCS_ROOT).as_posix()


def extract_blocks(page: Path) -> list[CodeBlock]:
    return [
        CodeBlock(match["language"].strip(), re.sub(f"(?m)^{match['indent']}", "", match["code"]))
        for match in _FENCED_BLOCK.finditer(page.read_text("utf-8"))
    ]


def extract_code_spans(page: Path) -> list[str]:
    return [" ".join(code.split()) for _, code in _CODE_SPAN.findall(_read_prose(page))]


def extract_relative_links(page: Path) -> list[str]:
    targets = _LINK_TARGET.findall(_CODE_SPAN.sub("", _read_prose(page)))
    return [target for target in targets if not re.match(r"[a-z]+:", target)]


def extract_heading_anchors(page: Path) -> set[str]:
    """Return the anchors that GitHub generates. A repeated heading gets the suffix -1, -2 and so on."""
    headings = re.findall(r"^#+ +(.+?) *$", _read_prose(page), re.M)
    slug_counts = Counter(re.sub(r"\]\(.*?\)|[^\w -]", "", text.lower()).replace(" ", "-") for text in headings)
    return {f"{slug}-{index}" if index else slug for slug, count in slug_counts.items() for index in range(count)}


def _read_prose(page: Path) -> str:
    return _FENCED_BLOCK.sub("", page.read_text("utf-8"))
