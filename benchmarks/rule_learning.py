"""The rule learner's processor time and memory, from pictures to a rule: `python -m benchmarks.rule_learning`."""

import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import cv2
import numpy as np
import pandas as pd
from jaxtyping import UInt8

import srpr
from benchmarks.drawings import IN_VIEW

SIDE = 128
PANELS = 4
CASES = [("logic", 40), ("outlines", 40), ("no rule", 40), ("odd one", 40), ("logic", 5000), ("odd one", 5000)]


def picture(rng: np.random.Generator, has_twins: bool) -> UInt8[np.ndarray, "side side 3"]:
    """Four outlines, one to a quarter, of which two may be the same."""
    angles = np.linspace(0, 2 * np.pi, 9, endpoint=False)
    shapes = np.rint(rng.uniform(6, 18, (4, len(angles), 1)) * np.stack([np.cos(angles), np.sin(angles)], 1))
    if has_twins:
        shapes[1] = shapes[0]
    places = rng.permutation([[32, 32], [96, 32], [32, 96], [96, 96]]) + rng.integers(-10, 11, (4, 2))
    image = np.full((SIDE, SIDE, 3), 255, np.uint8)
    cv2.polylines(image, list((shapes + places[:, None]).astype(np.int32)), isClosed=True, color=(0, 0, 0))
    return image


def measure(kind: str, pictures: int) -> dict[str, object]:
    """One fit. The memory is the most that the whole process held, the pictures and the libraries included."""
    rng = np.random.default_rng(0)
    if kind == "odd one":
        labels = rng.integers(PANELS, size=pictures // PANELS)
        images = np.array([[picture(rng, panel != odd) for panel in range(PANELS)] for odd in labels])
    elif kind == "logic":
        images, labels = IN_VIEW["a red object is left of every blue one"].examples(pictures, seed=0)
    else:
        labels = np.arange(pictures) % 2
        images = np.array([picture(rng, kind == "outlines" and label == 1) for label in labels])
    learner = srpr.RuleLearner()
    start = time.process_time()
    with warnings.catch_warnings(action="ignore", category=srpr.SrprWarning):
        learner.fit(images, labels)
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {
        "kind": kind,
        "pictures": pictures,
        "seconds": seconds,
        "peak_gb": peak / 1e9,
        "terms": len(learner.rule_.terms),
    }


if __name__ == "__main__":
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:  # a fresh process for each
        rows = [pool.submit(measure, *case).result() for case in CASES]
    print(pd.DataFrame(rows).round(2).to_string(index=False))
