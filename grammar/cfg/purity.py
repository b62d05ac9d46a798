"""Guards for values that are stored and reused, which is sound only if meanings are pure."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any

from mentalese.grammar.cfg.fingerprints import SCALARS, Watch, fingerprint, is_flat
from mentalese.grammar.cfg.keys import is_data, strict_key
from mentalese.grammar.cfg.meanings import Body, Lazy, Meaning
from mentalese.grammar.errors import LanguageError, LimitError, ModelError

MAX_ITEMS = 1_000_000  # of an iterator that a meaning returns
_REPEATED_CALLS = 50
_REPEAT_EVERY = 101
_ADVICE = "programs share their values, so make a new one"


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


def guarded(meanings: Mapping[str, Meaning], *, may_vary: bool = False) -> dict[str, Meaning]:
    """`meanings`, made to raise if they change a value or, unless `may_vary`, do not repeat."""
    watch = Watch()
    result = dict(meanings)
    for name, meaning in meanings.items():
        who = f"the meaning of {name}"
        if isinstance(meaning, Lazy):
            result[name] = Lazy(Guard(who, meaning.function, watch, repeats=not may_vary))
        elif callable(meaning):
            result[name] = Guard(who, meaning, watch, repeats=not may_vary)
    return result


class _LentBody(Body):
    """A body whose results are shown to `note`, since a meaning could change those too."""

    def __init__(self, function: Callable[..., object], note: Callable[[object], object]) -> None:
        self.function, self._note = function, note

    def __call__(self, *values: object) -> object:
        return self._note(self.function(*values))


@dataclass
class _Exchange:
    """A call of the body that is a meaning's argument `at`. `key` is that of its values."""

    at: int
    key: Hashable
    answer: object = None
    replayable: bool = False


class _HeardBody(Body):
    """A body whose calls are added to `heard`."""

    def __init__(self, body: Body, at: int, heard: list[_Exchange]) -> None:
        self.function, self._body, self._at, self._heard = body.function, body, at, heard

    def __call__(self, *values: object) -> object:
        exchange = _Exchange(self._at, strict_key(values))
        self._heard.append(exchange)
        exchange.answer = self._body(*values)
        exchange.replayable = is_data((values, exchange.answer))
        return exchange.answer


class Guard:
    """Calls a user's function, and raises if it changed a value that programs share.

    If `repeats`, the first calls and some later ones are made twice, and must agree.
    """

    def __init__(
        self, who: str, function: Callable[..., Any], watch: Watch, *, repeats: bool = False
    ) -> None:
        self._who, self._function, self._watch = who, function, watch
        self._repeated = 0
        self._until_repeat = 1 if repeats else -1

    def __call__(self, *arguments: Any) -> Any:
        return self.on_row(arguments)

    def on_row(self, arguments: Sequence[Any]) -> Any:
        """The same call, without the cost of packing the arguments again."""
        heard: list[_Exchange] | None = None
        for argument in arguments:
            if type(argument) not in SCALARS and id(argument) not in self._watch.fixed:
                heard = [] if self._until_repeat == 1 else None
                value = self._call_watching(arguments, heard)
                break
        else:
            value = self._function(*arguments)
            if type(value) not in SCALARS:
                value = self._kept(value)
        self._until_repeat -= 1
        if not self._until_repeat:
            self._repeat(arguments, value, heard)
        return value

    def _repeat(
        self, arguments: Sequence[Any], value: object, heard: list[_Exchange] | None
    ) -> None:
        self._repeated += 1
        self._until_repeat = 1 if self._repeated < _REPEATED_CALLS else _REPEAT_EVERY
        functions = list(filter(callable, arguments))
        if not is_data(value) or not all(isinstance(one, Body) for one in functions):
            return
        if functions and (heard is None or not all(one.replayable for one in heard)):
            return
        # Running a body again would count twice against max_calls, so its answers are replayed.
        to_come = list(reversed(heard or []))
        again = tuple(
            Body(partial(self._replay, to_come, at)) if isinstance(argument, Body) else argument
            for at, argument in enumerate(arguments)
        )
        if strict_key(self._call_watching(again)) != strict_key(value) or to_come:
            raise self._varied()

    def _replay(self, to_come: list[_Exchange], at: int, *values: object) -> object:
        first = to_come.pop() if to_come else None
        if first is None or first.at != at or first.key != strict_key(values):
            raise self._varied()
        return first.answer

    def _varied(self) -> LanguageError:
        return LanguageError(
            f"{self._who} gave two results for the same arguments; "
            "make random choices with pyro.sample"
        )

    def _call_watching(self, arguments: Sequence[Any], heard: list[_Exchange] | None = None) -> Any:
        lent: list[tuple[object, int]] = []
        given = [self._lend(lent, argument) for argument in arguments]
        if heard is not None:
            given = [
                _HeardBody(argument, at, heard) if isinstance(argument, Body) else argument
                for at, argument in enumerate(given)
            ]
        try:
            value = self._function(*given)
            return value if type(value) in SCALARS else self._kept(value)
        finally:  # even if it raised, since an arithmetic error does not end the work
            if lent and any(fingerprint(argument) != before for argument, before in lent):
                raise LanguageError(f"{self._who} changed an argument in place; {_ADVICE}")

    def _lend(self, lent: list[tuple[object, int]], value: object) -> object:
        """Note `value` in `lent` if it can change. For a body, note whatever it returns."""
        if type(value) in SCALARS:
            return value
        if isinstance(value, Body):
            return _LentBody(value.function, partial(self._lend, lent))
        if (before := self._watch.first_fingerprint(value)) is not None:
            lent.append((value, before))
        return value

    def _kept(self, value: object) -> object:
        """A result as it can be shared: an iterator, which would be used up, becomes a tuple."""
        if type(value) is frozenset or (type(value) is tuple and is_flat(value)):
            return value
        if isinstance(value, Iterator):
            value = tuple(itertools.islice(value, MAX_ITEMS + 1))
            if len(value) > MAX_ITEMS:
                raise LimitError(f"{self._who} gave an iterator of more than {MAX_ITEMS:,} items")
        if self._watch.has_changed(value):
            raise LanguageError(f"{self._who} gave an earlier value, changed in place; {_ADVICE}")
        return value
