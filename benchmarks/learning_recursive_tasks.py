"""Two tasks with recursion: number words, and sorting a string of digits."""

import math
from functools import partial

from learning_tasks import constant

import mentalese as mt

# Number words, after Piantadosi, Tenenbaum and Goodman (2012). A word is its place in the count
# list, and 0 is "undef", with which the learner guesses.
_WORDS = mt.Grammar(
    """
    word: "undef"                           -> undef
        | "next(" word ")"                  -> next
        | "prev(" word ")"                  -> prev
        | "if(" truth "," word "," word ")" -> if
        | "L(" set ")"                      -> recurse
    """
    + "".join(f'| "w{n}" -> w{n}\n' for n in range(1, 11))
    + """
    truth: "singleton(" set ")"        -> singleton
         | "doubleton(" set ")"        -> doubleton
         | "tripleton(" set ")"        -> tripleton
         | "and(" truth "," truth ")"  -> and
         | "or(" truth "," truth ")"   -> or
         | "not(" truth ")"            -> not
    set: "S"                             -> input
       | "select(" set ")"               -> select
       | "union(" set "," set ")"        -> union
       | "intersection(" set "," set ")" -> intersection
       | "difference(" set "," set ")"   -> difference
    """,
    meanings={
        "undef": constant(0),
        "next": lambda word: word + 1 if 0 < word < 10 else 0,
        "prev": lambda word: max(word - 1, 0),
        "if": mt.IF,
        "recurse": mt.RECURSE,
        **{f"w{n}": constant(n) for n in range(1, 11)},
        "singleton": lambda items: len(items) == 1,
        "doubleton": lambda items: len(items) == 2,
        "tripleton": lambda items: len(items) == 3,
        "and": lambda a, b: a and b,
        "or": lambda a, b: a or b,
        "not": lambda a: not a,
        "input": mt.INPUT,
        "select": lambda items: frozenset(sorted(items)[:1]),
        "union": lambda a, b: a | b,
        "intersection": lambda a, b: a & b,
        "difference": lambda a, b: a - b,
    },
    weights={f"w{n}": 0.1 for n in range(1, 11)}
    | dict.fromkeys(["if", "and", "or", "not"], 0.5)
    | dict.fromkeys(["singleton", "doubleton", "tripleton"], 2)
    | {"input": 20},
)


def _heard(size, word):
    """Sets of `size` things were named rightly, 400 / size² times."""
    guessed = word is mt.UNDEFINED or word == 0
    return 400 // size**2 * math.log(0.1 if guessed else 0.01 + 0.9 * (word == size))


NUMBER_WORDS = {
    "grammar": _WORDS,
    "inputs": [frozenset(range(size)) for size in range(1, 11)],
    "log_likelihood": mt.Terms([partial(_heard, size) for size in range(1, 11)], at_most=0),
    "log_prior": lambda program: -25.0 * ("recurse" in program.productions),
    "log_prior_at_most": 0,
    "max_size": 64,
}
COUNTER = "if(singleton(S),w1,next(L(difference(S,select(S)))))"

_STRINGS = mt.Grammar(
    """
    s: "x" -> x | "nil" -> nil | "head(" s ")" -> head | "tail(" s ")" -> tail
     | "reverse(" s ")" -> reverse | "join(" s "," s ")" -> join
     | "if(" b "," s "," s ")" -> if | "f(" s ")" -> recurse
    """
    + "".join(f'| "{digit}" -> d{digit}\n' for digit in range(10))
    + 'b: "less(" s "," s ")" -> less | "equal(" s "," s ")" -> equal',
    meanings={
        "x": mt.INPUT,
        "nil": constant(""),
        "head": lambda text: text[:1],
        "tail": lambda text: text[1:],
        "reverse": lambda text: text[::-1],
        "join": lambda a, b: (a + b)[:64],
        "if": mt.IF,
        "recurse": mt.RECURSE,
        **{f"d{digit}": constant(str(digit)) for digit in range(10)},
        "less": lambda a, b: a < b,
        "equal": lambda a, b: a == b,
    },
    weights={"x": 5, "if": 0.5, "recurse": 0.5} | {f"d{digit}": 0.1 for digit in range(10)},
)
_UNSORTED = ["52", "381", "406", "9170", "26254", "8031957"]


def _edited(wanted, output):
    """Noise cuts digits from the end of the output, and then adds others."""
    text = "" if output is mt.UNDEFINED else output
    kept = 0
    while kept < len(wanted) and text[kept : kept + 1] == wanted[kept]:
        kept += 1
    return (len(text) - kept) * math.log(0.01) + (len(wanted) - kept) * math.log(0.001)


SORTING = {
    "grammar": _STRINGS,
    "inputs": _UNSORTED,
    "log_likelihood": mt.Terms(
        [partial(_edited, "".join(sorted(text))) for text in _UNSORTED], at_most=0
    ),
    "max_size": 64,
}
