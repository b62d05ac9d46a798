"""Guards for values that are stored and reused, which is sound only if meanings are pure."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any

from mentalese.grammar.cfg.keys import is_data, strict_key
from mentalese.grammar.cfg.meanings import Meaning
from mentalese.grammar.errors import LanguageError, ModelError

_WATCHED_CALLS = 50


class RandomChoiceError(ModelError):
    """`pyro.sample` was called where a result must not vary."""


def no_random_choices() -> AbstractContextManager[Any]:
    """A block in which `pyro.sample` raises."""
    from pyro.poutine.messenger import Messenger

    class Refusal(Messenger):
        def _pyro_sample(self, site: dict[str, Any]) -> None:
            raise RandomChoiceError(
                f"{site['name']!r} was sampled where a result must not vary: "
                "only a meaning may call pyro.sample, and only under learn"
            )

    return Refusal()


def watched(name: str, meaning: Meaning, *, may_vary: bool = False) -> Meaning:
    """`meaning`, whose first calls are checked to leave their arguments alone and to repeat."""
    if not callable(meaning):
        return meaning
    remaining = _WATCHED_CALLS

    def call(*arguments: Any) -> Any:
        nonlocal remaining
        if not remaining:
            return meaning(*arguments)
        remaining -= 1
        before = strict_key(arguments)
        value = meaning(*arguments)
        try:
            changed = strict_key(arguments) != before
        except RecursionError:
            changed = True  # an argument now holds itself
        if changed:
            raise LanguageError(
                f"the meaning of {name} changed an argument in place; "
                "programs share their values, so return a new one"
            )
        if not may_vary and is_data(value) and strict_key(meaning(*arguments)) != strict_key(value):
            raise LanguageError(
                f"the meaning of {name} gave two results for the same arguments; "
                "make random choices with pyro.sample"
            )
        return value

    return call
