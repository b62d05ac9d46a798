"""The three kinds of data from which a `Grammar`'s weights can be inferred."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from mentalese.grammar.cfg.meanings import listed
from mentalese.grammar.errors import DataError, ModelError, unknown, whole_number
from mentalese.model.data.base import Data
from mentalese.model.data.literals import Inputs, restore_inputs, save_inputs, to_literal
from mentalese.model.priors.scalars import number

SAMPLINGS = ("strong", "weak")


class Strings(Data):
    """Texts that the grammar printed, in the column `string`."""

    required = ("string",)

    @classmethod
    def of(cls, strings: Iterable[str], **columns: Iterable[Any]) -> Strings:
        """`columns` may add a `count`, or labels such as `subject`."""
        return cls(_table("string", _listed("strings", strings), columns), "strings")


@dataclass(frozen=True, eq=False, repr=False)
class Computed(Data):
    """Data about what the programs of up to `max_size` productions compute on `inputs`."""

    max_size: int | None = None
    inputs: Inputs = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_size is not None:
            cap = whole_number("max_size", self.max_size, 1, error=ModelError)
            object.__setattr__(self, "max_size", cap)

    def settings(self) -> dict[str, Any]:
        return {**super().settings(), "inputs": save_inputs(self.inputs)}

    @classmethod
    def restore(cls, table: pd.DataFrame, settings: dict[str, Any]) -> Self:
        return cls(table, **{**settings, "inputs": restore_inputs(settings["inputs"])})


class Concepts(Computed):
    """Values that people's programs computed, written as in Python in the column `concept`."""

    required = ("concept",)

    @classmethod
    def of(
        cls,
        values: Iterable[Any],
        *,
        inputs: Iterable[Any] | None = None,
        max_size: int | None = None,
        **columns: Iterable[Any],
    ) -> Concepts:
        """With `inputs`, each value lists an output for every input, as a truth table does.

        `columns` may add a `count`, or labels such as `subject`.
        """
        values = _listed("values", values)
        given = None if inputs is None else listed("inputs", inputs)
        if given is not None:
            for value in values:
                if isinstance(value, Set) or len(_listed("each value", value)) != len(given):
                    raise DataError(
                        f"{value!r:.60} must list an output for each of {len(given)} inputs"
                    )
        table = _table("concept", [to_literal(value) for value in values], columns)
        return cls(table, "concepts", max_size=max_size, inputs=given)


@dataclass(frozen=True, eq=False, repr=False)
class Judgements(Computed):
    """Whether `item` belongs with `examples`: `response` is 1 for yes. `inputs` is the domain.

    The learner assumes `sampling` with `noise`, as `StrongSampling` and `WeakSampling` define.
    """

    sampling: str = "strong"
    noise: float = 0.0

    required = ("examples", "item", "response")
    optional = ("counterexamples",)
    numbers = ("response",)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sampling not in SAMPLINGS:
            raise DataError(unknown("sampling", self.sampling, SAMPLINGS))
        object.__setattr__(self, "noise", number("noise", self.noise, -1e-300, 1.0))
        if self.inputs is None:
            raise DataError("judgements need a domain: every item that a concept could hold")
        if self.table["response"].max() > 1:
            raise DataError(f"{self.name}: a response must be 1 for yes or 0 for no")
        if self.sampling == "strong" and "counterexamples" in self.table:
            raise DataError("strong sampling shows only members; counterexamples need weak")

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        *,
        domain: Iterable[Any],
        max_size: int | None = None,
        sampling: str = "strong",
        noise: float = 0.0,
    ) -> Judgements:
        """From the columns `examples` (a list of items), `item`, and the counts `yes` and `no`.

        A column `counterexamples` is optional. Any other column is a label.
        """
        if not isinstance(table, pd.DataFrame):
            raise DataError(f"judgements must be a DataFrame, not a {type(table).__name__}")
        for column in ("examples", "item", "yes", "no"):
            if column not in table:
                raise DataError(f"judgements: {unknown('column', column, map(str, table))}")
        for column in {"count", "response"} & set(table):
            raise DataError(f"judgements: yes and no hold the counts; rename the column {column}")
        for column in ("yes", "no"):
            counts = pd.to_numeric(table[column], errors="coerce").astype(float)
            for bad in table[column][~((counts >= 0) & (counts % 1 == 0))]:
                raise DataError(f"judgements: {column} must count people, not be {bad!r}")
        texts = {"item": table["item"].map(to_literal)}
        texts |= {n: table[n].map(_shown) for n in ("examples", "counterexamples") if n in table}
        rest = table.assign(**texts).drop(columns=["yes", "no"])
        answers = [rest.assign(response=int(n == "yes"), count=table[n]) for n in ("yes", "no")]
        items = listed(
            "domain", sorted(domain, key=to_literal) if isinstance(domain, Set) else domain
        )
        return cls(pd.concat(answers), "judgements", (), max_size, items, sampling, noise)


def _shown(items: Any) -> str:
    return to_literal(sorted(_listed("each cell of examples", items), key=to_literal))


def _listed(name: str, items: Any) -> list[Any]:
    if isinstance(items, str | bytes | Mapping | pd.DataFrame) or not isinstance(items, Iterable):
        raise DataError(f"{name} must be a list, not {items!r:.60}")
    return items.tolist() if hasattr(items, "tolist") else list(items)


def _table(name: str, observed: list[str], columns: dict[str, Iterable[Any]]) -> pd.DataFrame:
    if name in columns:
        raise DataError(f"the column {name} holds the observations; give the labels another name")
    lists = {key: _listed(key, column) for key, column in columns.items()}
    for key, column in lists.items():
        if len(column) != len(observed):
            raise DataError(f"{key} has {len(column)} entries for {len(observed)} observations")
    return pd.DataFrame({name: observed, **lists})
