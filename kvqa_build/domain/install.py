"""Copy a domain into a dataset directory, so that the dataset can be edited, moved and rebuilt on its own."""

from pathlib import Path

from kvqa_build.domain.builtin import BUILTIN_DOMAINS, DOMAIN_FILE, TEMPLATES_FILE, find_templates_path
from kvqa_build.domain.loader import load_domain
from kvqa_build.errors import InputError, KvqaError, MissingInputError, format_suggestion
from kvqa_build.storage.directory import DatasetDirectory, to_absolute_path
from kvqa_build.validation import validate_path


def install_domain(directory: DatasetDirectory, domain: str | Path) -> list[Path]:
    """Stage copies of a definition and its templates, and return their final paths. Never overwrite an edited copy.

    `domain` is the name of a built-in domain or the path of a definition.
    """
    definition_path = _find_definition_path(domain)
    source_paths = {
        DOMAIN_FILE: definition_path,
        TEMPLATES_FILE: find_templates_path(definition_path, load_domain(definition_path).name),
    }
    for file_name, source_path in source_paths.items():
        target_path = directory.root / file_name
        if target_path.exists() and target_path.read_bytes() != source_path.read_bytes():
            raise InputError(target_path, f"already exists and differs from {source_path.name}; move or delete it")
        directory.get_staging_path(file_name).write_bytes(source_path.read_bytes())
    return [directory.root / file_name for file_name in source_paths]


def resolve_domain(directory: DatasetDirectory, domain: str | Path | None) -> str:
    """Return the manifest path of the definition to use.

    A file is used at its own path. A built-in domain is installed first, unless `directory` already has a definition.
    """
    installed_path = directory.root / DOMAIN_FILE
    is_domain_name = isinstance(domain, str) and not Path(domain).suffix
    if domain is None:
        if not installed_path.exists():
            raise KvqaError(f"--domain is required; pass {', '.join(BUILTIN_DOMAINS)} or the path of a YAML file")
    elif is_domain_name and installed_path.exists():
        if (installed_name := load_domain(installed_path).name) != domain:
            raise InputError(
                installed_path,
                f"defines the domain {installed_name!r}, not {domain!r}; use a separate directory for each domain",
            )
    elif domain in BUILTIN_DOMAINS:
        install_domain(directory, domain)
    else:
        return directory.to_manifest_path(_find_definition_path(domain))
    return DOMAIN_FILE


def _find_definition_path(domain: str | Path) -> Path:
    builtin_path = BUILTIN_DOMAINS.get(domain) if isinstance(domain, str) else None
    path = builtin_path or to_absolute_path(validate_path("domain", domain))
    if not path.is_file():
        suggestion = format_suggestion(path.stem, BUILTIN_DOMAINS)
        raise MissingInputError(path, f"no such file or built-in domain; {suggestion}")
    return path
