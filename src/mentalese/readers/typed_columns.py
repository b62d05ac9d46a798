"""Columns of numbers, points and labels."""

import re
import unicodedata

import numpy as np
import pandas as pd

from mentalese.flags import option
from mentalese.grammar.arrays import Ints
from mentalese.grammar.errors import DataError, quoted
from mentalese.grammar.sequences.alphabet import Alphabet
from mentalese.readers.table import Column, unwrapped

MISSING = -1

# 3.0 and 3,00 are 3, but 3.000 may be three thousand. R writes 100000 as 1e+05.
_WHOLE = re.compile(r"[0-9]{1,15}([.,]00?)?|[0-9]([.,][0-9]+)?[eE]\+0?[0-9]")
_NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "none", "null")
# Narrower than those: a group may be called "none", and a person Na.
NO_LABEL = ("NA", "<NA>", "N/A", "#N/A", "NaN", "nan")
_BLANK = "(blank)"


def to_numbers(column: Column) -> Ints:
    def parse(text: str) -> int:
        match = _WHOLE.fullmatch(unwrapped(text))
        if not match or (number := float(match[0].replace(",", "."))) % 1:
            found = quoted(text) if text else "an empty cell"
            raise DataError(f"expected a whole number in plain digits, not {found}")
        return int(number)

    return np.array(column.parse(parse), dtype=np.int64)[column.codes]


def to_points(column: Column, alphabet: Alphabet, *, gaps: bool = False) -> Ints:
    """Each row's point. With `gaps`, an empty cell or NA gives MISSING instead of an error."""

    def parse(text: str) -> int:
        if text not in alphabet:
            text = unwrapped(text).removeprefix("[").removesuffix("]")
            if text.casefold() in _NO_VALUE and text not in alphabet:
                if gaps:
                    return MISSING
                raise DataError("the point is missing; fill it in, or remove the whole trial")
        return alphabet.point(text)

    return np.array(column.parse(parse), dtype=np.int64)[column.codes]


def to_labels(column: Column, role: str) -> pd.Series:
    """Each row's label, as written: 007 is not 7. NA is a name only on the user's word."""
    texts = [unicodedata.normalize("NFC", text) for text in column.texts]
    if damaged := [at for at, text in enumerate(texts) if "\0" in text]:
        raise DataError(f"{column.where(damaged[0])}: the {role} holds a NUL character; remove it")
    missing = (*NO_LABEL, "null", "None") if role == "subject" else NO_LABEL
    texts = ["" if text in missing and not column.table.as_written else text for text in texts]
    if "" in texts:
        at = texts.index("")
        problem = f"{column.where(at)}: the {role} is missing"
        if column.texts[at]:
            problem += f" (if {column.texts[at]} is a name, give {option('as_written', True)})"
        if role != "pattern":
            raise DataError(
                f"{problem}; fill in every row (a merged cell fills only its first), or leave the "
                f"column out with {option(f'{role}_column', '')}{column.table.advice}"
            )
        column.table.warnings.append(f"{problem}; such rows are labelled {_BLANK}")
    spellings: dict[str, str] = {}
    for at, text in enumerate(texts):
        other = spellings.setdefault(normal_form(text), text)
        if other != text and other and text:
            column.table.warnings.append(
                f"{column.where(at)}: {quoted(text)} and {quoted(other)} count as different "
                f"{role}s; if they are one, spell them alike"
            )
            break
    return pd.Series(np.array([text or _BLANK for text in texts], dtype=object)[column.codes])


def normal_form(label: str) -> str:
    """A label without what a slip of typing or pasting changes."""
    visible = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", label)))
    return visible.replace(" ", "").casefold().removesuffix(".0").lstrip("0").rstrip(".")
