"""Words that are learnt together, against a plain recursive evaluator and a listing."""

import json
import math
import pickle

import pyro
import pyro.distributions as dist
import pytest
from learning.tasks import errors_from

import mentalese as mt

TEXT = """
b: "zero(" n ")" -> zero | "T" -> true | "not(" b ")" -> not | "if(" b "," b "," b ")" -> if
 | "even(" n ")" -> even | "odd(" n ")" -> odd | "self(" n ")" -> self
n: "x" -> x | "dec(" n ")" -> dec | "1/0" -> broken
"""
MEANINGS = {
    "zero": lambda n: n == 0,
    "true": lambda: True,
    "not": lambda b: not b,
    "if": mt.IF,
    "even": mt.Word("even"),
    "odd": mt.Word("odd"),
    "self": mt.RECURSE,
    "x": mt.INPUT,
    "dec": lambda n: n - 1,
    "broken": lambda: 1 / 0,
}
PARITY = mt.Grammar(TEXT, meanings=MEANINGS, weights={"x": 3, "true": 2}, max_calls=6)
LEXICON = mt.Lexicon(["even", "odd"], PARITY)
MUTUAL = "even: if(zero(x),T,odd(dec(x))); odd: not(even(x))"
USES = [("even", 0), ("odd", 0), ("even", 1), ("odd", 1), ("odd", 2)]
SAID = [True, False, False, True, False]


def plainly(program, word, argument):
    definitions = dict(zip(LEXICON.words, program.children, strict=True))
    calls = []

    def value(part, word, x):
        name, children = part.production, part.children
        if name == "x":
            return x
        if name == "if":
            return value(children[1 if value(children[0], word, x) else 2], word, x)
        arguments = [value(child, word, x) for child in children]
        if name not in ("even", "odd", "self"):
            return MEANINGS[name](*arguments)
        calls.append(name)
        if len(calls) > PARITY.max_calls:
            raise OverflowError
        called = word if name == "self" else name
        return value(definitions[called], called, arguments[0])

    try:
        return value(definitions[word], word, argument)
    except ArithmeticError:
        return mt.UNDEFINED


def learn(**options):
    match = mt.NoisyMatch(SAID, reliability=0.6, outcomes=2)
    return mt.learn(LEXICON, inputs=USES, log_likelihood=match, max_size=7, **options)


def test_words_call_each_other():
    assert [LEXICON.evaluate(MUTUAL, ("even", n)) for n in range(4)] == [True, False, True, False]
    assert LEXICON.evaluate(MUTUAL, ("odd", 1)) is True
    assert LEXICON.evaluate(MUTUAL, ("odd", 3)) is mt.UNDEFINED  # it needs 7 calls


def test_drawn_lexicons_print_parse_and_run_as_they_plainly_should():
    for seed in range(60):
        program = LEXICON.sample(max_size=20, seed=seed)
        assert seed % 10 or LEXICON.parse(str(program)) == program
        parts = LEXICON.definitions(program).values()
        assert LEXICON.log_prior(program) == pytest.approx(sum(map(PARITY.log_prior, parts)))
        for use in USES:
            assert LEXICON.evaluate(program, use) is plainly(program, *use)


@pytest.mark.parametrize("text", ["even: odd(x); odd: even(x)", "even: odd(dec(x)); odd: self(x)"])
def test_words_that_call_each_other_for_ever_are_undefined(text):
    deep = mt.Lexicon(LEXICON.words, mt.Grammar(TEXT, meanings=MEANINGS, max_calls=2_000))
    assert deep.evaluate(text, ("even", 1)) is mt.UNDEFINED


def test_exact_agrees_with_a_listing():
    joint = {}
    for program in LEXICON.enumerate(max_size=7):
        hits = sum(plainly(program, *use) is said for use, said in zip(USES, SAID, strict=True))
        joint[program] = math.exp(LEXICON.log_prior(program)) * 0.8**hits * 0.2 ** (5 - hits)
    posterior, evidence = learn(), sum(joint.values())
    assert posterior.log_evidence == pytest.approx(math.log(evidence), abs=1e-10)
    for program, probability in posterior.most_probable(20):
        assert probability == pytest.approx(joint[program] / evidence)
    true = sum(mass for p, mass in joint.items() if plainly(p, "odd", 5) is True) / evidence
    predicted = posterior.predict([("odd", 5)])
    assert predicted.query("output == True")["probability"].item() == pytest.approx(true)


