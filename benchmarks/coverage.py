"""The real coverage of the 95% intervals, and the real level and the power of the 5% tests.

    python -m benchmarks.coverage [--studies 1000] [--rows]

This simulates whole studies, retraining in every fold, and checks the intervals against each
method's true headline: its mean over all studies of that design and size. It exits with 1 if
painnet's intervals cover under 93% in any row, or its test rejects over 6%.
"""

import argparse
import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import torch
from joblib import Parallel, delayed

from benchmarks.coverage_studies import DESIGNS, EFFECTS, Design
from painnet.evaluation.headline import Headline
from painnet.evaluation.intervals import mean_over_people
from painnet.report.terminal import aligned

# Other factors on the variance, by the number of people. Student's has no floors either.
FACTORS = {
    "Student's t": lambda people: 1,
    "Variance × 1.5": lambda people: 1.5,
    "Variance × 1.75": lambda people: 1.75,
    "Nadeau and Bengio": lambda people: 1 + people / (people - 1),
}
OWN = "painnet"


def headlines(design: Design, random: np.random.Generator, people: int, effect: float):
    subjects, aims, outputs = design.study(random, people, effect)
    if design.labels != "ratings":
        return [Headline.of_classes(subjects, aims > 0, own > 0, 2) for own in outputs]
    others = (aims.sum() - np.bincount(subjects, aims)) / (len(aims) - design.samples)
    return [Headline.of_ratings(subjects, aims, own, others[subjects]) for own in outputs]


def judged(method: str, first: Headline, second: Headline) -> tuple[list[list[float]], float]:
    """Each channel's interval, and the p value of their difference."""
    differences = first.scores - second.scores
    if method == OWN:
        inflation = max(first.inflation, second.inflation)
        return [first.interval, second.interval], mean_over_people(differences, 0).inflated(
            inflation
        ).p()
    factor = FACTORS[method](len(differences))
    one, other, between = (
        mean_over_people(own).inflated(factor) for own in (first.scores, second.scores, differences)
    )
    between = replace(between, variance=max(between.variance, 1e-30))
    return [one.ends(), other.ends()], between.p()


def simulate(name: str, people: int, signal: str, count: int) -> list[dict[str, object]]:
    torch.set_num_threads(1)
    random = np.random.default_rng([people, round(100 * EFFECTS[signal])])
    studies = [headlines(DESIGNS[name], random, people, EFFECTS[signal]) for _ in range(count)]
    truth, chance = np.mean([[own.value for own in pair] for pair in studies]), studies[0][0].chance
    rows = []
    for method in (OWN, *FACTORS):
        intervals, p = zip(*(judged(method, *pair) for pair in studies), strict=True)
        low, high = np.reshape(intervals, (-1, 2)).T
        rows.append(
            {"method": method, "design": name, "people": people, "signal": signal, "truth": truth}
            | {"covers": np.mean((low <= truth) & (truth <= high)), "width": np.mean(high - low)}
            | {"beyond": np.mean(high < chance if chance == 1 else low > chance)}
            | {"rejects": np.mean(np.array(p) <= 0.05)}
        )
    return rows


def summary(rows: pd.DataFrame, by: str) -> list[str]:
    table = [["", "Least coverage", "Noise beyond chance", "Equals told apart", "Power", "Width"]]
    for name, own in rows.groupby(by, sort=False):
        noise = own["signal"] == "none"
        shares = own["covers"].min(), own["beyond"][noise].max(), own["rejects"].max()
        shares += (own["beyond"][~noise].mean(),)
        table.append([name, *(f"{share:.1%}" for share in shares), f"{own['width'].mean():.3f}"])
    return ["", *aligned(table)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000, help="for each row")
    parser.add_argument("--people", type=int, nargs="+", default=[10, 20, 40])
    parser.add_argument("--rows", action="store_true", help="print every row")
    options = parser.parse_args()
    jobs = (
        delayed(simulate)(*row, options.studies)
        for row in product(DESIGNS, options.people, EFFECTS)
    )
    rows = pd.DataFrame([row for rows in Parallel(-1)(jobs) for row in rows])
    own = rows[rows["method"] == OWN]
    if options.rows:
        print(own.drop(columns="method").round(3).to_string(index=False))
    print(*summary(own, "design"), *summary(rows, "method"), sep="\n")
    sys.exit(int(own["covers"].min() < 0.93 or own["rejects"].max() > 0.06))


if __name__ == "__main__":
    main()
