"""The library leaves its host as it found it, and runs where little can be written."""

import os
import shutil
import subprocess
import sys

import numba
from matplotlib import get_cachedir

import mentalese as mt
from mentalese.grammar import compiled


def test_numba_still_compiles_a_function_with_no_module():
    mt.language("geo").complexity("0123")
    names = {}
    exec("def double(x): return 2 * x", names)  # as SymPy's lambdify makes them
    assert numba.njit(names["double"])(2) == 4


def test_with_no_folder_for_a_cache_a_kernel_is_compiled_and_announced(tmp_path):
    # A file in each folder's place stops even the superuser, whom permissions do not.
    grammar = tmp_path / "mentalese" / "grammar"
    grammar.mkdir(parents=True)
    shutil.copy(compiled.__file__, grammar)
    (tmp_path / "mentalese" / "__init__.py").touch()
    (tmp_path / "__pycache__").touch()
    (tmp_path / "kernel.py").write_text(
        "from mentalese.grammar.compiled import compiled\n"
        "@compiled\n"
        "def double(x): return 2 * x\n"
        "print(double(2), double.stats.cache_path)"
    )
    nowhere = str(tmp_path / "__pycache__" / "home")
    homeless = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], nowhere)
    command = [sys.executable, tmp_path / "kernel.py"]
    done = subprocess.run(command, env=os.environ | homeless, capture_output=True, text=True)
    assert done.stdout == "4 None\n", done.stderr
    assert done.stderr.count("compiling with Numba") == 1


def test_piped_output_is_utf8_whatever_the_code_page():
    line = "-m mentalese run [[B]^3] --start ← --language binary --alphabet ←→"
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.check_output([sys.executable, *line.split()], env=windows)
    assert printed.decode("utf-8").strip() == "→←→"


def test_arviz_loads_with_no_home_to_write_in(tmp_path):
    (tmp_path / "file").touch()
    nowhere = str(tmp_path / "file" / "home")
    # Matplotlib would only be slow without its cache of fonts.
    homeless = {"HOME": nowhere, "XDG_CACHE_HOME": nowhere, "MPLCONFIGDIR": get_cachedir()}
    code = "import os, mentalese.inference.traces; print(os.environ['XDG_CACHE_HOME'])"
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | homeless)
    assert printed.decode().strip() == nowhere
