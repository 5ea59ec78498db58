"""The package behind the `detrepro` command."""
