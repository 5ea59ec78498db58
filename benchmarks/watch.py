"""python watch.py COMMAND...: run it, and then print its seconds and peak bytes to standard error.

A process's peak memory starts from its parent's, so that parent must be as small as this.
"""

import ctypes
import os
import resource
import sys
import time
from contextlib import suppress

PR_SET_CHILD_SUBREAPER = 36

# Only processes that are waited for are counted, and nobody waits for multiprocessing's fork
# server. Adopting orphans brings in its workers.
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

began = time.perf_counter()
command = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ)
with suppress(ChildProcessError):
    while True:
        child, status = os.wait()
        if child == command:
            seconds, code = time.perf_counter() - began, os.waitstatus_to_exitcode(status)

peak = 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(f"\n{seconds} {peak}", file=sys.stderr)
sys.exit(code)
