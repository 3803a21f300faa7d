"""The network options of one command."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NetworkOptions:
    """These are not recorded in the manifest, so a shared dataset directory does not reveal the contact."""

    contact: str | None = None  # an e-mail address or URL for the User-Agent header
    refresh: bool = False  # query SPARQL endpoints again instead of using their cached responses
    retry: bool = False  # request image URLs again whose cached result is a permanent failure
