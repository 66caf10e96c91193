"""Reading settings from YAML."""

import io
import re
from pathlib import Path
from typing import Any

import yaml

from sevir_tf.errors import UserError

MAX_BYTES = 100_000
MAX_DEPTH = 8
_TABS_THAT_DO_NOT_INDENT = re.compile(rb"(?m)\S.*|^[ \t]+\r?$")
"""YAML allows a tab wherever it allows a space but in indentation, and PyYAML refuses them all."""
_NULLS = {"", "~", "null", "Null", "NULL"}


class _TextLoader(yaml.BaseLoader):
    """Leaves values as text for their settings to convert: YAML itself takes 2e-4 for text, and 010 for 8."""

    def construct_scalar(self, node: Any) -> Any:
        return None if not node.style and node.value in _NULLS else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.YAMLError(f"{key.value} is given twice, again on line {key.start_mark.line + 1}")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    """Return the file's settings by name. Values are text, None, or lists and mappings of those."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UserError(f"{path} is larger than {MAX_BYTES:,} bytes, the limit for settings. Check the path.")
        content = _TABS_THAT_DO_NOT_INDENT.sub(lambda found: found[0].replace(b"\t", b" "), content)
        _check_structure(content)
        values = yaml.load(io.BytesIO(content), _TextLoader)
    except OSError as error:
        raise UserError(f"Cannot read settings from {path}: {error.strerror}. Check the path.") from None
    except yaml.YAMLError as error:
        problem = " ".join(str(error).replace('in "<file>", ', "at ").split())
        raise UserError(f"Cannot read settings from {path}: {problem}. Correct the file.") from None
    if not isinstance(values, dict | None):
        raise UserError(f"{path} does not hold settings. Write one on each line, such as `lr: 0.001`.")
    return {str(name): value for name, value in (values or {}).items()}


def _check_structure(content: bytes) -> None:
    """Refuse what makes a small file expensive to build: deep nesting, and aliases of lists or mappings."""
    depth, collections = 0, set()
    for event in yaml.parse(io.BytesIO(content), yaml.BaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
            collections.add(event.anchor)
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.AliasEvent) and event.anchor in collections:
            raise yaml.YAMLError(f"the alias *{event.anchor} stands for a list or mapping, which must be written out")
        if depth > MAX_DEPTH:
            raise yaml.YAMLError(f"it is nested more than {MAX_DEPTH} levels deep")
