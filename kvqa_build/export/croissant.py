"""Write the metadata of a release in Croissant 1.1, with the fields of its Responsible AI extension."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml

from kvqa_build.export.card import CardContext
from kvqa_build.export.hub_config import IMAGE_TYPE, HubConfig
from kvqa_build.storage.schemas import BOOLEAN, TEXT, TEXT_LIST

CROISSANT_FILE = "croissant.json"

_PARQUET_MEDIA_TYPE = "application/x-parquet"
_DATA_TYPES = {
    TEXT: "sc:Text",
    TEXT_LIST: "sc:Text",
    BOOLEAN: "sc:Boolean",
    "INTEGER": "sc:Integer",
    IMAGE_TYPE: "sc:ImageObject",
}
_CROISSANT_TERMS = """arrayShape citeAs column containedIn equivalentProperty extract field fileProperty fileObject
    fileSet format includes isArray isLiveDataset jsonPath key md5 parentField path recordSet references regex repeated
    replace samplingRate separator source subField transform"""
_JSON_LD_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "name": {"@container": "@language"},
    "description": {"@container": "@language"},
    "data": {"@id": "cr:data", "@type": "@json"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: f"cr:{term}" for term in _CROISSANT_TERMS.split()},
}


@dataclass(frozen=True)
class _RecordSet:
    """One split of the questions, or one of the other tables."""

    name: str
    config: HubConfig
    files: list[str]

    @property
    def file_set_id(self) -> str | None:
        """Only a record set with several files has a file set."""
        return f"{self.name}-files" if len(self.files) > 1 else None


def write_croissant(context: CardContext, configs: Sequence[HubConfig], output_directory: Path) -> None:
    """The first of `configs` must be the questions."""
    record_sets = [
        _RecordSet(split if config is configs[0] else config.name, config, files)
        for config in configs
        for split, files in config.files_by_split.items()
    ]
    document = {
        "@context": _JSON_LD_CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": ["http://mlcommons.org/croissant/1.1", "http://mlcommons.org/croissant/RAI/1.0"],
        "name": context.release.name,
        "version": "1.0.0",
        "datePublished": datetime.now(UTC).date().isoformat(),
        "license": "Private use only" if context.is_private else context.licences,
        **yaml.safe_load(context.render_template("croissant.yaml")),
        "distribution": [node for record_set in record_sets for node in _describe_files(record_set, output_directory)],
        "recordSet": [_describe_record_set(record_set) for record_set in record_sets],
    }
    (output_directory / CROISSANT_FILE).write_bytes(json.dumps(document, indent=2).encode() + b"\n")


def _describe_files(record_set: _RecordSet, output_directory: Path) -> Iterator[dict[str, str]]:
    for path in record_set.files:
        with (output_directory / path).open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        yield {
            "@type": "cr:FileObject",
            "@id": path,
            "contentUrl": path,
            "encodingFormat": _PARQUET_MEDIA_TYPE,
            "sha256": sha256,
        }
    if record_set.file_set_id:
        shard_prefix = record_set.files[0].rpartition("-")[0]
        yield {
            "@type": "cr:FileSet",
            "@id": record_set.file_set_id,
            "includes": f"{shard_prefix}-*.parquet",
            "encodingFormat": _PARQUET_MEDIA_TYPE,
        }


def _describe_record_set(record_set: _RecordSet) -> dict[str, Any]:
    columns = record_set.config.columns
    return {
        "@type": "cr:RecordSet",
        "@id": record_set.name,
        "name": record_set.name,
        "description": f"{record_set.config.description}.",
        "field": [_describe_field(record_set, name, column_type) for name, column_type in columns.items()],
    }


def _describe_field(record_set: _RecordSet, column: str, column_type: str) -> dict[str, Any]:
    if record_set.file_set_id:
        source = {"fileSet": {"@id": record_set.file_set_id}}
    else:
        source = {"fileObject": {"@id": record_set.files[0]}}
    source["extract"] = {"column": column}
    if column_type == IMAGE_TYPE:
        source["transform"] = {"jsonPath": "bytes"}
    field: dict[str, Any] = {
        "@type": "cr:Field",
        "@id": f"{record_set.name}/{column}",
        "name": column,
        "dataType": _DATA_TYPES[column_type],
        "source": source,
    }
    if column_type == TEXT_LIST:
        field |= {"isArray": True, "arrayShape": "-1"}
    return field
