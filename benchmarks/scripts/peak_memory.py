"""Run a program and print its peak resident bytes.

Linux counts a parent's memory in its child's peak, so the parent must be as small as this one.
"""

import resource
import subprocess
import sys

status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
sys.exit(status)
