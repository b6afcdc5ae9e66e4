"""The client of `mmp worker`, a long-lived process that predicts. cmd/mmp/worker.go describes the protocol."""

import atexit
import contextlib
import json
import os
import subprocess
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import IO

import numpy as np
from numpy.typing import NDArray

from ._command import PACKAGE_DIRECTORY, build_error, emit_warning, start_process

LENGTH_BYTES = 8

# A call takes a worker from this list for its duration, so there are as many as there were concurrent calls.
# list.pop and list.append are atomic.
idle_workers: list[subprocess.Popen[bytes]] = []


def request_results(request: Mapping[str, object], model_file: bytes, parts: Iterable[bytes]) -> NDArray[np.float64]:
    """Return the flat results of a request on a table in parts. Each is encoded while the last is predicted."""
    worker = acquire_worker()
    assert worker.stdin and worker.stdout and worker.stderr
    try:
        try:
            for frame in chain([json.dumps(request).encode(), model_file], parts, [b""]):
                worker.stdin.write(len(frame).to_bytes(LENGTH_BYTES, "little"))
                worker.stdin.write(frame)
            worker.stdin.flush()
        except OSError:  # the worker has failed and exited, and its message says why
            with contextlib.suppress(OSError):
                worker.stdin.close()
        messages, results = read_frame(worker.stdout), read_frame(worker.stdout)
        if messages is None or results is None:
            raise build_error(worker.stderr.read(), worker.wait())
    except BaseException:
        stop_worker(worker)  # it may be in the middle of a request
        raise
    idle_workers.append(worker)
    if messages:
        emit_warning(messages.decode().rstrip())
    return np.frombuffer(results, "<f8").astype(np.float64)


def read_frame(stream: IO[bytes]) -> bytes | None:
    """Return the next frame, or None if the stream ends first."""
    header = stream.read(LENGTH_BYTES)
    length = int.from_bytes(header, "little")
    frame = stream.read(length)
    return frame if len(header) + len(frame) == LENGTH_BYTES + length else None


def acquire_worker() -> subprocess.Popen[bytes]:
    with contextlib.suppress(IndexError):
        while (worker := idle_workers.pop()).poll() is not None:
            stop_worker(worker)
        return worker
    return start_process(["worker"], PACKAGE_DIRECTORY)


def stop_worker(worker: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError), worker:  # closes the pipes, of which one may be broken
        worker.kill()


@atexit.register
def stop_idle_workers() -> None:
    while idle_workers:
        stop_worker(idle_workers.pop())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=idle_workers.clear)  # the parent still uses those pipes
