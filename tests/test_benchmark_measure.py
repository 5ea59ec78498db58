import sys

import pytest

from benchmarks.measure import run

HUNGRY_WORKER = """
import multiprocessing, sys
with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:
    print(pool.apply(eval, ["len(b'x' * 200_000_000)"]))
"""


@pytest.mark.parametrize("start", ["fork", "forkserver", "spawn"])
def test_peak_memory_counts_a_worker_however_it_was_started(start):
    taken = run(sys.executable, "-c", HUNGRY_WORKER, start)
    assert taken.output == "200000000\n"
    assert 0.2 < taken.gigabytes < 0.3


def test_a_command_that_fails_stops_the_benchmark():
    with pytest.raises(SystemExit, match="the reason"):
        run(sys.executable, "-c", "raise SystemExit('the reason')")
