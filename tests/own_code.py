"""Users' code whose source stays the same whatever number it closes over.

The fits in `stored/own-code-*` hold the text of `weights`, so it must not change.
"""

import pyro
import pyro.distributions as dist
import torch


def own_prior(concentration):
    def weights(productions):
        each = torch.full((2,), concentration, dtype=torch.float64)
        return {"ATOM": pyro.sample("atoms", dist.Dirichlet(each))}

    return weights


def own_model(lapse):
    def model(data, prior):
        data.observe(prior.sample(data.space), lapse)

    return model
