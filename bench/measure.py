"""Runs a program, and writes its seconds, peak KiB and exit status to a file.

A child inherits its parent's peak memory, so the parent must be a process as small as this one.

usage: measure.py FILE PROGRAM [ARGUMENT]...
"""

import os
import sys
import time

start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
seconds = time.perf_counter() - start
with open(sys.argv[1], "w") as file:
    print(seconds, usage.ru_maxrss, os.waitstatus_to_exitcode(status), file=file)
