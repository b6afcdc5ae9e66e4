"""`python -m mmp` runs the mmp command in this package."""

import signal
import subprocess
import sys

from ._command import BINARY

signal.signal(signal.SIGINT, lambda *_: None)  # the command gets it too, and saves the best model so far
sys.exit(subprocess.call([BINARY, *sys.argv[1:]]))
