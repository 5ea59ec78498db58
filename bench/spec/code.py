"""A digest of what the code does, blind to comments, layout and the version of Python."""

import ast
from functools import cache
from pathlib import Path

from bench.files import value_digest

_PACKAGE = Path(__file__).parents[1]


@cache
def code_digest(*subpackages: str) -> str:
    files = sorted(file for name in subpackages for file in (_PACKAGE / name).rglob("*.py"))
    return value_digest([_logic(ast.parse(file.read_bytes())) for file in files])


def training_code_digest() -> str:
    return code_digest("models", "training")


def _logic(node: object) -> object:
    if isinstance(node, list):
        return [_logic(item) for item in node if not _is_docstring(item)]
    if isinstance(node, ast.AST):
        # Newer Pythons add fields, which stay empty for syntax that older ones know.
        filled = {key: value for key, value in ast.iter_fields(node) if value not in (None, [])}
        return [type(node).__name__, {key: _logic(value) for key, value in filled.items()}]
    return repr(node)


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
