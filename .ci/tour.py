"""A short tour that uses every dependency. Run it in an empty folder."""

import subprocess
import sys
import warnings
from pathlib import Path

import pandas as pd

import mentalese as mt

warnings.simplefilter("ignore", mt.MentaleseWarning)  # the chains are too short to converge
brief = {"chains": 2, "draws": 30, "warmup": 30, "progress": False, "jobs": 1}

trials = pd.DataFrame({"subject": ["ann", "ann", "bob"], "sequence": ["0011", "0101", "0000"]})
trials.to_excel("trials.xlsx", index=False)
trials.to_json("trials.json")
data = mt.read("trials.xlsx", "binary")
assert list(data) == list(mt.read("trials.json", "binary")) == ["0011", "0101", "0000"]
assert mt.language("geo").parse("[REP[+1]^3]").run(0) == (1, 2, 3)
assert mt.coding_theorem("geo", lengths=4).regression["slope"][0] < 0

fit = mt.fit(data, "binary", **brief | {"jobs": 2})
fit.save("saved")
assert (mt.load("saved").theta - fit.theta).abs().max() < 1e-12
selection = fit.select(progress=False, jobs=1)
selection.language.save("pruned.toml")
mt.report(selection, "selection.html")

guesses = pd.DataFrame({"prefix": ["00", "01", "00"], "response": [0, 0, 1], "count": [18, 9, 2]})
nuts = mt.fit(guesses, "binary", method="nuts", **brief)
assert nuts.predict("00", 3)["probability"][0] > 0.6
assert len(mt.compare({"nuts": nuts})) >= 1
mt.report(nuts, "report.html")
assert "data:image/png" in Path("report.html").read_text("utf-8")

meanings = {"x": mt.INPUT, "add": lambda a, b: a + b}
grammar = mt.Grammar('s: "x" -> x | "(" s "+" s ")" -> add', meanings=meanings)
doubling = mt.NoisyMatch([2, 4, 6], reliability=0.99, outcomes=10)
posterior = mt.learn(grammar, inputs=[1, 2, 3], log_likelihood=doubling, max_size=5)
assert posterior.probability("(x+x)") > 0.99

command = [sys.executable, "-m", "mentalese", "score"]
subprocess.run([*command, "--help"], check=True, stdout=subprocess.DEVNULL)
options = ["trials.xlsx", "--language", "binary", "--where", "subject=bob"]
assert "\n0000," in subprocess.check_output([*command, *options], text=True)
print("The tour passed")
