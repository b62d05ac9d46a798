"""Pyro's NUTS, with a record of the statistics that ArviZ's diagnostics read."""

from __future__ import annotations

from collections.abc import Callable

from pyro.infer import NUTS
from pyro.poutine.messenger import Messenger
from torch import Tensor
from torch.distributions import Normal

from mentalese.inference.samplers.draws import Site


class _KineticEnergy(Messenger):
    """Pyro keeps no energy, but draws the momentum, at unit mass, at a normal site."""

    def __init__(self) -> None:
        super().__init__()
        self.energies: list[float] = []

    def _pyro_post_sample(self, site: Site) -> None:
        if isinstance(site["fn"], Normal):
            self.energies.append(float(site["value"].square().sum()) / 2)


class RecordingNUTS(NUTS):
    """Samples one vector, `z`. `records` has a row for each iteration, warm-up included."""

    def __init__(self, potential: Callable[[Tensor], Tensor], **options: float) -> None:
        super().__init__(potential_fn=self._remembering, **options)
        self._potential = potential
        self._visited: dict[bytes, float] = {}
        self.records: list[dict[str, float]] = []

    def sample(self, params: dict[str, Tensor]) -> dict[str, Tensor]:
        before, step_size = self._visited[_key(params)], self.step_size
        self._visited = {_key(params): before}
        with _KineticEnergy() as kinetic:
            params = super().sample(params)
        self.records.append(
            {
                "energy": before + kinetic.energies[0],
                "lp": -self._visited[_key(params)],
                "n_steps": len(self._visited) - 1,
                "step_size": step_size,
            }
        )
        return params

    def _remembering(self, params: dict[str, Tensor]) -> Tensor:
        potential = self._potential(params["z"])
        self._visited[_key(params)] = potential.item()
        return potential


def _key(params: dict[str, Tensor]) -> bytes:
    return params["z"].detach().numpy().tobytes()
