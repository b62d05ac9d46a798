"""Workers end with their parent, and joblib's other backends work or are refused."""

import os
import signal
import subprocess
import sys
import time

import joblib
import psutil
import pytest
from fits import quick_fit

import mentalese as mt
from mentalese.inference.parallel import run_tasks, seeded

# A real command, with work that takes no imports and never ends in place of its own.
PARENT = """
import os, pathlib, time
from mentalese.cli import app, main
from mentalese.inference.io.folders import results_folder
from mentalese.inference.parallel import run_tasks

def work(busy):
    pathlib.Path(f"started-{busy}").touch()
    time.sleep(600 * busy)

@app.command()
def wait():
    with results_folder("out", overwrite=False):
        run_tasks(work, [1, 0], jobs=2)

main(["wait"])
"""


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_busy_and_idle_workers_end_with_their_parent(tmp_path, name):
    parent = subprocess.Popen([sys.executable, "-c", PARENT], cwd=tmp_path)
    children = []
    try:
        until(lambda: len(list(tmp_path.glob("started-*"))) == 2)
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.send_signal(getattr(signal, name))
        assert parent.wait(120) != 0 and len(children) >= 2
        until(lambda: all(map(has_ended, children)))
    finally:
        for process in [parent, *(child for child in children if not has_ended(child))]:
            process.kill()
    assert (tmp_path / "out").exists() == (name == "SIGKILL")


def test_the_threading_backend_gives_the_same_draws_even_where_torch_is_held():
    with joblib.parallel_config("threading", n_jobs=2), seeded(1):
        threaded = quick_fit(jobs=None, draws=5, warmup=0)
    assert threaded.trace.posterior.equals(quick_fit(draws=5, warmup=0).trace.posterior)


def test_the_multiprocessing_backend_is_refused_by_name_unless_the_work_stays_here():
    with joblib.parallel_config("multiprocessing", n_jobs=2):
        with pytest.raises(mt.MentaleseError, match="multiprocessing backend"):
            run_tasks(abs, [-1, -2])
        assert run_tasks(abs, [-1, -2], jobs=1) == [1, 2]
