"""The one exception that users are meant to see."""


class DetreproError(Exception):
    """A fault that the user can mend. The message names the file and the cause."""
