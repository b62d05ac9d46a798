"""Replaying a meaning that takes functions, to learn what it does next."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from mentalese.grammar.cfg.interpreter import call
from mentalese.grammar.cfg.meanings import Body
from mentalese.grammar.errors import LanguageError, ModelError

MAX_TURNS = 300
"""Each new turn replays the earlier ones, so a longer dialogue is quicker in plain Python."""


class NotCompilable(ModelError):
    """The task needs the Python kernel. The message says why."""


class Speaker(NamedTuple):
    """A meaning, and for each child the slots that it binds, or None if it is passed as a value."""

    name: str
    meaning: Callable[..., object]
    slots: tuple[tuple[int, ...] | None, ...]


class Request(NamedTuple):
    """Run this child, with these values in these slots."""

    child: int
    bindings: tuple[tuple[int, object], ...]


class Result(NamedTuple):
    value: object


class Escaped(BaseException):
    """A body was called after its meaning had returned, when the machine can no longer run it."""


class _Unanswered(BaseException):
    """Ends a replay. It is no `Exception`, so that a meaning's own handlers let it pass."""


def next_turn(speaker: Speaker, heard: Sequence[object]) -> Request | Result:
    """What the meaning does once the children that it asked for have given the values `heard`."""
    name, meaning, slots = speaker
    if len(heard) > MAX_TURNS:
        raise NotCompilable(f"the meaning of {name} calls its functions over {MAX_TURNS} times")
    eager = [child for child, bound in enumerate(slots) if bound is None]
    if len(heard) < len(eager):
        return Request(eager[len(heard)], ())

    turn, ended = len(eager), False
    requests: list[Request] = []

    def function(child: int, bound: tuple[int, ...], *values: object) -> object:
        nonlocal turn
        if ended:
            raise Escaped(f"the meaning of {name} returns a function that calls its body later")
        if len(values) != len(bound):
            raise LanguageError(f"a body takes {len(bound)} value(s), but was given {len(values)}")
        if turn < len(heard):
            turn += 1
            return heard[turn - 1]
        requests.append(Request(child, tuple(zip(bound, values, strict=True))))
        raise _Unanswered

    arguments = [
        heard[eager.index(child)] if bound is None else Body(partial(function, child, bound))
        for child, bound in enumerate(slots)
    ]
    try:
        value = call(meaning, arguments)
    except _Unanswered:
        return requests[0]
    finally:
        ended = True
    if turn < len(heard):
        raise LanguageError(
            f"the meaning of {name} took two courses on the same arguments; "
            "it must not change them, and must make random choices with pyro.sample"
        )
    return requests[0] if requests else Result(value)
