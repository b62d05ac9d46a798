"""What a folder would hold if the process were killed at each step of some work."""

import os
import shutil

import pytest


def states_of(folder, work):
    """Copies of `folder` from before each rename and removal that `work` makes, and from after."""
    states = []

    def copy():
        states.append(shutil.copytree(folder, folder.with_name(f"{folder.name}-{len(states)}")))

    def copying_first(function):
        def step(*arguments, **options):
            copy()
            return function(*arguments, **options)

        return step

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "rename", "unlink", "rmdir"):
            patch.setattr(os, name, copying_first(getattr(os, name)))
        work()
    copy()
    return states
