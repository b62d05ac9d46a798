"""Three tasks with bound variables or recursion."""

from learning.tasks import Task

import mentalese as mt


def fold(step, total, items):
    for item in items:
        total = step(total, item)
    return total


def quantifiers(**options):
    """An object is a colour and a size: "r3" is red and of size 3."""
    return mt.Grammar(
        """
        s: "all(" set "," bind{x, s} ")"  -> all
         | "some(" set "," bind{x, s} ")" -> some
         | "not(" s ")"                   -> not
         | "and(" s "," s ")"             -> and
         | "red(" x ")"                   -> red
         | "bigger(" x "," x ")"          -> bigger
        set: "S" -> scene
        x: VAR -> var
        """,
        meanings={
            "all": lambda xs, f: all(map(f, xs)),
            "some": lambda xs, f: any(map(f, xs)),
            "not": lambda a: not a,
            "and": lambda a, b: a and b,
            "red": lambda a: a[0] == "r",
            "bigger": lambda a, b: a[1] > b[1],
            "scene": mt.INPUT,
        },
        weights={"red": 2, "bigger": 2},
        **options,
    )


def lists(**options):
    return mt.Grammar(
        """
        list: "xs"                              -> input
            | "map(" bind{n, n} "," list ")"    -> map
            | "filter(" bind{n, b} "," list ")" -> filter
        n: VAR -> var | "1" -> one | "(" n "+" n ")" -> add
         | "fold(" bind{n, bind{n, n}} "," n "," list ")" -> fold
        b: "even(" n ")" -> even | "(" n "<" n ")" -> less
        """,
        meanings={
            "input": mt.INPUT,
            "map": lambda f, xs: tuple(map(f, xs)),
            "filter": lambda f, xs: tuple(filter(f, xs)),
            "one": lambda: 1,
            "add": lambda a, b: a + b,
            "fold": fold,
            "even": lambda a: a % 2 == 0,
            "less": lambda a, b: a < b,
        },
        weights={"input": 2, "var": 4, "one": 2},
        **options,
    )


def recursion(max_calls=10, **meanings):
    return mt.Grammar(
        """
        n: "x" -> x | "(" n "+" n ")" -> add | "dec(" n ")" -> dec
         | "if(" b "," n "," n ")" -> if | "f(" n ")" -> recurse
        b: "zero(" n ")" -> zero
        """,
        meanings={
            "x": mt.INPUT,
            "add": lambda a, b: a + b,
            "dec": lambda a: a - 1,
            "if": mt.IF,
            "recurse": mt.RECURSE,
            "zero": lambda a: a == 0,
        }
        | meanings,
        weights={"x": 4},
        max_calls=max_calls,
    )


SCENES = [
    ("r3", "b1"),
    ("r1", "b3"),
    ("r2", "b2", "b1"),
    ("r2", "r1", "b3"),
    ("b1", "b2"),
    ("r1",),
]
IN_SCENE = {"x": lambda scene: scene}
QUANTIFIERS = Task(quantifiers(), SCENES, [True, False, True, False, False, True], 11, 0.99, 2)
LISTS = Task(lists(), [(1, 2), (2, 1, 4)], [(4,), (4, 8)], 10, 0.9, 100)
RECURSION = Task(recursion(), [0, 1, 2, 3], [0, 1, 3, 6], 9, 0.9, 20)
TRIANGLE = "if(zero(x),x,(x+f(dec(x))))"
