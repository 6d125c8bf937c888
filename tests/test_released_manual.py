"""The examples of the latest release's manual still run, however today's manual has been rewritten."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import srpr
from tests.test_public_clevr import OURS, public_entries

PAGES = json.loads((Path(__file__).with_name("released") / "manual.json").read_text(encoding="utf-8"))


def readers_files_and_names():
    """Write the files that the examples read, and return the names that they leave to the reader."""
    splits = [srpr.relations_game("same", 20, split=split) for split in ("train", "test")]
    for split, made in zip(("train", "test"), splits, strict=True):
        for number, (image, label) in enumerate(zip(made.images, made.labels, strict=True)):
            folder = Path("pictures", split, ("false", "true")[label])
            folder.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(folder / f"{number}.png")
    for task in ("between", "column_patterns"):
        made = srpr.relations_game(task, 50)
        np.savez(f"{task}.npz", images=made.images, labels=made.labels, tasks=made.tasks)
    np.savez("scenes.npz", images=OURS.images, questions=OURS.questions, answers=OURS.answers)
    entries = public_entries(11)
    return {
        "images": splits[0].images,
        "labels": splits[0].labels,
        "objects": splits[0].slots,
        "task": srpr.Task("mine", *splits),
        "pair": (entries[:4], entries[4:]),
        "function": lambda images: images[:, ::9, ::9],
    }


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch):
    """Whatever they train gets the smoke profile's few steps."""
    monkeypatch.chdir(tmp_path)
    names = readers_files_and_names()
    for code in PAGES[page].values():
        on_smoke = re.sub(r'(profile=|Study\()"(quick|cpu)"', r'\1"smoke"', code)
        exec(on_smoke.replace("steps=2000", "steps=4"), names)
