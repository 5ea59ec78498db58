"""Python's garbage collector, which can take a third of a short command's time."""

import atexit
import gc
import sys

_USUAL = gc.get_threshold()


def spare_the_collector() -> None:
    """Importing and parsing make millions of objects that all live on, so a search finds none."""
    gc.set_threshold(200_000)
    atexit.register(_skip_the_last_search)


def _skip_the_last_search() -> None:
    if "triton" not in sys.modules:  # whose bindings would list what was not collected as leaks
        gc.freeze()


def resume_the_collector() -> None:
    """Before work with tensors, of which a cycle could hold large ones."""
    gc.set_threshold(*_USUAL)
