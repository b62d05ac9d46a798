"""The speed of the Python kernel and of `exact`, beside LOTlib3. Times are CPU time.

python benchmarks/learning_speed.py --lotlib3 PATH
"""

from __future__ import annotations

import argparse
import itertools
import statistics
import time
import warnings
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import learning_lotlib3
from learning_tasks import ARITHMETIC, BOOLEAN, QUADRATIC, Task

from mentalese.grammar.errors import MentaleseWarning

STEPS = 100_000
PEER_STEPS = 5_000
REPEATS = 3
SEEDS = 20
FIRST_BUDGET = 10_000
LAST_BUDGET = 5_000_000


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def sample(task: Task, steps: int, seed: int) -> Any:
    return task.learn(method="mh", steps=steps, warmup=0, chains=1, seed=seed, kernel="python")


def is_solved(posterior: Any) -> bool:
    """Whether the best program seen gives x² + x, on new inputs too."""
    best = posterior.grammar.parse(posterior.best(1)["program"][0])
    return all(posterior.grammar.evaluate(best, x) == x * x + x for x in range(1, 21))


def compare_rates(name: str, task: Task, with_peer: bool) -> None:
    ours, theirs = [], []
    for seed in range(REPEATS):
        ours.append(STEPS / timed(partial(sample, task, STEPS, seed))[0])
        if with_peer:
            states = learning_lotlib3.chain(task, PEER_STEPS, seed)
            theirs.append(PEER_STEPS / timed(partial(deque, states, 0))[0])
    rate = statistics.median(ours)
    line = f"{name}: {rate:,.0f} steps/s"
    if with_peer:
        peer = statistics.median(theirs)
        line += f"; LOTlib3 {peer:,.0f} steps/s; ratio {rate / peer:.1f}"
    print(line)


def time_to_solve(seed: int) -> tuple[float, int]:
    """The time and steps of the shortest run that solves the task, among runs 1.5 times apart."""
    for power in itertools.count():
        steps = round(FIRST_BUDGET * 1.5**power)
        seconds, posterior = timed(partial(sample, QUADRATIC, steps, seed))
        if is_solved(posterior):
            return seconds, steps
        if steps > LAST_BUDGET:
            break
    return float("inf"), steps


def main(lotlib3: Path | None = None) -> None:
    if lotlib3 is None:
        print("No peer: give --lotlib3 the path of a clone of github.com/piantado/LOTlib3")
    else:
        learning_lotlib3.load(lotlib3.resolve())
    with warnings.catch_warnings():
        # These runs are timed or stopped at the first solution, not run to convergence.
        warnings.simplefilter("ignore", MentaleseWarning)
        QUADRATIC.learn(max_size=3).top()  # loads the compiled passes
        compare_rates("arithmetic", ARITHMETIC, lotlib3 is not None)
        compare_rates("boolean", BOOLEAN, lotlib3 is not None)

        runs = [timed(lambda: QUADRATIC.learn(max_size=7).top(1)) for _ in range(REPEATS)]
        seconds = statistics.median(seconds for seconds, _ in runs)
        print(f"quadratic, exact to size 7: {runs[0][1]['program'][0]} in {seconds:.2f} s")

        times, steps = zip(*map(time_to_solve, range(SEEDS)), strict=True)
        print(
            f"quadratic, mh over {SEEDS} seeds: median {statistics.median(times):.2f} s "
            f"({statistics.median(steps):,.0f} steps), slowest {max(times):.2f} s"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="The speed of learn, beside LOTlib3.")
    parser.add_argument("--lotlib3", type=Path, metavar="PATH", help="a clone of LOTlib3")
    main(parser.parse_args().lotlib3)
