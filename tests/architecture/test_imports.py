import ast
import subprocess
import sys

import pytest

from tests.architecture.layers import LAYERS, PACKAGE_ROOT, PACKAGES, get_importable_packages, list_modules


def list_imported_names(path):
    """Return each imported module or member with its full dotted name, including imports inside functions."""
    names = []
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return names


def test_every_package_has_a_layer():
    assert sorted(package for layer in LAYERS for package in layer) == PACKAGES


@pytest.mark.parametrize("package", PACKAGES)
def test_imports_point_to_lower_layers(package):
    allowed = get_importable_packages(package) | {"__version__"}
    for path in list_modules(package):
        imported = {name.split(".")[1] for name in list_imported_names(path) if name.startswith("kvqa_build.")}
        assert imported <= allowed, path


def test_only_models_imports_torch():
    importers = {
        package
        for package in PACKAGES
        for path in list_modules(package)
        if any(name.split(".")[0] == "torch" for name in list_imported_names(path))
    }
    assert importers == {"models"}


def test_subpackage_init_files_contain_only_a_docstring():
    for path in PACKAGE_ROOT.glob("*/**/__init__.py"):
        module = ast.parse(path.read_text("utf-8"))
        assert ast.get_docstring(module), path
        assert len(module.body) == 1, path


def test_importing_the_api_loads_no_optional_heavy_library():
    script = "import sys, kvqa_build.dataset, kvqa_build.cli.main; print(*sys.modules)"
    loaded = set(subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split())
    assert "duckdb" in loaded
    assert not loaded & {"flask", "onnxruntime", "pandas", "rdflib", "requests", "rich", "torch"}
