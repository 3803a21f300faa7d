"""Every relative link of the documentation resolves to a file, and its #anchor to a heading."""

from pathlib import Path
from urllib.parse import unquote

from tests.docs.markdown import extract_heading_anchors, extract_relative_links, get_page_name, list_pages


def is_resolvable(page: Path, link: str) -> bool:
    relative_path, _, anchor = unquote(link).partition("#")
    target = page.parent / relative_path if relative_path else page
    return target.exists() and (not anchor or anchor in extract_heading_anchors(target))


def test_relative_links_resolve():
    links = [(page, link) for page in list_pages() for link in extract_relative_links(page)]
    assert links
    assert [f"{get_page_name(page)}: {link}" for page, link in links if not is_resolvable(page, link)] == []
