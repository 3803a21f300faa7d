"""A strict YAML parser that converts a file to typed structs and reports all its errors together."""

from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

import msgspec
import yaml

from kvqa_build.errors import InputError, KvqaError, format_suggestion
from kvqa_build.inputs.streams import read_text

T = TypeVar("T")
KeyPath = tuple[str | int, ...]  # the mapping keys and list indices that lead from the root to a value

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_MAX_FILE_CHARACTERS = 2_000_000
_MAX_EXCERPT_CHARACTERS = 200
_REPLACEMENT_CHARACTER = "\ufffd"  # `read_text` substitutes it for invalid UTF-8.
_INVALID: Any = object()  # the result of a conversion that failed


class YamlParser:
    """Parses one file. An invalid value is recorded and omitted, so that the caller can still validate the rest.

    A scalar stays a string unless its field is a number or a boolean, so `No` and `1984` can be names.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._line_numbers: dict[KeyPath, int] = {(): 1}
        self._errors: list[tuple[int, str]] = []  # (line number, formatted error)
        self._invalid_key_paths: set[KeyPath] = set()

    def parse_file(self, target_type: type[T]) -> T:
        """Return the content as `target_type`. Call `raise_errors` afterwards, because it may be incomplete."""
        result: T = self._convert_node(self._read_root_node(), target_type, ())
        if result is _INVALID:
            self.raise_errors()
        return result

    def add_error(self, key_path: KeyPath, message: str) -> None:
        """Record an error at the line of `key_path`, or of its nearest ancestor that is in the file."""
        if key_path in self._invalid_key_paths:  # This error would only be a consequence of an earlier one.
            return
        prefixes = (key_path[:length] for length in range(len(key_path), -1, -1))
        line_number = next(self._line_numbers[prefix] for prefix in prefixes if prefix in self._line_numbers)
        dotted_key = ".".join(part for part in key_path if isinstance(part, str))
        location = f"line {line_number}, {dotted_key}" if dotted_key else f"line {line_number}"
        self._errors.append((line_number, f"  {location}: {message}"))

    def raise_errors(self) -> None:
        """Raise one `KvqaError` that lists the recorded errors by line, if there are any."""
        if not self._errors:
            return
        heading = f"{self._path}: {len(self._errors)} {'error' if len(self._errors) == 1 else 'errors'}"
        lines = [text for _, text in sorted(self._errors, key=lambda error: error[0])]
        raise KvqaError("\n".join([heading, *lines]))

    def _read_root_node(self) -> yaml.Node:
        text = read_text(self._path)
        if len(text) > _MAX_FILE_CHARACTERS:
            raise InputError(
                self._path, f"has more than {_MAX_FILE_CHARACTERS:,} characters, the limit for a domain's YAML files"
            )
        if _REPLACEMENT_CHARACTER in text:
            line_number = text.count("\n", 0, text.index(_REPLACEMENT_CHARACTER)) + 1
            raise InputError(self._path, "is not UTF-8 text; save it as UTF-8", f"line {line_number}")
        try:
            root: yaml.Node | None = yaml.compose(text, _LOADER)
        except yaml.MarkedYAMLError as error:
            line_index = error.problem_mark.line if error.problem_mark else 0
            excerpt = "".join(text.splitlines()[line_index : line_index + 1])[:_MAX_EXCERPT_CHARACTERS]
            advice = "indent with spaces, and put quotation marks around text that contains {, [ or :"
            cause = f"is not valid YAML: {error.problem}, in {excerpt!r}; {advice}"
            raise InputError(self._path, cause, f"line {line_index + 1}") from None
        except yaml.YAMLError as error:
            raise InputError(self._path, f"is not valid YAML: {str(error).splitlines()[0]}") from None
        if root is None:
            raise InputError(self._path, "the file is empty")
        return root

    def _convert_node(self, node: yaml.Node, target_type: Any, key_path: KeyPath) -> Any:
        if type(None) in get_args(target_type):  # `X | None`
            target_type = get_args(target_type)[0]
        if get_origin(target_type) is tuple:
            return self._convert_sequence(node, get_args(target_type)[0], key_path)
        is_struct = isinstance(target_type, type) and issubclass(target_type, msgspec.Struct)
        if not (is_struct or get_origin(target_type) is dict):
            return self._convert_scalar(node, target_type, key_path)
        if not isinstance(node, yaml.MappingNode):
            return self._reject_value(key_path, "expected a mapping of `key: value` entries")
        entries = self._collect_entries(node, key_path)
        if is_struct:
            return self._convert_struct(entries, target_type, key_path)
        return self._convert_dict(entries, target_type, key_path)

    def _convert_scalar(self, node: yaml.Node, target_type: Any, key_path: KeyPath) -> Any:
        if not isinstance(node, yaml.ScalarNode):
            advice = "if this is text that contains [, { or :, put quotation marks around it"
            return self._reject_value(key_path, f"expected a single value, not a list or mapping; {advice}")
        if not node.value.strip():
            return self._reject_value(key_path, "the value is empty")
        try:
            return msgspec.convert(node.value, target_type, strict=False)
        except msgspec.ValidationError:
            return self._reject_value(key_path, _format_scalar_error(node.value, target_type))

    def _convert_sequence(self, node: yaml.Node, item_type: Any, key_path: KeyPath) -> tuple[Any, ...]:
        """Convert a YAML list. Any other node counts as a list of one item."""
        items: list[Any] = []
        for item_node in node.value if isinstance(node, yaml.SequenceNode) else [node]:
            item_path = (*key_path, len(items))
            self._line_numbers[item_path] = item_node.start_mark.line + 1
            if (item := self._convert_node(item_node, item_type, item_path)) is _INVALID:
                self._invalid_key_paths.discard(item_path)  # The next item gets the same index.
            else:
                items.append(item)
        return tuple(items)

    def _collect_entries(self, node: yaml.MappingNode, key_path: KeyPath) -> dict[str, yaml.Node]:
        entries: dict[str, yaml.Node] = {}
        for key_node, value_node in node.value:
            key = key_node.value if isinstance(key_node, yaml.ScalarNode) else "?"
            self._line_numbers[*key_path, key] = key_node.start_mark.line + 1
            if key in entries:
                self.add_error((*key_path, key), "duplicate key; remove one of the entries")
            entries[key] = value_node
        return entries

    def _convert_dict(self, entries: dict[str, yaml.Node], dict_type: Any, key_path: KeyPath) -> dict[str, Any]:
        key_type, value_type = get_args(dict_type)
        result = {}
        for key, node in entries.items():
            converted_key = self._convert_scalar(yaml.ScalarNode("", key), key_type, (*key_path, key))
            value = self._convert_node(node, value_type, (*key_path, key))
            if converted_key is not _INVALID and value is not _INVALID:
                result[key] = value
        return result

    def _convert_struct(self, entries: dict[str, yaml.Node], struct_type: Any, key_path: KeyPath) -> Any:
        """Create a struct. A required field that is missing or invalid gets an empty tuple, dict or string."""
        fields = {field.name: field for field in msgspec.structs.fields(struct_type)}
        values = {}
        for key, node in entries.items():
            if key not in fields:
                self.add_error((*key_path, key), f"unknown key; {format_suggestion(key, fields)}")
                self._invalid_key_paths.add(key_path)
            elif (value := self._convert_node(node, fields[key].type, (*key_path, key))) is not _INVALID:
                values[key] = value
        for key, field in fields.items():
            if field.required and key not in values:
                self._reject_value((*key_path, key), "this required key is missing")
                values[key] = {tuple: (), dict: {}}.get(get_origin(field.type), "")
        return struct_type(**values)

    def _reject_value(self, key_path: KeyPath, message: str) -> Any:
        """Record an error, suppress later errors for the value and its parent, and return `_INVALID`."""
        self.add_error(key_path, message)
        self._invalid_key_paths.update((key_path, key_path[:-1]))
        return _INVALID


def _format_scalar_error(value: str, target_type: Any) -> str:
    """`target_type` is a `Literal`, an `Annotated` type whose `Meta` has a description, or `bool`."""
    type_arguments = get_args(target_type)
    if type_arguments and isinstance(type_arguments[0], str):
        return f"unknown value {value!r}; {format_suggestion(value, type_arguments)}"
    expected = type_arguments[1].description if type_arguments else "true or false"
    return f"expected {expected}, got {value!r}"
