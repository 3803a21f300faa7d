"""Wikidata statements that refer to Commons files, and a MediaWiki API on the loopback interface that serves them."""

import json

from tests.support.images import ImageServer, make_jpeg
from tests.support.wikidata import make_statement, make_string

API_PATH = "w/api.php"

_ARTIST_HTML = '<a href="//wiki.test/User:X">In&egrave;s  Marlow</a><span style="display: none;"><span>Q</span>5</span>'
_TITLE_PREFIX = "File:Shop "
_REDIRECTS = {"File:Old name.jpg": "File:Shop 0.jpg"}
_MAX_TITLES_PER_REQUEST = 50
_MAX_FILES_PER_RESPONSE = 30


def make_media_statement(file_name, **statement_options):
    statement = make_statement(make_string(file_name), **statement_options)
    statement["mainsnak"]["datatype"] = "commonsMedia"
    return statement


class CommonsServer(ImageServer):
    """Serves `Shop N.jpg` for every N, and redirects `Old name.jpg`. A file with an odd N has no licence metadata."""

    def __init__(self):
        super().__init__()
        (self.api_url,) = self.add_pages({API_PATH: self._handle_api_request})

    def _handle_api_request(self, request):
        requested_titles = request.query["titles"].split("|")
        assert len(requested_titles) <= _MAX_TITLES_PER_REQUEST
        normalized = {title: title.replace("_", " ") for title in requested_titles if "_" in title}
        normalized_titles = [normalized.get(title, title) for title in requested_titles]
        titles = [_REDIRECTS.get(title, title) for title in normalized_titles]

        start_index = int(request.query.get("from", 0))
        end_index = start_index + _MAX_FILES_PER_RESPONSE
        pages = [
            self._publish_file(title) if start_index <= index < end_index else {"title": title}
            for index, title in enumerate(titles)
        ]
        query = {"pages": pages, "normalized": _format_renames(normalized), "redirects": _format_renames(_REDIRECTS)}
        continuation = {"continue": {"from": end_index}} if len(titles) > end_index else {}
        return json.dumps({"query": query, **continuation}).encode()

    def _publish_file(self, title):
        """Start serving the thumbnail of `title`, and return its page object for the API response."""
        if not title.startswith(_TITLE_PREFIX):
            return {"title": title, "missing": True}
        number = int(title.removeprefix(_TITLE_PREFIX).removesuffix(".jpg"))
        self.add_pages({str(number): make_jpeg(number)})
        licence_metadata = {"Artist": {"value": _ARTIST_HTML}, "LicenseShortName": {"value": "CC BY-SA 4.0"}}
        image_info = {
            "user": "Uploader",
            "url": f"{self.url}/original",
            "descriptionurl": f"{self.url}/wiki/{number}",
            "thumburl": f"{self.url}/{number}?utm_source=api",
            "extmetadata": [] if number % 2 else licence_metadata,
        }
        return {"title": title, "imageinfo": [image_info]}


def _format_renames(new_titles_by_old_title):
    return [{"from": old_title, "to": new_title} for old_title, new_title in new_titles_by_old_title.items()]
