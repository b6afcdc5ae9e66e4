"""The lifetimes of the processes that predict and train."""

import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from mmp import _worker


def test_threads_get_their_own_results(classifier, loans):
    X = loans[0]
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(classifier.predict_proba, [X[first : first + 10] for first in range(0, len(X), 10)]))
    np.testing.assert_array_equal(np.concatenate(parts), classifier.predict_proba(X))
    assert len(_worker.idle_workers) <= 4


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")
def test_forked_processes_do_not_share_a_worker(classifier, loans):
    X = loans[0]
    expected = classifier.predict_proba(X)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        parts = pool.map(classifier.predict_proba, [X[first : first + 10] for first in range(0, len(X), 10)], 1)
    np.testing.assert_array_equal(np.concatenate(parts), expected)
    np.testing.assert_array_equal(classifier.predict_proba(X), expected)


def test_worker_survives_an_interrupt_and_is_replaced_if_killed(classifier, loans):
    expected = list(classifier.predict(loans[0]))
    worker = _worker.idle_workers[-1]
    worker.send_signal(signal.SIGINT)
    assert list(classifier.predict(loans[0])) == expected and _worker.idle_workers[-1] is worker
    worker.kill()
    worker.wait()
    assert list(classifier.predict(loans[0])) == expected


def test_interrupted_request_does_not_corrupt_the_next(classifier, loans):
    def interrupt():
        raise KeyboardInterrupt
        yield

    expected = list(classifier.predict(loans[0]))
    with pytest.raises(KeyboardInterrupt):
        _worker.request_results({"result": "prediction"}, classifier._model_file, interrupt())
    assert list(classifier.predict(loans[0])) == expected


def test_training_ends_with_a_killed_interpreter(tmp_path):
    script = "import mmp, numpy; X = numpy.random.default_rng(0).random((500, 3)); mmp.MMPRegressor(epochs=10**7).fit(X, X.sum(axis=1))"
    with subprocess.Popen([sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(tmp_path)}) as python:
        try:
            wait_until(lambda: list(tmp_path.glob("mmp-*/y")) and psutil.Process(python.pid).children())
            (command,) = psutil.Process(python.pid).children()
        finally:
            python.kill()
    with contextlib.suppress(psutil.NoSuchProcess):
        try:
            wait_until(lambda: command.status() == psutil.STATUS_ZOMBIE)
        finally:
            command.kill()


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
