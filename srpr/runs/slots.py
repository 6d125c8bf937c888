"""Slot Attention through the run store: pretrained here, or shipped with the package."""

import io
from typing import get_args

import numpy as np
from jaxtyping import UInt8

from srpr.analysis.segmentation import all_found, fg_ari
from srpr.data.scenes import Scenes
from srpr.data.tasks import generate
from srpr.errors import check_choice
from srpr.models.autoencoder import SlotAutoencoder
from srpr.runs.files import write
from srpr.runs.places import WEIGHTS
from srpr.runs.store import Checkpoints, Outcome, Run, Store
from srpr.settings import PROFILES, Pretraining, pretraining
from srpr.settings.profiles import BIG_SEED, SHIPPED_SEEDS
from srpr.settings.schema import Dataset, Size
from srpr.training.loop import CHUNK
from srpr.training.pretraining import PRETRAINING_TASKS, pretrain, untrained_slots

SHIPPED = Store(WEIGHTS)
JUDGED_ON = {"relations_game": ("free", "column_patterns", "row_matching"), "sort_of_clevr": ("sort_of_clevr",)}
_SNAPSHOT_SHARES = (0.003, 0.01, 0.03, 0.1, 0.3, 0.6, 1.0)  # of the steps
_SNAPSHOT_SCENES = 3


def quality(model: SlotAutoencoder, scenes: Scenes) -> dict[str, float]:
    """Mean FG-ARI, and the share of scenes in which every object has a slot of its own."""
    assert scenes.masks is not None
    masks = model.segment(scenes.images).masks
    return {"fg_ari": fg_ari(scenes.masks, masks).mean(), "all_found": all_found(scenes.masks, masks).mean()}


def _pretrain(settings: Pretraining, journal: Checkpoints) -> Outcome:
    steps, n = settings.schedule.steps, min(1000, settings.scenes)
    scenes = {task: generate(task, n, 0, "validation") for task in JUDGED_ON[settings.dataset]}
    watched = scenes["row_matching" if settings.grid else PRETRAINING_TASKS[settings.dataset]][: n // 5]
    snapshot_steps = {min(steps, CHUNK * int(np.ceil(share * steps / CHUNK))) for share in _SNAPSHOT_SHARES}

    def watch(model: SlotAutoencoder, step: int) -> dict[str, float]:
        if step not in snapshot_steps:
            return {}
        shown, buffer = watched.images[:_SNAPSHOT_SCENES], io.BytesIO()
        found = model.segment(shown)
        redrawn = (255 * found.reconstruction).round().astype(np.uint8)
        np.savez_compressed(buffer, images=shown, slots=found.masks.argmax(1).astype(np.uint8), redrawn=redrawn)
        write(journal.folder / f"snapshot-{step:06}.npz", buffer.getvalue())
        return quality(model, watched)

    model, curve = pretrain(settings, journal, watch)
    measured = {task: quality(model, scenes[task]) for task in scenes}
    return Outcome(model, curve, {f"validation_{k}_{task}": v for task in scenes for k, v in measured[task].items()})


def slot_run(profile: str, settings: Pretraining, store: Store) -> Run:
    """The pretraining run behind a profile's Slot Attention."""
    if PROFILES[profile].slots is None:
        return SHIPPED.at(settings)
    return store.fetch(settings, lambda journal: _pretrain(settings, journal))


def load_slots(run: Run) -> SlotAutoencoder:
    """The model of a finished pretraining run."""
    return run.load(untrained_slots(Pretraining(**run.record["settings"])))


def snapshots(run: Run) -> dict[int, dict[str, UInt8[np.ndarray, "3 *picture"]]]:
    """By step of pretraining: three validation `images`, each pixel's winner in `slots`, and the images `redrawn`."""
    found = {}
    for path in sorted(run.folder.glob("snapshot-*.npz")):
        with np.load(path) as arrays:
            found[int(path.stem.removeprefix("snapshot-"))] = dict(arrays)
    return found


def pretrained(dataset: Dataset, size: Size = "small", seed: int | None = None) -> SlotAutoencoder:
    """A shipped Slot Attention. Of the four small ones, the default has the best FG-ARI on validation scenes."""
    check_choice("dataset", dataset, SHIPPED_SEEDS)
    check_choice("size", size, get_args(Size))
    if seed is not None:
        check_choice("seed", seed, [BIG_SEED] if size == "big" else PROFILES["cpu"].seeds)
    return load_slots(SHIPPED.at(pretraining("quick" if seed is None else "cpu", dataset, seed or 0, size)))
