"""The model: an ordinary Pyro function, to copy and change."""

from __future__ import annotations

import pyro

from mentalese.model.observations import Observations
from mentalese.model.priors.scalars import Beta
from mentalese.model.priors.weights import Prior

FLAT = Beta(1.0, 1.0)


def pcfg(data: Observations, prior: Prior, lapse: Beta | float = FLAT) -> None:
    """θ from the prior, the data given θ, and the program behind each trial.

    The last two statements together give a trial and its program that program's weight:
    `observe` contributes W, and the program its share of W. The `program` site can be
    enumerated (`config_enumerate`), sampled, or summed out (`sum_out`).
    """
    log_theta = prior.sample(data.space)
    if data.has_lapse:
        data.observe(log_theta, lapse.sample("lapse") if isinstance(lapse, Beta) else lapse)
        return
    data.observe(log_theta)
    with pyro.plate("trials", len(data.trials)):
        pyro.sample("program", data.programs(log_theta))
