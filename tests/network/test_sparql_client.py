"""How the SPARQL client handles oversized and truncated response bodies."""

import json

import pytest

from kvqa_build.crawl.sources.wikidata import client
from kvqa_build.crawl.sources.wikidata.client import QueryTooLargeError, SparqlClient
from kvqa_build.progress import Progress
from tests.support.sparql_server import TIMEOUT_STACK_TRACE, ScriptedResponse

EMPTY_RESULT = json.dumps({"results": {"bindings": []}})


def query_with_response(proxy, response):
    proxy.corrupt_response = lambda *_: response
    return SparqlClient(proxy.url, None, Progress()).execute_query("SELECT * {}")


@pytest.mark.parametrize("status", [200, 500])
def test_size_limit_applies_to_decompressed_response(proxy, monkeypatch, status):
    """The proxy compresses each body to far less than the limit."""
    monkeypatch.setattr(client, "MAX_RESPONSE_BYTES", 10_000)
    assert query_with_response(proxy, ScriptedResponse(200, EMPTY_RESULT.ljust(10_000))).bindings == []
    with pytest.raises(QueryTooLargeError, match="larger than 10,000 bytes"):
        query_with_response(proxy, ScriptedResponse(status, EMPTY_RESULT.ljust(10_001)))


def test_valid_json_in_truncated_gzip_stream_is_rejected(proxy):
    with pytest.raises(QueryTooLargeError, match="the response is truncated"):
        query_with_response(proxy, ScriptedResponse(200, EMPTY_RESULT, omits_gzip_trailer=True))


@pytest.mark.parametrize("truncation", [{"omits_gzip_trailer": True}, {"omits_last_chunk": True}])
def test_truncated_error_body_is_still_classified(proxy, truncation):
    with pytest.raises(QueryTooLargeError, match=r"the query timed out or was too large \(HTTP 500\)"):
        query_with_response(proxy, ScriptedResponse(500, TIMEOUT_STACK_TRACE, **truncation))
