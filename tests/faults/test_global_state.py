"""No call leaves anything changed that the user's own code shares."""

import random
import signal
import warnings

import matplotlib as mpl
import numpy as np
import pyro
import pytest
import torch
from fits import BINARY, TRIALS, clicks_of, quick_fit, unwarned
from pyro.poutine import runtime

import mentalese as mt
from mentalese.cli import main


def shared_state():
    return {
        "torch generator": torch.get_rng_state().tolist(),
        "torch threads": torch.get_num_threads(),
        "torch dtype": torch.get_default_dtype(),
        "torch gradients": torch.is_grad_enabled(),
        "torch validation": torch.distributions.Distribution._validate_args,
        "pyro settings": pyro.settings.get(),
        "pyro parameters": list(pyro.get_param_store().keys()),
        "pyro handlers": list(runtime._PYRO_STACK),
        "numpy generator": repr(np.random.get_state()),
        "numpy errors": np.geterr(),
        "python generator": random.getstate(),
        "warnings": (list(warnings.filters), warnings.showwarning),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "matplotlib": {key: value for key, value in dict.items(mpl.rcParams) if key != "backend"},
    }


def failing_model(data, prior):
    pyro.param("own", torch.zeros(1))
    raise ZeroDivisionError


def fail(method):
    with pytest.raises((ZeroDivisionError, mt.ModelError)):
        quick_fit(model=failing_model, method=method)


def command(folder):
    with pytest.raises(SystemExit):
        main(["fit", "0011", "--language", "binary", "--draws", "4", "--out", str(folder / "out")])


def test_no_call_changes_what_is_global(tmp_path):
    clicks = clicks_of([("01", 0, 3), ("0", 1, 2)], subject=["a", "b"])
    sums = mt.Grammar('s: s "+" s -> add | "1" -> one', meanings={"add": max, "one": lambda: 1})
    short = {"draws": 8, "warmup": 10}
    fit = quick_fit(clicks, chains=1, **short)
    calls = {
        "gibbs": lambda: quick_fit(**short),
        "enumerate": lambda: quick_fit(["01"], method="enumerate", chains=1, **short),
        "nuts": lambda: quick_fit(clicks, chains=1, **short),
        "svi": lambda: quick_fit(clicks, method="svi", **short),
        "a failure in nuts": lambda: fail("nuts"),
        "a failure in choosing the method": lambda: fail(None),
        "check": lambda: fit.check(draws=2),
        "prior_check": lambda: mt.prior_check(TRIALS, BINARY, draws=2),
        "select": lambda: fit.select(costs=False, jobs=1),
        "loo": fit.loo,
        "responses": fit.responses,
        "simulate": lambda: mt.simulate(language=BINARY, length=4, count=2),
        "sample": lambda: sums.sample(max_size=5),
        "save and load": lambda: (fit.save(tmp_path / "fit"), mt.load(tmp_path / "fit")),
        "a command": lambda: command(tmp_path),
    }
    pyro.get_param_store().clear()
    with unwarned():
        for name, call in calls.items():
            before = shared_state()
            call()
            changed = [key for key, value in shared_state().items() if value != before[key]]
            assert not changed, name
