"""`log_prior` and `RationalRules`, against listings and integrals."""

import math
from collections import Counter

import pyro
import pyro.distributions as dist
import pytest
from learning.binding_tasks import QUANTIFIERS
from learning.tasks import RECURSIVE, errors_from
from scipy import integrate, stats

import mentalese as mt

SUMS = RECURSIVE.grammar
MATCH = mt.NoisyMatch([2, 4], reliability=0.5, outcomes=10)
BITS = mt.Grammar('s: "0" s -> more | "1" -> stop')


def learn(log_prior, grammar=SUMS, **options):
    options |= {"inputs": [1, 2], "log_likelihood": MATCH, "log_prior": log_prior}
    return mt.learn(grammar, **{"max_size": 5} | options)


def no_double_negation(program):
    return -math.inf if "--" in str(program) else program.size / 2


def test_exact_adds_the_prior_to_the_grammars():
    plain, own = learn(None), learn(no_double_negation)
    joint = {
        p: math.exp(plain.score(p) + no_double_negation(p)) for p in SUMS.enumerate(max_size=5)
    }
    evidence = sum(joint.values())
    assert own.log_evidence == pytest.approx(math.log(evidence))
    expected = {program: mass / evidence for program, mass in joint.items() if mass}
    assert dict(own.most_probable(100)) == pytest.approx(expected)
    assert own.probability("--x") == 0
    assert own.best(1)["log_prior"][0] == pytest.approx(SUMS.log_prior("(x+x)") + 1.5)
    ten = sum(share for program, share in expected.items() if SUMS.evaluate(program, 5) == 10)
    assert own.predict([5]).query("output == 10")["probability"].item() == pytest.approx(ten)
    assert math.isnan(own.prior_left_out) and "with log_prior" in repr(own)


@pytest.mark.parametrize("kernel", ["python", "compiled"])
@pytest.mark.parametrize("prior", [no_double_negation, mt.RationalRules(0.3)], ids=["own", "rules"])
def test_samplers_agree_with_exact_and_do_not_temper_the_prior(prior, kernel):
    exact = learn(prior)
    shares = exact.most_probable(100)
    scores = dict(zip(*exact.best(100)[["program", "score"]].to_numpy().T, strict=True))
    sampled = learn(prior, method="mh", steps=8_000, chains=2, temperatures=(1, 3), kernel=kernel)
    draws = sampled.trace.posterior
    assert errors_from(sum(p.size * share for p, share in shares), draws["size"]) < 4
    assert errors_from(sum(scores[str(p)] * s for p, s in shares), draws["log_posterior"]) < 4


def test_a_program_that_the_prior_rules_out_is_never_run():
    grammar = mt.Grammar.from_dict(SUMS.to_dict(), {**SUMS.meanings, "neg": lambda a: {}[a]})
    for options in ({}, {"method": "mh", "steps": 2_000}):
        posterior = learn(lambda p: -math.inf if "neg" in p.productions else 0, grammar, **options)
        assert posterior.top(1)["program"][0] == "(x+x)"


def test_a_list_of_priors_is_their_sum():
    rules, program = mt.RationalRules(2), SUMS.parse("(x+x)")
    expected = rules.log_prior(SUMS, program) + no_double_negation(program) + MATCH((2, 4))
    assert learn([rules, no_double_negation]).score(program) == pytest.approx(expected)


def test_a_prior_serves_random_programs():
    meanings = {"more": lambda n: n + int(pyro.sample("flip", dist.Bernoulli(0.5))), "stop": int}
    coins = mt.Grammar.from_dict(BITS.to_dict(), meanings)
    once = mt.NoisyMatch([1], reliability=1, outcomes=1)
    posterior = mt.learn(coins, log_likelihood=once, log_prior=mt.RationalRules(1), max_size=3)
    assert posterior.log_evidence == pytest.approx(math.log(1 / 6 * 1 / 2 + 1 / 12 * 1 / 2))


def test_rational_rules_is_the_integral_over_the_weights():
    density = stats.beta(2.5, 1).pdf
    integral = integrate.quad(lambda more: more**3 * (1 - more) * density(more), 0, 1)[0]
    for grammar in (BITS, BITS.with_weights({"more": 9})):
        found = mt.RationalRules({"more": 2.5}).log_prior(grammar, "0001")
        assert found == pytest.approx(math.log(integral))
    assert mt.RationalRules().log_prior(BITS.with_weights({"more": 0}), "1") == 0
    assert mt.RationalRules().log_prior(BITS.with_weights({"more": 0}), "01") == -math.inf


def test_words_share_the_weights_that_are_integrated_out():
    lexicon = mt.Lexicon(["a", "b"], BITS)
    assert mt.RationalRules().log_prior(lexicon, "a: 1; b: 1") == pytest.approx(math.log(1 / 3))


def test_a_production_is_counted_across_scopes_and_variables_still_share_theirs():
    grammar = QUANTIFIERS.grammar
    program = grammar.parse("some(S,x1.some(S,x2.bigger(x1,x2)))")
    counts, expected = Counter(program.productions), 2 * math.log(1 / 2)
    for nonterminal in {rule.nonterminal for rule in grammar.rules.written}:
        uses = [counts[r.name] for r in grammar.rules.written if r.nonterminal == nonterminal]
        expected += sum(math.lgamma(1 + n) for n in uses) + math.lgamma(len(uses))
        expected -= math.lgamma(len(uses) + sum(uses))
    assert mt.RationalRules().log_prior(grammar, program) == pytest.approx(expected)


def test_an_exception_in_the_prior_names_its_program():
    with pytest.raises(KeyError) as raised:
        learn(lambda program: {"x": 0.0}[str(program)], max_size=1)
    assert raised.value.__notes__ == ["raised by log_prior on the program 1"]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: learn(-3.0), "must be a function of a program"),
        (lambda: learn(mt.RationalRules), "must be a function of a program"),
        (lambda: learn(lambda program: None), "log_prior must return one number"),
        (lambda: learn(lambda program: math.nan), "log_prior must return one number"),
        (lambda: learn(lambda program: -math.inf), "both log_prior and the data"),
        (lambda: learn(no_double_negation, max_size=30), 'use method="mh".*log_prior is given'),
        (lambda: learn(no_double_negation, method="merge"), "log_prior"),
        (lambda: learn(mt.RationalRules({"ad": 2})), "did you mean 'add'"),
        (lambda: learn([mt.RationalRules()] * 2), "twice"),
        (lambda: mt.RationalRules(0), "positive number"),
    ],
)
def test_mistakes_are_named(attempt, message):
    with pytest.raises(mt.MentaleseError, match=message):
        attempt()
