import pytest
from hypothesis import given, settings, strategies as st

from mentalese import DataError, LimitError
from mentalese.grammar.sequences.alphabet import Alphabet
from mentalese.grammar.sequences.points import to_points, to_text


@pytest.mark.parametrize(
    ("symbols", "n_points", "text", "points"),
    [
        ("12345678", 8, "1288", (0, 1, 7, 7)),
        ("OB", 2, "bOo", (1, 0, 0)),
        ("aA", 2, "Aa", (1, 0)),
        ("+-", 2, "-+-", (1, 0, 1)),
        ("+-", 2, "- + -", (1, 0, 1)),
        ("red,green,blue", 3, "Blue - red", (2, 0)),
        ("red green blue", 3, "green", (1,)),
        (["top left", "top right"], 2, "top right, top left", (1, 0)),
        (range(1, 13), 12, "12 1 10", (11, 0, 9)),
        (None, 8, " 0  1\u00a02 ", (0, 1, 2)),
        (None, 8, "[0, 1, 2]", (0, 1, 2)),
        (None, 8, "0–1–2", (0, 1, 2)),
        (None, 8, "3.0,4.00e+00", (3, 4)),
        (None, 12, "9aB", (9, 10, 11)),
        (None, 12, "9,10,11", (9, 10, 11)),
    ],
)
def test_symbols_map_to_points_in_order(symbols, n_points, text, points):
    alphabet = Alphabet(symbols, n_points)
    assert alphabet.points(text) == points
    assert alphabet.points(alphabet.text(points)) == points
    assert alphabet.text(to_text(points)) == alphabet.text(points)


def test_one_symbol():
    assert Alphabet("OB").point(" b") == 1
    assert Alphabet(None, 12).point("10") == Alphabet(None, 12).point(10) == 10
    with pytest.raises(DataError, match="unknown point '12'"):
        Alphabet(None, 8).point("12")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0 -1 2", "unknown point '-1'"),
        ("0,,2", "a point is missing"),
        ("01 23", "unknown point '01'"),
        ("0\n1", "several lines"),
        ("0,1.5", "unknown point '1.5'"),
        ("128", "alphabet='12345678'"),
        (" ", "empty"),
    ],
)
def test_bad_sequences(text, cause):
    with pytest.raises(DataError, match=cause):
        Alphabet(None, 8).points(text)


@pytest.mark.parametrize(
    ("symbols", "cause"),
    [("ABA", "repeats 'A'"), ("AB", "2 symbols.*3 points"), ("a,,b", "empty"), ({1, 2}, "order")],
)
def test_bad_alphabets(symbols, cause):
    with pytest.raises(DataError, match=cause):
        Alphabet(symbols, 3)


def test_length_limit():
    with pytest.raises(LimitError, match="65 points"):
        Alphabet("AB").points("A" * 65)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 15), min_size=2, max_size=64), st.sampled_from([" ", ", ", "-"]))
def test_own_digits_agree_with_the_grammar(points, mark):
    for text in (to_text(points), mark.join(map(str, points))):
        assert Alphabet(None, 16).points(text) == to_points(text, 16) == tuple(points)
