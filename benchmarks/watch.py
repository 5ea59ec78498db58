"""python watch.py COMMAND...: run it, and then print its seconds and peak bytes to standard error.

A process's peak memory starts from its parent's, so that parent must be as small as this.
"""

import os
import sys
import time

began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\n{time.perf_counter() - began} {1024 * usage.ru_maxrss}", file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
