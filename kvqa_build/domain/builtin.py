"""Locate the built-in domain files, and the templates that belong to a definition."""

from importlib.resources import files
from pathlib import Path

from kvqa_build.errors import MissingInputError

# The names of the copies in a dataset directory.
DOMAIN_FILE = "domain.yaml"
TEMPLATES_FILE = "templates.yaml"

_DEFINITIONS_DIRECTORY = Path(str(files("kvqa_build.builtin.kb")))
_TEMPLATES_DIRECTORY = Path(str(files("kvqa_build.builtin.question_templates")))
ANNOTATION_DIRECTORY = Path(str(files("kvqa_build.builtin.annotation")))  # guidelines and forms for annotators

# The path of each built-in definition, by domain name.
BUILTIN_DOMAINS = {path.stem: path for path in sorted(_DEFINITIONS_DIRECTORY.glob("*.yaml"))}


def get_sample_path(domain_name: str) -> Path:
    """Return the path of the sample catalogue that the demo uses."""
    return _DEFINITIONS_DIRECTORY / "sample" / f"{domain_name}.csv"


def find_templates_path(definition_path: Path, domain_name: str) -> Path:
    """Return the first templates file that exists: beside the definition, in `../question_templates/`, or built in."""
    sibling_path = definition_path.with_name(TEMPLATES_FILE)
    candidate_paths = [sibling_path]
    # A dataset directory's own templates have no fallback, because the user may have edited them.
    if definition_path.name != DOMAIN_FILE:
        candidate_paths.append(definition_path.parent.parent / "question_templates" / definition_path.name)
        candidate_paths.append(_TEMPLATES_DIRECTORY / f"{domain_name}.yaml")
    for path in candidate_paths:
        if path.is_file():
            return path
    raise MissingInputError(sibling_path, "no such file; create it, or pass another templates file with --templates")
