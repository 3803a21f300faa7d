"""Options that several commands have."""

from collections.abc import Callable
from typing import Any

import click


def define_mapping_option(*names: str, metavar: str, example: str, help: str) -> Callable[[Any], Any]:
    """Return a repeatable `KEY=VALUE` option whose value is a dict."""

    def parse_pairs(context: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
        mapping = {key: value for key, _, value in (pair.partition("=") for pair in pairs)}
        has_duplicate_key = len(mapping) < len(pairs)
        if has_duplicate_key or not all(key.strip() and value.strip() for key, value in mapping.items()):
            raise click.BadParameter(
                f"expected {metavar} once for each name, such as {example}; got {' '.join(pairs)!r}"
            )
        return mapping

    return click.option(*names, multiple=True, callback=parse_pairs, metavar=metavar, help=f"{help} May be repeated.")


columns_option = define_mapping_option(
    "--column",
    "columns",
    metavar="NAME=YOURS",
    example="title=Titel",
    help="Map a standard column name to the name in your table.",
)
contact_option = click.option("--contact", metavar="TEXT", help="Your e-mail address or URL, which Wikimedia requires.")
refresh_option = click.option(
    "--refresh", is_flag=True, help="Query endpoints again instead of using cached responses."
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="A Dask scheduler whose workers scan dumps, verify images and run OCR."
)
device_option = click.option("--device", default="auto", metavar="NAME", help="The torch device: auto, cpu or cuda.")
size_option = click.option(
    "--size", default="small", metavar="NAME", help="The model size: small (for two cores) or full (for a GPU)."
)
settings_option = define_mapping_option(
    "--set", "settings", metavar="NAME=VALUE", example="steps=500", help="Override a model setting."
)
training_seed_option = click.option("--seed", default=0, metavar="N", help="The random seed of the training.")
