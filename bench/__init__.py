"""The package behind the `detrepro` command."""

__version__ = "0.1.0"
