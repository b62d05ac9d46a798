"""Inferring weights when some derivations fail."""

import math

import numpy as np
import pytest
import torch
from learning.binding_tasks import lists, quantifiers
from learning.tasks import errors_from
from pyro.infer import MCMC
from scipy import stats

import mentalese as mt
from mentalese.grammar.cfg.failures import Failures, FailuresOrTooLarge
from mentalese.grammar.cfg.size_forest import size_forest
from mentalese.grammar.forest import Weights

# The weights are b, v and 1 - b - v. A program is "1", or up to two binders over "1" or a variable.
NESTED = mt.Grammar(
    's: "λ" bind{s, s} -> binder | VAR -> var | "1" -> one',
    meanings={"binder": lambda f: (f("a"), f("b")), "one": lambda: 1},
    weights={"binder": 3, "var": 5, "one": 2},
    max_bound=2,
)
PROGRAMS = list(NESTED.enumerate())


def success(b, v):
    return (1 - b - v) + (b + b * b) * (1 - b)


def test_the_chance_of_not_failing_is_the_weight_of_all_programs():
    assert Failures(NESTED.rules).log_success(np.log([0.3, 0.5, 0.2]))[0] == pytest.approx(
        math.log(success(0.3, 0.5))
    )
    for grammar in (quantifiers(), lists()):
        log_theta = grammar.productions.log_theta()
        total = Weights(size_forest(grammar.rules, 150), log_theta).log_totals[0]
        assert Failures(grammar.rules).log_success(log_theta)[0] == pytest.approx(total, abs=1e-4)


def test_a_part_that_cannot_fail_may_never_end():
    grammar = mt.Grammar(
        's: bind{x, x} t -> closed | x -> open\nx: VAR\nt: t t -> two | "a" -> a',
        weights={"two": 9},
    )
    failures, log_theta = Failures(grammar.rules), grammar.productions.log_theta()
    assert failures.log_success(log_theta)[0] == pytest.approx(math.log(0.5))
    assert failures.sample_counts(log_theta, 50, np.random.default_rng(0))[3:].sum() == 0


@pytest.mark.parametrize(
    "grammar", [quantifiers(), lists(), quantifiers().with_weights({"and": 9})]
)
@pytest.mark.parametrize("cap", [None, 7])
def test_the_gradient_agrees_with_differences_and_with_the_failures_drawn(grammar, cap):
    failures = FailuresOrTooLarge(grammar.rules, cap) if cap else Failures(grammar.rules)
    productions = grammar.productions
    log_theta, rng = productions.log_theta(), np.random.default_rng(0)

    def on_simplex(gradient):
        totals = {name: gradient[at].sum() for name, at in productions.nonterminals.items()}
        return gradient - np.exp(log_theta) * [totals[p.nonterminal] for p in productions]

    def nudged(name, step):
        other = grammar.with_weights({name: productions[name].weight * math.exp(step)})
        return failures.log_success(other.productions.log_theta())[0]

    gradient = on_simplex(failures.log_success(log_theta)[1])
    differences = [(nudged(name, 1e-5) - nudged(name, -1e-5)) / 2e-5 for name in productions.names]
    assert gradient == pytest.approx(differences, abs=1e-6)
    # The score of the failures before a success has the mean that 1 / P(success) calls for.
    scores = [on_simplex(failures.sample_counts(log_theta, 1000, rng)) / 1000 for _ in range(60)]
    assert (np.abs(np.mean(scores, axis=0) + gradient) <= 4 * stats.sem(scores) + 1e-9).all()


def test_the_strings_probabilities_sum_to_one_for_each_person():
    texts = [str(program) for program in PROGRAMS]
    strings = mt.Strings.of(texts * 2, subject=["a"] * len(texts) + ["b"] * len(texts))
    data = mt.observations(strings, NESTED, by="subject")
    chances = data.log_prob(torch.tensor([[0.3, 0.5, 0.2], [0.6, 0.1, 0.3]]).double().log()).exp()
    sums = data.table.assign(chance=chances.numpy()).groupby("subject")["chance"].sum()
    assert list(sums) == pytest.approx([1, 1])


@pytest.mark.parametrize("options", [{"glide": False}, {}], ids=["plain", "hamiltonian"])
def test_gibbs_has_the_exact_posterior_means(options):
    strings = mt.Strings.of(["1", "λs1.s1", "λs1.λs2.s2"], count=[4, 3, 1])
    b, v = np.random.default_rng(0).dirichlet(np.ones(3), 400_000).T[:2]
    likelihood = (1 - b - v) ** 4 * (b * v) ** 3 * b * b * v / success(b, v) ** 8
    torch.manual_seed(0)
    mcmc = MCMC(mt.Gibbs(mt.pcfg, **options), 600, 60, disable_progbar=True)
    mcmc.run(mt.observations(strings, NESTED), mt.Dirichlet(1.0))
    (draws,) = mcmc.get_samples().values()
    for at, weight in enumerate((b, v)):
        assert errors_from(np.average(weight, weights=likelihood), draws[:, at].exp()) < 4


@pytest.mark.filterwarnings("ignore::mentalese.MentaleseWarning")
@pytest.mark.parametrize(
    ("method", "likelihood"),
    [("gibbs", "joint"), ("gibbs", "conditional"), ("nuts", "conditional")],
)
def test_weights_are_recovered_from_concepts_and_the_fit_is_saved(method, likelihood, tmp_path):
    rng = np.random.default_rng(0)
    values = [NESTED.evaluate(NESTED.sample(max_size=2, seed=rng)) for _ in range(2000)]
    options = {"chains": 1, "warmup": 50, "draws": 50, "progress": False}
    concepts = mt.Concepts.of(values, max_size=2)
    fit = mt.fit(concepts, NESTED, method=method, likelihood=likelihood, **options)
    # Counting the productions of the successes alone would give 0.34, 0.24 and 0.42.
    assert list(fit.theta) == pytest.approx([0.3, 0.5, 0.2], abs=0.04)
    fit.save(tmp_path / "fit")
    assert mt.load(tmp_path / "fit").language == NESTED
    assert mt.load(tmp_path / "fit", language=NESTED).programs().equals(fit.programs())


def test_nuts_gets_the_gradient_of_the_strings_likelihood():
    data = mt.observations(mt.Strings.of([str(program) for program in PROGRAMS]), NESTED)
    logits = torch.tensor([0.3, -0.2, 0.5], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda free: data.log_prob(free.log_softmax(0)), logits)
