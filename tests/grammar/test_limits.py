"""Guards on speed and memory, which count nodes, edges and batches instead of seconds."""

from pathlib import Path

import numpy as np
import pytest

import mentalese as mt
from mentalese.grammar.forest import Numbering, assembly
from mentalese.grammar.sequences import forests
from mentalese.grammar.sequences.forests import Demand, build_forest

GEO, ADHOC = mt.language("geo"), mt.language("geo+adhoc")


@pytest.fixture
def batches(monkeypatch):
    """Nodes and edges of each batch as expanded, before the empty ones are pruned."""
    sizes = []

    def assemble(first_edge, label, *others):
        sizes.append((len(first_edge) - 1, len(label)))
        return assembly.assemble(first_edge, label, *others)

    monkeypatch.setattr(forests, "assemble", assemble)
    return sizes


def random_demands(count, known, length):
    rows = np.random.default_rng(0).integers(8, size=(count, known)).tolist()
    return [Demand(tuple(row), length) for row in rows]


def test_the_forest_of_the_adults_trials_stays_small(batches):
    trials = (Path(__file__).parents[1] / "reference" / "adult_trials.csv").read_text().split()[1:]
    forest = build_forest(ADHOC, [Demand(tuple(map(int, trial)), 8) for trial in trials])
    [(nodes, edges)] = batches
    assert forest.n_nodes <= 6_500
    assert forest.n_edges <= 17_000
    assert nodes <= 15_000
    assert edges <= 28_000


def test_few_nodes_of_random_sequences_are_expanded_in_vain(batches):
    forest = build_forest(GEO, random_demands(1000, 8, 8))
    [(nodes, edges)] = batches
    assert nodes <= 2 * forest.n_nodes
    assert edges <= 2 * forest.n_edges


@pytest.mark.parametrize("language", [GEO, ADHOC], ids=["geo", "geo+adhoc"])
def test_sequences_of_32_points(language):
    sequences = [tuple(range(8)) * 4, (5,) * 32, *(d.prefix for d in random_demands(3, 32, 32))]
    table = mt.score(sequences, language)
    assert table["complexity"].tolist()[:2] == [6, 4]
    for sequence, row in zip(sequences, table.itertuples(), strict=True):
        shortest = language.parse(row.shortest)
        assert (shortest.run(sequence[0]), shortest.size) == (sequence, row.complexity)
        assert -np.inf < row.log_weight < 0


def test_a_forest_past_its_budget_is_refused_after_one_batch(batches):
    with pytest.raises(mt.LimitError, match="memory budget of 60,000,000 edges"):
        build_forest(ADHOC, random_demands(1000, 20, 64) * 100)
    [(nodes, _)] = batches
    assert nodes <= 100_000


@pytest.mark.parametrize("order", [1, -1])
def test_a_forest_of_mixed_lengths_within_its_budget_is_built(monkeypatch, order):
    demands = (random_demands(20, 24, 24) + random_demands(1500, 4, 4))[::order]
    monkeypatch.setattr(forests, "_BATCH_WORK", 2000)
    parts = list(forests.forests_in_batches(GEO, demands))
    monkeypatch.setattr(assembly, "MAX_EDGES", 2 * sum(part.n_edges for part in parts))
    counts = [count for part in parts for count in Numbering(part).counts]
    assert Numbering(build_forest(GEO, demands)).counts == counts


def test_a_batch_with_too_many_nodes_is_refused(monkeypatch):
    monkeypatch.setattr(forests, "_MAX_BATCH_NODES", 1 << 14)
    with pytest.raises(mt.LimitError, match="16,384 nodes"):
        build_forest(ADHOC, random_demands(50, 32, 32))


@pytest.mark.parametrize(
    ("demand", "cause"),
    [
        (Demand((0,) * 65, 65), "limit of 64"),
        (Demand((0, 1, 2), 2), "longer than length 2"),
        (Demand((0, 8), 2), "unknown point 8"),
        (Demand((0, 1), 2, -1), "unknown point -1"),
        (Demand((), 2), "no first point"),
    ],
)
def test_a_bad_demand_never_reaches_compiled_code(demand, cause):
    with pytest.raises(mt.MentaleseError, match=cause):
        build_forest(GEO, [Demand((0,), 1), demand])


def test_an_empty_prefix_holds_every_program():
    forest = build_forest(GEO, [Demand((), 4, 0), Demand((), 4, "any")])
    assert Numbering(forest).counts == [258_936, 8 * 258_936]


@pytest.mark.parametrize(
    ("work", "also"),
    [
        (lambda: mt.Language(17, {"+0": {"rotate": 0}}), mt.LanguageError),
        (lambda: mt.Language(2, {f"A{n}": [0, 1] for n in range(65)}), mt.LanguageError),
        (lambda: GEO.extend({f"A{n}": {"rotate": 1} for n in range(60)}), mt.LanguageError),
        (lambda: mt.language("large.toml"), mt.LanguageError),
        (lambda: mt.simulate(4, 10_000_001), mt.DataError),
        (lambda: mt.read("0123", pad_to=65), mt.DataError),
        (lambda: mt.coding_theorem(sample=10_000_001), mt.MentaleseError),
    ],
)
def test_a_limit_raises_a_limit_error_that_is_also_of_its_kind(work, also, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("large.toml").write_text("points = 17\natoms = { A = { rotate = 0 } }")
    with pytest.raises(mt.LimitError) as caught:
        work()
    assert isinstance(caught.value, also)


def test_too_few_points_are_a_mistake_and_no_limit():
    with pytest.raises(mt.LanguageError) as caught:
        mt.Language(1, {"+0": [0]})
    assert not isinstance(caught.value, mt.LimitError)
