"""Jinja2 as every page uses it: what a user wrote stays text."""

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from bench.files import PROJECT


def environment() -> Environment:
    return Environment(
        loader=FileSystemLoader(PROJECT / "report" / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
