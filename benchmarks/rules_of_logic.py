"""The rule learner on rules of logic, and on random labels: `python -m benchmarks.rules_of_logic PART`.

The parts `in_view` and `sealed` learn the rules of `drawings.py`, and put their rows in results/learned_rules.csv. The
part `doubt` counts how often sure answers are right, and `random` counts the rules that random labels get.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd

import srpr
from benchmarks.drawings import IN_VIEW, PLAIN, SEALED, Problem, scattered
from srpr.reports import tables
from srpr.store.places import REFERENCE

DRAWS = 3
TESTED = 200  # pictures
TEST_SEED = 1000
TRIALS = 200
SURE = 0.9


def accuracies(dataset: str, problems: dict[str, Problem]) -> pd.DataFrame:
    """Each rule, learned from each draw of 40 pictures."""
    rows = []
    for name, problem in problems.items():
        test = problem.examples(TESTED, TEST_SEED)
        for seed in range(DRAWS):
            train = problem.examples(40, seed)
            start = time.process_time()
            learner = srpr.RuleLearner().fit(*train)
            seconds = time.process_time() - start
            which = {"profile": "cpu", "seed": seed, "dataset": dataset, "problem": name, "examples": 40}
            found = {"terms": len(learner.rule_.terms), "rule": str(learner.rule_), "seconds": seconds}
            rows.append(which | {"model": "rule", "accuracy": 100 * learner.score(*test)} | found)
    tables.merge(REFERENCE / "learned_rules.csv", pd.DataFrame(rows))
    return pd.DataFrame(rows)


def doubt() -> pd.DataFrame:
    """Of all 24 rules, from so few pictures that many are in doubt: the answers that are sure, and those right."""
    rows = []
    for problem in (IN_VIEW | SEALED).values():
        pictures, labels = problem.examples(TESTED // 4, TEST_SEED)
        for examples in (12, 20):
            chances = srpr.RuleLearner().fit(*problem.examples(examples, seed=0)).predict_proba(pictures)
            answers = {"is_sure": chances.max(1) >= SURE, "right": 100 * (chances.argmax(1) == labels)}
            rows.append(pd.DataFrame({"examples": examples} | answers))
    return pd.concat(rows).groupby(["examples", "is_sure"])["right"].agg(["size", "mean"]).reset_index()


def random_labels() -> pd.DataFrame:
    """The trials that get a rule. Where each picture is given three times, one copy is flipped and one is nudged."""
    rng = np.random.default_rng(0)
    pool = np.array([PLAIN.draw(scattered(PLAIN, rng), rng) for _ in range(200)])
    rows = []
    for times in (1, 3):
        for count in np.resize([12, 12, 20, 12, 20, 12, 20, 40], TRIALS):
            pictures, labels = rng.choice(pool, count, replace=False), np.arange(count) % 2
            versions = [pictures, pictures[:, :, ::-1], np.roll(pictures, 1, axis=1)][:times]
            learner = srpr.RuleLearner().fit(np.concatenate(versions), np.tile(labels, times))
            rows.append({"times_given": times, "pictures": count, "has_rule": bool(learner.rule_.terms)})
    trials = pd.DataFrame(rows).groupby(["times_given", "pictures"])["has_rule"]
    return trials.agg(trials="size", rules="sum").reset_index()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["in_view", "sealed", "doubt", "random"])
    part = parser.parse_args().part
    warnings.simplefilter("ignore", srpr.SrprWarning)  # each row says whether a rule was found
    if part in ("doubt", "random"):
        print((doubt if part == "doubt" else random_labels)().round(1).to_string(index=False))
    else:
        scores = accuracies(part, IN_VIEW if part == "in_view" else SEALED)
        print(scores[["problem", "accuracy", "rule"]].to_csv(index=False), f"mean: {scores['accuracy'].mean():.1f}")
