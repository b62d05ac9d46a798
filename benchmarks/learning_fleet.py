"""The compiled kernel and merging, beside Fleet if there is a program built on it. CPU time.

    python benchmarks/learning_fleet.py --fleet PATH

docs/searching.md says what that program must do.
"""

import argparse
import math
import subprocess
import time
import warnings
from contextlib import closing
from pathlib import Path
from statistics import median

from learning_recursive_tasks import COUNTER, NUMBER_WORDS, SORTING
from learning_tasks import ARITHMETIC, BOOLEAN, QUADRATIC

import mentalese as mt
from mentalese.inference.learning.compiled.chain import CompiledChain
from mentalese.inference.learning.compiled.moves import Mixture
from mentalese.inference.learning.learning_task import LearningTask

ROUNDS = 3
SEEDS = 11
SEARCHES = 21
PEER_SECONDS = 1
PATIENCE = 10  # seconds, after which a search has not arrived
LADDER = [5 ** (rung / 4) for rung in range(5)]
STEPS_FOR_VARIATION = 3_000_000
CELLS = 50


def arguments(task):
    names = ("grammar", "inputs", "max_size")
    return {name: getattr(task, name) for name in names} | {"log_likelihood": task.likelihood}


# With the steps of a run that measures the rate.
TASKS = {
    "arithmetic": (arguments(ARITHMETIC), 3_000_000),
    "boolean": (arguments(BOOLEAN), 3_000_000),
    "quadratic": (arguments(QUADRATIC), 3_000_000),
    "number_words": (NUMBER_WORDS, 1_000_000),
    "sorting": (SORTING, 100_000),
}
BEST = {"quadratic": "(x*(1+x))", "number_words": COUNTER}


def timed(work, *given, **options):
    began = time.process_time()
    result = work(*given, **options)
    return time.process_time() - began, result


def sample(task, steps, seed, warmup=0):
    options = {"steps": steps, "warmup": warmup, "chains": 1, "seed": seed, "jobs": 1}
    return mt.learn(**task, method="mh", kernel="compiled", **options)


def new_chain(task, temperatures, seed, steps, mixture=None):
    named = {"likelihood" if key == "log_likelihood" else key: part for key, part in task.items()}
    posed = LearningTask(**named, particles=1)
    chain = CompiledChain(posed, temperatures, seed, steps, mixture)
    chain.start()
    return closing(chain)


def regenerate_only(task, steps, seed):
    with new_chain(task, [1], seed, steps, Mixture(0.0, 0.0)) as chain:
        chain.advance([steps])


def search(task, target, seed):
    """Seconds until a tempered chain has seen a score of `target`."""
    began = time.process_time()
    with new_chain(task, LADDER, seed, 100_000) as chain:
        while (spent := time.process_time() - began) < PATIENCE:
            if max(scored.score for scored in chain.best()) >= target:
                return spent
            chain.advance([2_000])
    return math.inf


def run_peer(fleet, name, mode, seed, seconds, target=0.0):
    """Its steps, its CPU seconds, and the best score that it saw."""
    line = [fleet.resolve(), name, mode, str(seed), str(seconds), str(target)]
    return [float(word) for word in subprocess.check_output(line, text=True).split()]


def compare_rates(fleet, name):
    task, steps = TASKS[name]
    ours, plain, theirs = [], [], []
    for seed in range(ROUNDS):
        ours.append(steps / timed(sample, task, steps, seed)[0])
        if fleet:
            taken, seconds, _ = run_peer(fleet, name, "rate", seed, PEER_SECONDS)
            theirs.append(taken / seconds)
        plain.append(steps / timed(regenerate_only, task, steps, seed)[0])
    line = f"{name}: {median(ours):,.0f} steps/s ({median(plain):,.0f} by regeneration alone)"
    if fleet:
        ratios = [median(rates) / median(theirs) for rates in (ours, plain)]
        line += f"; Fleet {median(theirs):,.0f}; ratio {ratios[0]:.1f} ({ratios[1]:.1f})"
    print(line, flush=True)


def compare_searches(fleet, name):
    task = TASKS[name][0]
    target = sample(task, 1, 0).score(BEST[name]) - 1e-4
    times = {"ours": [], "Fleet": []}
    for seed in range(SEARCHES):
        times["ours"].append(search(task, target, seed))
        if fleet:
            _, seconds, best = run_peer(fleet, name, "search", seed, PATIENCE, target)
            if best > target + 1e-3:
                raise SystemExit(f"the peer scored {best} on {name}, so its task is not ours")
            times["Fleet"].append(seconds if best >= target else math.inf)
    results = [
        f"{who} {median(seconds):.2f} s ({sum(map(math.isfinite, seconds))} of {SEARCHES} arrived)"
        for who, seconds in times.items()
        if seconds
    ]
    print(f"{name}, median time to the best program: {'; '.join(results)}", flush=True)


def variation(sampled, reference):
    """Total variation over the reference's most probable programs, and one cell for the rest."""
    gaps = [sampled.probability(p) - share for p, share in reference.most_probable(CELLS)]
    return (sum(map(abs, gaps)) + abs(sum(gaps))) / 2


def measure_accuracy():
    task = TASKS["quadratic"][0]
    reference = mt.learn(**task, method="merge", threshold=1e-11)
    steps = STEPS_FOR_VARIATION
    runs = [timed(sample, task, steps, seed, steps // 10) for seed in range(SEEDS)]
    distances = [variation(posterior, reference) for _, posterior in runs]
    print(
        f"quadratic, {steps:,} steps: median {median(seconds for seconds, _ in runs):.2f} s, total "
        f"variation {median(distances):.3f} ({min(distances):.3f} to {max(distances):.3f})"
    )
    for threshold in (1e-5, 1e-8, 1e-9, None):
        seconds, merged = timed(mt.learn, **task, method="merge", threshold=threshold)
        missed = -math.expm1(merged.log_evidence - reference.log_evidence)
        print(
            f"quadratic, merged to {merged.threshold:g}: {seconds:.2f} s, misses {missed:.2%}, "
            f"last change {merged.last_change:.3f}, bound {merged.error_bound:.3f}"
        )


def main(fleet: Path | None = None) -> None:
    if fleet is None:
        print("No peer: give --fleet the path of a program built on github.com/piantado/Fleet")
    with warnings.catch_warnings():
        # These runs are timed, not run to convergence.
        warnings.simplefilter("ignore", mt.MentaleseWarning)
        small = TASKS["boolean"][0]
        sample(small, 1_000, 0), mt.learn(**small, method="merge")  # loads the compiled code
        seconds = median(timed(sample, small, 1_000, seed)[0] for seed in range(SEEDS))
        print(f"a whole run of 1,000 steps: {seconds * 1e3:.0f} ms")
        for name in TASKS:
            compare_rates(fleet, name)
        unbounded = NUMBER_WORDS | {"log_prior_at_most": math.inf}
        rate = median(500_000 / timed(sample, unbounded, 500_000, n)[0] for n in range(ROUNDS))
        print(f"number_words with no bound stated for log_prior: {rate:,.0f} steps/s")
        for name in BEST:
            compare_searches(fleet, name)
        measure_accuracy()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="The compiled kernel, beside Fleet.")
    parser.add_argument("--fleet", type=Path, metavar="PATH", help="a program built on Fleet")
    main(parser.parse_args().fleet)
