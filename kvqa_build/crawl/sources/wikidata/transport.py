"""Send one SPARQL query over HTTP. This is the only module that uses SPARQLWrapper."""

from functools import cache
from http.client import HTTPResponse
from urllib.request import HTTPErrorProcessor, OpenerDirector, Request, build_opener

import SPARQLWrapper

from kvqa_build.network.headers import format_user_agent


class _PassThroughErrorProcessor(HTTPErrorProcessor):
    """Returns every response unread, instead of raising `HTTPError` or following a redirect without the query."""

    def http_response(self, request: Request, response: HTTPResponse) -> HTTPResponse:
        return response

    https_response = http_response


@cache
def _get_opener() -> OpenerDirector:
    return build_opener(_PassThroughErrorProcessor)


def send_query(url: str, query: str, *, contact: str, timeout_seconds: float) -> HTTPResponse:
    """POST `query` to `url`, and return the response with its body unread, whatever its status is."""
    user_agent = format_user_agent(contact, f"SPARQLWrapper/{SPARQLWrapper.__version__}")
    wrapper = SPARQLWrapper.SPARQLWrapper(url, returnFormat=SPARQLWrapper.JSON, agent=user_agent)
    wrapper.setMethod(SPARQLWrapper.POST)
    wrapper.setOnlyConneg(True)
    wrapper.addCustomHttpHeader("Accept", "application/sparql-results+json")
    wrapper.addCustomHttpHeader("Accept-Encoding", "gzip")
    wrapper.setQuery(query)
    # `wrapper.query()` would read the body of an error response without a size limit, and keep only its repr.
    response: HTTPResponse = _get_opener().open(wrapper._createRequest(), timeout=timeout_seconds)
    return response
