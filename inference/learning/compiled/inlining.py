"""Helpers of compiled code that cost nothing to call."""

from __future__ import annotations

from typing import cast

from numba.extending import register_jitable

from mentalese.grammar.compiled import Kernel


def inlined(function: Kernel) -> Kernel:
    """Write a function that allocates nothing into each compiled caller. To Python it stays plain.

    A call would pass seven words for each array, which costs more than most of these helpers do.
    """
    options = {"forceinline": True, "error_model": "numpy", "_nrt": False}
    return cast(Kernel, register_jitable(no_cfunc_wrapper=True, **options)(function))
