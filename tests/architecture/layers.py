"""The order of the packages under `kvqa_build`, as docs/architecture.md shows it."""

from tests.support.files import REPOSITORY

PACKAGE_ROOT = REPOSITORY / "kvqa_build"

# A package may import those in later layers, but not the others in its own layer.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"dataset"},
    {"web"},
    {"pipeline"},
    {"baseline"},
    {"crawl", "images", "read", "split", "questions", "importers"}
    | {"audit", "export", "scoring", "paraphrase", "review"},
    {"models"},
    {"linking"},
    {"ocr"},
    {"annotations"},
    {"knowledge"},
    {"domain"},
    {"metrics"},
    {"algorithms"},
    {"engine"},
    {"storage"},
    {"network"},
    {"inputs"},
    {"validation"},
    {"errors", "progress", "builtin"},
]


def get_package(path):
    return path.relative_to(PACKAGE_ROOT).parts[0].removesuffix(".py")


def get_importable_packages(package):
    (layer_index,) = (index for index, layer in enumerate(LAYERS) if package in layer)
    return {package}.union(*LAYERS[layer_index + 1 :])


def list_modules(package):
    return [path for path in sorted(PACKAGE_ROOT.rglob("*.py")) if get_package(path) == package]


PACKAGES = sorted({get_package(path) for path in PACKAGE_ROOT.rglob("*.py")} - {"__init__"})