def test_the_sampler_agrees_with_exact():
    mean_size = sum(program.size * share for program, share in learn().most_probable(10_000))
    sampled = learn(method="mh", steps=4_000, chains=2, temperatures=(1, 2), jobs=1)
    assert abs(errors_from(mean_size, sampled.trace.posterior["size"].values)) < 4


def test_words_may_bind_variables():
    grammar = mt.Grammar(
        's: "some(" set "," bind{x, s} ")" -> some | "big(" x ")" -> big | "any()" -> call'
        '| "not(" s ")" -> not\nset: "S"\nx: VAR',
        meanings={
            "some": lambda items, body: any(map(body, items)),
            "big": lambda item: item > 5,
            "call": mt.Word("any"),
            "not": lambda truth: not truth,
            "set": mt.INPUT,
        },
        domains={"x": lambda items: items},
    )
    uses = [(word, items) for word in ("any", "none") for items in ((1, 9), (1, 2), ())]
    match = mt.NoisyMatch([True, False, False, False, True, True], reliability=1, outcomes=1)
    lexicon = mt.Lexicon(["any", "none"], grammar)
    posterior = mt.learn(lexicon, inputs=uses, log_likelihood=match, max_size=8)
    assert posterior.top(1)["program"][0] == "any: some(S,x1.big(x1)); none: not(any())"


def test_random_words_draw_afresh_at_each_call():
    grammar = mt.Grammar(
        's: "coin" -> coin | "one()" -> call | "(" s "+" s ")" -> add',
        meanings={
            "coin": lambda: int(pyro.sample("flip", dist.Bernoulli(0.5))),
            "call": mt.Word("one"),
            "add": lambda a, b: a + b,
        },
        max_calls=3,
    )
    lexicon, text = mt.Lexicon(["one", "two"], grammar), "one: coin; two: (one()+one())"
    match = mt.NoisyMatch([1, 2], reliability=1, outcomes=1)
    posterior = mt.learn(lexicon, inputs=["one", "two"], log_likelihood=match, max_size=5)
    assert posterior.score(text) == pytest.approx(lexicon.log_prior(text) + math.log(1 / 8))


def test_a_lexicon_is_saved_pruned_and_weighted_as_a_grammar_is():
    lexicon = mt.Lexicon(['say "é"', "even", "odd"], PARITY.without("broken"))
    lexicon = lexicon.without("self").with_weights({"not": 5})
    saved = json.loads(json.dumps(lexicon.to_dict()))
    for meanings in (MEANINGS, lexicon.meanings):
        again = mt.Lexicon.from_dict(saved, meanings)
        assert again == lexicon and again.to_dict() == saved
        assert again.evaluate(f'say "é": odd(x); {MUTUAL}', ('say "é"', 1)) is True
    assert pickle.loads(pickle.dumps(mt.Lexicon.from_dict(saved))).words == lexicon.words
    assert mt.Grammar.from_dict(saved) == lexicon


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: mt.Lexicon("even", PARITY), "list of words"),
        (lambda: mt.Lexicon([], PARITY), "at least one"),
        (lambda: mt.Lexicon(["even", "odd", "even"], PARITY), "listed twice"),
        (lambda: mt.Lexicon(["even", 3], PARITY), "one line of text"),
        (lambda: mt.Lexicon(["even", "od"], PARITY), "unknown word 'odd'"),
        (lambda: mt.Lexicon(["even", "odd"], LEXICON), "then a Grammar"),
        (lambda: mt.Lexicon(["a"], mt.Grammar('lexicon: "1"')), "rename yours"),
        (lambda: mt.Lexicon.from_dict(PARITY.to_dict()), "has no words"),
        (lambda: mt.Grammar(TEXT, meanings=MEANINGS | {"if": mt.Word("odd")}), "cannot be Word"),
        (lambda: PARITY.evaluate("T", 1), "use Lexicon"),
        (lambda: LEXICON.evaluate(MUTUAL, 1), "a word and its argument"),
        (lambda: LEXICON.evaluate(MUTUAL, "odd"), "a word and its argument"),
        (lambda: LEXICON.evaluate(MUTUAL, ("eve", 1)), "did you mean 'even'"),
        (lambda: mt.learn(LEXICON, log_likelihood=len, max_size=5), "needs inputs"),
    ],
)
def test_mistakes_are_named(attempt, message):
    with pytest.raises(mt.MentaleseError, match=message):
        attempt()
