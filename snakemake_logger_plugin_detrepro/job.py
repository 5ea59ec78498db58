"""What a job's files say about it. They, unlike a pipe, also come from a cluster's nodes."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

lazy from bench.errors import DetreproError
lazy from bench.planning.describe import duration
lazy from bench.spec.layout import Layout
lazy from bench.store.records import Status

_BAR = re.compile(r"\[[\d:]+[<,].*\]$")  # how tqdm ends a line
_DRAWING = re.compile(r"\|.*\|")
_TRACEBACK = "Traceback (most recent call last):"
_EXCEPTION = re.compile(r"[\w.]+(: |$)")


class NewFile:
    """Tells what a job writes from what an earlier attempt has left in the same place."""

    def __init__(self, path: Path, since: float) -> None:
        self.path = path
        modified = self._modified()
        self.left_over = modified if modified and modified < since else None

    def exists(self) -> bool:
        return self._modified() not in (None, self.left_over)

    def _modified(self) -> float | None:
        try:
            return self.path.stat().st_mtime
        except OSError:
            return None


class Job:
    def __init__(self, rule: str, wildcards: Mapping[str, str], log: Path, start: float) -> None:
        self.rule, self.start = rule, start
        names = (f"seed {value}" if key == "seed" else value for key, value in wildcards.items())
        self.title = " ".join([self.rule, *names])
        self.log, self.position = NewFile(log, start), 0
        self.lines: list[str] = []
        self.bar = ""
        self.layout = Layout(log.parts[1])
        if self.rule == "train":
            run = self.layout.run(wildcards["experiment"], int(wildcards["seed"]))
            self.status, self.training = NewFile(run.status, start), NewFile(run.training, start)

    def read_notices(self, *, ended: bool = False) -> list[str]:
        """Read on in the log, and return the new lines that the user must see."""
        text = b""
        if self.log.exists():
            with suppress(OSError), self.log.path.open("rb") as file:  # a retry deletes it
                file.seek(self.position)
                text = file.read()
        whole = len(text) if ended else max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
        self.position += whole
        notices = []
        for line in filter(str.strip, text[:whole].decode(errors="replace").splitlines()):
            self.bar = line.strip() if _BAR.search(line.strip()) else ""
            if not self.bar:
                self.lines.append(line)
                notices += [line] if self._is_notice(line) else []
        if _BAR.search(rest := text[whole:].decode(errors="replace").strip()):
            self.bar = rest
        return notices

    def progress(self, now: float) -> str:
        state = self._training_state() if self.rule == "train" else ""
        state = state or _DRAWING.sub("", self.bar)
        return f"{self._heading(now)}: {state}" if state else self._heading(now)

    def result(self, now: float) -> str:
        """A command reports each result as `file: result`."""
        folders = (f"{self.layout.folder}/", "downloads/")
        results = [line for line in self.lines if line.startswith(folders)]
        if not results:
            return self._heading(now)
        if self.rule in ("count", "time") and len(results) > 1:
            return f"{self._heading(now)}: {len(results)} models, listed in {self.log.path}"
        return f"{self._heading(now)}: {results[-1].partition(': ')[2] or results[-1]}"

    def cause(self) -> str:
        """Why it failed; empty if it was killed before it could say."""
        errors = [line for line in self.lines if line.startswith("error: ")]
        if errors:
            return errors[-1].removeprefix("error: ")
        if _TRACEBACK not in self.lines:
            return ""
        last = self.lines[len(self.lines) - self.lines[::-1].index(_TRACEBACK) :]
        return next(filter(_EXCEPTION.match, last), "")

    def _is_notice(self, line: str) -> bool:
        if self.rule == "download":  # terms of use, mirrors that failed, and checks of the labels
            routine = line.endswith(": verified") or line.startswith("error: ")
            return not routine and _TRACEBACK not in self.lines
        return line.startswith(("warning: ", f"{self.layout.replaced('')}/"))

    def _heading(self, now: float) -> str:
        return f"{self.title} ({timedelta(seconds=round(now - self.start))})"

    def _training_state(self) -> str:
        if self.training.exists():
            return "detecting"
        with suppress(DetreproError):  # the job may remove it at any moment
            if self.status.exists():
                status = Status.read(self.status.path)
                step = f"step {status.step:,}/{status.total_steps:,}"
                return f"{step}, loss {status.loss:.3f}, {duration(status.seconds_left)} left"
        return ""
