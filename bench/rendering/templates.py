"""Jinja2 as every page uses it: what a user wrote stays text."""

import base64
import hashlib

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from bench.files import PROJECT, read_text
from bench.rendering import figures, words

_FOLDER = PROJECT / "report" / "templates"


def environment() -> Environment:
    made = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters["base64"] = _base64
    # The page's policy lets this one script run, by its digest, and nothing else.
    script = read_text(_FOLDER / "page.js")
    digest = _base64(hashlib.sha256(script.encode()).digest())
    made.globals.update(
        words=words, colours=figures.COLOURS, script=Markup(script), script_digest=digest
    )
    return made


def _base64(content: str | bytes) -> str:
    return base64.b64encode(content.encode() if isinstance(content, str) else content).decode()
