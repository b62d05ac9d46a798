"""Users' text as files and figures can hold it."""

import re

# What XML forbids. HDF5 also refuses NUL, and UTF-8 a lone surrogate.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """`text` with each forbidden character as Python escapes it, so that labels stay distinct."""
    return _FORBIDDEN.sub(lambda match: ascii(match[0])[1:-1], text)
