"""Times a topic's baselines on request; see main.go.

A baseline is a function that takes the request's arguments, does all its set-up, and
returns the call to be timed.
"""

import ctypes
import ctypes.util
import json
import math
import os
import sys
import time
from collections.abc import Callable

Work = Callable[[], object]

THREADS = int(os.environ.get("OMP_NUM_THREADS", "1"))
SHORTEST_SAMPLE = 200e-6


def load_sleef() -> None:
    """conda-forge's PyTorch leaves these symbols for compiled kernels to find.

    It tries vector code in a process of its own, and does without if that fails.
    """
    if path := ctypes.util.find_library("sleef"):
        ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
        os.environ["LD_PRELOAD"] = path


def best_time(work: Work, seconds: float) -> float:
    best, calls, end = math.inf, 1, time.perf_counter() + seconds
    while best == math.inf or time.perf_counter() < end:
        start = time.perf_counter()
        for _ in range(calls):
            work()
        took = time.perf_counter() - start
        if took < SHORTEST_SAMPLE:
            calls *= 2
        else:
            best = min(best, took / calls)
    return best


def settle() -> None:
    """Waits for thread pools to stop spinning, which would slow the next rival."""
    for _ in range(100):
        used = time.process_time()
        time.sleep(0.005)
        if time.process_time() - used < 0.001:
            return


def serve(*baselines: Callable[..., Work]) -> None:
    """Answers each line of standard input with a time in seconds."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a library prints stays out of the answers
    by_name = {baseline.__name__: baseline for baseline in baselines}
    ready: dict[str, Work] = {}
    for line in sys.stdin:
        request = json.loads(line)
        key = repr((request["function"], request["args"]))
        if key not in ready:
            ready[key] = by_name[request["function"]](*request["args"])
            ready[key]()
        best = best_time(ready[key], request["seconds"])
        settle()
        print(best, file=answers, flush=True)
