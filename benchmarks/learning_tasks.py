"""Standard tasks for samplers over programs. The tests check their scores too."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mentalese import INPUT, Grammar, NoisyMatch, learn


@dataclass(frozen=True)
class Task:
    grammar: Grammar
    inputs: Sequence[Any]
    observed: Sequence[Any]
    max_size: int | None
    reliability: float
    outcomes: int

    @property
    def likelihood(self) -> NoisyMatch:
        return NoisyMatch(self.observed, reliability=self.reliability, outcomes=self.outcomes)

    def learn(self, **options: Any) -> Any:
        options = {"max_size": self.max_size, **options}
        return learn(self.grammar, inputs=self.inputs, log_likelihood=self.likelihood, **options)


class Shape(NamedTuple):
    colour: str
    form: str
    size: str


def constant(value: object) -> Callable[[], object]:
    return lambda: value


def has(feature: str) -> Callable[[Shape], bool]:
    return lambda shape: feature in shape


DIGITS = {f"n{n}": n for n in range(10)}
FEATURES = ("blue", "yellow", "green", "rectangle", "triangle", "circle", "size1", "size2", "size3")

_NUMBERS = Grammar(
    """
    e: "(" e "+" e ")" -> add
     | "(" e "*" e ")" -> multiply
     | "(" e "/" e ")" -> divide
     | "-" e           -> negate
     | "x"             -> x
    """
    + "".join(f'| "{n}" -> {name}\n' for name, n in DIGITS.items()),
    meanings={
        "add": lambda a, b: a + b,
        "multiply": lambda a, b: a * b,
        "divide": lambda a, b: a / b,
        "negate": lambda a: -a,
        "x": INPUT,
        **{name: constant(n) for name, n in DIGITS.items()},
    },
    weights={name: 10 / (n + 1) ** 2 for name, n in DIGITS.items()},
)

_LOGIC = Grammar(
    """
    b: "and(" b "," b ")" -> and
     | "or(" b "," b ")"  -> or
     | "not(" b ")"       -> not
    """
    + "".join(f'| "{feature}(" o ")" -> {feature}\n' for feature in FEATURES)
    + 'o: "x" -> x',
    meanings={
        "and": lambda a, b: a and b,
        "or": lambda a, b: a or b,
        "not": lambda a: not a,
        "x": INPUT,
        **{feature: has(feature) for feature in FEATURES},
    },
)

_SHAPES = [
    Shape("blue", "triangle", "size1"),
    Shape("blue", "circle", "size1"),
    Shape("yellow", "circle", "size1"),
]

ARITHMETIC = Task(_NUMBERS, [3], [12], 25, 0.95, 100)
QUADRATIC = Task(_NUMBERS, range(1, 11), [x * x + x for x in range(1, 11)], 25, 0.95, 100)
BOOLEAN = Task(_LOGIC, _SHAPES, [True, False, False], 64, 0.75, 2)
