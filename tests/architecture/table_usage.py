"""Find which DuckDB tables a module creates, reads and drops, by scanning its source."""

import ast
import re
from dataclasses import dataclass, field

_CREATING_METHODS = {
    "create_empty_table",
    "create_parquet_view",
    "create_table_as",
    "create_view",
    "load_pairs",
    "load_records",
}
_OUTPUT_PARAMETERS = {"output_table", "output_view"}
_TABLE_NAME = r"([a-z_]\w*)\b(?![.({])"
_CREATE_STATEMENT = re.compile(
    rf"\b(?:CREATE (?:OR REPLACE )?(?:TABLE|VIEW)(?: IF NOT EXISTS)?|RENAME TO)\s+{_TABLE_NAME}"
)
_DROP_STATEMENT = re.compile(rf"\bDROP (?:TABLE|VIEW)\s+(?:IF EXISTS\s+)?{_TABLE_NAME}")
_TABLE_REFERENCE = re.compile(rf"(?<!IS DISTINCT )(?<!NOT DISTINCT )\b(?:FROM|JOIN|INTO|UPDATE)\s+{_TABLE_NAME}")
_COMMON_TABLE_EXPRESSION = re.compile(r"\b(\w+)(?:\([\w, ]+\))? AS (?:MATERIALIZED )?\(")


@dataclass
class TableUsage:
    created_by_name: set = field(default_factory=set)  # the name is a string literal
    created_by_declaration: set = field(default_factory=set)  # the name comes from a `SharedTable` constant
    read: set = field(default_factory=set)
    dropped: set = field(default_factory=set)


def scan_table_usage(source, declared_names):
    """`declared_names` maps the name of each `SharedTable` constant to the name of its table."""
    module = ast.parse(source)
    usage = TableUsage()

    def get_table_name(node):
        if isinstance(node, ast.Constant):
            return node.value
        return declared_names.get(getattr(node, "id", None) or getattr(node, "attr", None))

    def add_created_table(node):
        if name := get_table_name(node):
            (usage.created_by_name if isinstance(node, ast.Constant) else usage.created_by_declaration).add(name)

    for call in (node for node in ast.walk(module) if isinstance(node, ast.Call)):
        method = getattr(call.func, "attr", None)
        if method in _CREATING_METHODS and call.args:
            # Replacing a table with a query on itself modifies that table, and does not make this module its creator.
            if get_table_name(call.args[0]) not in _find_referenced_tables(" ".join(_list_strings(call))):
                add_created_table(call.args[0])
        elif method == "drop_tables":
            usage.dropped.update(filter(None, map(get_table_name, call.args)))
        for keyword in call.keywords:
            if keyword.arg in _OUTPUT_PARAMETERS:
                add_created_table(keyword.value)
            elif (keyword.arg or "").endswith("_table") and re.fullmatch(r"\w+", get_table_name(keyword.value) or ""):
                usage.read.add(get_table_name(keyword.value))
    sql = "\0".join(_list_strings(module))
    usage.created_by_name.update(_CREATE_STATEMENT.findall(sql))
    usage.dropped.update(_DROP_STATEMENT.findall(sql))
    usage.read |= _find_referenced_tables(sql)
    return usage


def _find_referenced_tables(sql):
    return set(_TABLE_REFERENCE.findall(sql)) - set(_COMMON_TABLE_EXPRESSION.findall(sql))


def _list_strings(node):
    """Return the string literals under `node`, without docstrings. `{}` replaces each field of an f-string."""
    if isinstance(node, ast.JoinedStr):
        return ["".join(part.value if isinstance(part, ast.Constant) else "{}" for part in node.values)]
    if isinstance(node, ast.Constant):
        return [node.value] if isinstance(node.value, str) else []
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return []
    return [text for child in ast.iter_child_nodes(node) for text in _list_strings(child)]
