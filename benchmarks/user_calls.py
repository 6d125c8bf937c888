"""What users call, each on a small and a large input: `python -m benchmarks.user_calls`.

Each call is timed in a new process with empty caches, so its time includes compiling, as a user's first call does.
The times are processor seconds. The pictures are 64×64 sprites, which no recipe was tuned on.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

import srpr

Call = Callable[[], object]
_SHORT = {"steps": 500}


def labelled(n: int) -> "srpr.LabelledScenes":
    """Sprites, labelled by whether they hold more than three objects."""
    scenes = srpr.sprites(n)
    return srpr.LabelledScenes(images=scenes.images, labels=scenes.masks.max((1, 2)) > 3)


def trained(n: int, folder: Path) -> "srpr.Result":
    task = srpr.Task("crowded", labelled(n))
    return srpr.run(srpr.Experiment(benchmark=task, profile="quick", recipe=_SHORT), folder)


def importing(n: int, folder: Path) -> Call:
    """The small input is what a generator needs, and the large one is what `srpr.run` needs."""
    return partial(import_module, "srpr.core.relations_game" if n == 1 else "srpr.experiments.running")


def load_scenes(n: int, folder: Path) -> Call:
    from PIL import Image

    scenes = labelled(n)
    for number, (image, label) in enumerate(zip(scenes.images, scenes.labels, strict=True)):
        (folder / "pictures" / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / "pictures" / str(label) / f"{number}.png", compress_level=1)
    return partial(srpr.load_scenes, folder / "pictures")


def run(n: int, folder: Path) -> Call:
    task = srpr.Task("crowded", labelled(n))
    return partial(srpr.run, srpr.Experiment(benchmark=task, profile="quick", recipe=_SHORT), folder)


def predict(n: int, folder: Path) -> Call:
    import jax

    result = trained(200, folder)
    jax.clear_caches()
    return partial(result.predict, labelled(n).images)


def segment(n: int, folder: Path) -> Call:
    return partial(srpr.pretrained("sort_of_clevr").segment, srpr.sort_of_clevr(n).images)


def ancillary(n: int, folder: Path) -> Call:
    result = srpr.run(srpr.Experiment(profile="quick"), folder, shipped=True)
    fit_trees = srpr.ancillary
    return lambda: fit_trees(result, scenes=n).measures()


def rule_learner(n: int, folder: Path) -> Call:
    scenes = labelled(n)
    return partial(srpr.RuleLearner().fit, scenes.images, scenes.labels)


CALLS = {  # what prepares the call, and its two sizes
    "import": (importing, 1, 2),
    "load_scenes": (load_scenes, 200, 10_000),
    "run": (run, 200, 10_000),
    "predict": (predict, 10, 10_000),
    "segment": (segment, 10, 5000),
    "ancillary": (ancillary, 200, 2000),
    "RuleLearner.fit": (rule_learner, 40, 1000),
}


def time_here(name: str, n: int, folder: Path) -> float:
    """The processor seconds of one call in this process, without its preparation."""
    call = CALLS[name][0](n, folder)
    start = time.process_time()
    call()
    return time.process_time() - start


def time_afresh(name: str, n: int) -> float:
    """The same, in a new process with empty caches."""
    with tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {"XDG_CACHE_HOME": scratch, "JAX_ENABLE_COMPILATION_CACHE": "false"}
        command = [sys.executable, "-m", "benchmarks.user_calls", name, "--once", str(n), scratch]
        printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    return float(printed.split()[-1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calls", nargs="*", default=list(CALLS), help=f"any of: {', '.join(CALLS)}")
    parser.add_argument("--once", nargs=2, metavar=("SIZE", "FOLDER"), help="time one call in this process")
    args = parser.parse_args()
    for name in args.calls:
        if args.once:
            print(time_here(name, int(args.once[0]), Path(args.once[1])))
            continue
        times = [f"{time_afresh(name, n):6.2f} s at {n:<6,}" for n in CALLS[name][1:]]
        print(f"{name:<16}", *times, flush=True)
