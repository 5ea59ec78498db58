"""The one exception that users are meant to see, and the one way to warn them."""

import sys


class DetreproError(Exception):
    """A fault that the user can mend. The message names the file and the cause."""


def print_warning(text: str) -> None:
    print(f"warning: {text}", file=sys.stderr)
