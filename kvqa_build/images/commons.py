"""Query a MediaWiki API for the download URL, licence and credit of files."""

import json
from collections.abc import Iterator, Sequence
from html.parser import HTMLParser
from typing import Any
from urllib.parse import quote, urlencode, urljoin

from kvqa_build.errors import SourceError
from kvqa_build.images.download import DownloadClient
from kvqa_build.images.store import Failure, ImageStore, WikiFile, get_url_key
from kvqa_build.progress import Progress
from kvqa_build.storage.descriptions import describe_reject_reason

_QUERY_PARAMETERS = {
    "action": "query",
    "format": "json",
    "formatversion": "2",
    "redirects": "1",
    "prop": "imageinfo",
    "iiprop": "url|extmetadata",
    "iiextmetadatafilter": "LicenseShortName|Artist|Attribution",
    "iiurlwidth": "960",  # one of the few thumbnail widths that Commons serves
}
_MAX_TITLES_PER_REQUEST = 50
_MAX_TITLE_CHARACTERS_PER_REQUEST = 6000
_FILE_NOT_FOUND = Failure("file is not on the wiki")
_BLOCK_TAGS = ("br", "p", "div", "li", "dd", "dt", "td", "th", "tr")
_VOID_TAGS = ("br", "hr", "img")


def fetch_wiki_files(
    api_url: str,
    file_names: Sequence[str],
    *,
    client: DownloadClient,
    store: ImageStore,
    progress: Progress,
    retry: bool,
) -> dict[str, WikiFile | Failure]:
    """Return the metadata of each file, from the journal if possible. `retry` requests failed files again."""

    def get_key(file_name: str) -> str:
        return f"{api_url} {file_name}"

    def is_cached(file_name: str) -> bool:
        entry = store.get_entry(get_key(file_name))
        if isinstance(entry, WikiFile) and retry:  # A file whose download failed may have been renamed since.
            entry = store.get_entry(get_url_key(entry.download_url))
        return entry is not None and not (retry and isinstance(entry, Failure))

    if pending_names := [name for name in file_names if not is_cached(name)]:
        client.require_contact(api_url)
    with progress.open_progress_bar("Fetching licences", len(pending_names)) as advance:
        for batch in _split_into_batches(pending_names):
            store.put_entries({get_key(name): entry for name, entry in _query_batch(api_url, batch, client)})
            advance(len(batch))
    entries = {name: store.get_entry(get_key(name)) for name in file_names}
    return {name: entry for name, entry in entries.items() if isinstance(entry, WikiFile | Failure)}


def _split_into_batches(file_names: Sequence[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    for name in file_names:
        is_too_long = len(quote("|File:".join([*batch, name]))) > _MAX_TITLE_CHARACTERS_PER_REQUEST
        if len(batch) == _MAX_TITLES_PER_REQUEST or (batch and is_too_long):
            yield batch
            batch = []
        batch.append(name)
    if batch:
        yield batch


def _query_batch(
    api_url: str, file_names: list[str], client: DownloadClient
) -> Iterator[tuple[str, WikiFile | Failure]]:
    titles = "|".join(f"File:{name}" for name in file_names if "|" not in name) or "File:"
    redirects: dict[str, str] = {}
    files_by_title: dict[str, WikiFile] = {}
    continuations: list[dict[str, str]] = [{}]  # grows during the loop, as long as a response has a next page
    for continuation in continuations:
        body = _fetch_response(api_url, _QUERY_PARAMETERS | {"titles": titles} | continuation, client)
        try:
            response = json.loads(body)
            if "error" in response:
                cause = f"the API rejected the request ({response['error']['info']!r:.200})"
                raise SourceError(api_url, cause, is_resumable=True)
            query = response["query"]
            for redirect_kind in ("normalized", "redirects"):
                redirects |= {redirect["from"]: redirect["to"] for redirect in query.get(redirect_kind, ())}
            for page in query["pages"].values() if isinstance(query["pages"], dict) else query["pages"]:
                if page.get("imageinfo"):
                    files_by_title[page["title"]] = _parse_image_info(api_url, page["imageinfo"][0])
            next_page = response.get("continue")
            # A continuation with `iistart` would only list the earlier versions of a file.
            if next_page and "iistart" not in next_page and next_page not in continuations:
                continuations.append(dict(next_page))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise SourceError(api_url, "the response is not that of a MediaWiki API", is_resumable=True) from None
    for name in file_names:
        title = f"File:{name}"
        for _ in range(len(redirects)):  # bounded, because redirects may form a cycle
            title = redirects.get(title, title)
        yield name, files_by_title.get(title, _FILE_NOT_FOUND)


def _fetch_response(api_url: str, parameters: dict[str, str], client: DownloadClient) -> bytes:
    separator = "&" if "?" in api_url else "?"
    body = client.fetch_url(f"{api_url}{separator}{urlencode(parameters)}")
    if isinstance(body, Failure):
        cause = ": ".join(filter(None, (describe_reject_reason(body.reason), body.detail)))
        raise SourceError(api_url, cause, is_resumable=body.is_transient)
    return body


def _parse_image_info(api_url: str, image_info: dict[str, Any]) -> WikiFile:
    """The licence and credit are None unless the wiki states them. The uploader is not necessarily the artist."""
    fields = image_info.get("extmetadata") or {}
    metadata = {name: strip_html(str(field["value"])) for name, field in fields.items()}
    return WikiFile(
        download_url=urljoin(api_url, image_info.get("thumburl") or image_info["url"]),
        page_url=image_info.get("descriptionurl"),
        licence=metadata.get("LicenseShortName"),
        credit=metadata.get("Artist") or metadata.get("Attribution"),
    )


def strip_html(html: str) -> str | None:
    """Return the visible text of `html` with its whitespace normalized, or None if it has none."""
    parser = _VisibleTextParser()
    parser.feed(html)
    parser.close()
    return " ".join("".join(parser.text_parts).split()) or None


class _VisibleTextParser(HTMLParser):
    """Skips hidden elements, in which the templates of Commons repeat a name."""

    def __init__(self) -> None:
        super().__init__()
        self.text_parts: list[str] = []
        self._hidden_tags: list[str] = []  # the outermost hidden tag, repeated for each open tag of the same name

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        style = (dict(attrs).get("style") or "").replace(" ", "")
        is_hidden = tag in ("style", "script") or ("display:none" in style and tag not in _VOID_TAGS)
        if tag in self._hidden_tags or (is_hidden and not self._hidden_tags):
            self._hidden_tags.append(tag)
        if tag in _BLOCK_TAGS:
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        if tag in self._hidden_tags:
            self._hidden_tags.pop()
        if tag in _BLOCK_TAGS:
            self.handle_data(" ")

    def handle_data(self, data: str) -> None:
        if not self._hidden_tags:
            self.text_parts.append(data)
