"""How long the workflow and its checks keep one waiting. These have a limit, and no peer."""

from collections.abc import Iterator

from bench.files import PROJECT
from benchmarks.measure import DETREPRO, Setting, limit_line, require, run


def demo(setting: Setting) -> Iterator[str]:
    whole = run(*DETREPRO, "run", folder=setting.scratch)
    yield limit_line("The demo", [whole], 240)
    records = {path: path.stat().st_mtime_ns for path in setting.scratch.rglob("scores.json")}
    again = [run(*DETREPRO, "run", folder=setting.scratch) for _ in range(setting.turns)]
    require(all(path.stat().st_mtime_ns == then for path, then in records.items()), "it ran again")
    yield limit_line("A run with nothing to do", again, 2)


def ci(setting: Setting) -> Iterator[str]:
    run("git", "clone", PROJECT, clone := setting.scratch / "clone")
    data = [f"DETREPRO_TEST_DATA={setting.data}"] if setting.data else []
    yield limit_line("`.ci/run`", [run("env", "-u", "PYTHONPATH", *data, clone / ".ci/run")], 600)
