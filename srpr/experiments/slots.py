"""Slot Attention through the run store: pretrained here, or shipped with the package."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
from jaxtyping import ArrayLike, UInt8, UInt64

from srpr.beyond.local.found import FoundObjects, ObjectFinder
from srpr.beyond.local.local_slots import LocalSlots
from srpr.checks.errors import SrprError, check_choice
from srpr.core.autoencoder import Images, Segmentation, SlotAutoencoder
from srpr.core.loop import CHUNK
from srpr.core.scenes import Scenes
from srpr.core.segmentation import all_found, fg_ari
from srpr.data.splits import checksums
from srpr.data.tasks import DATASETS, generate
from srpr.data.user_data import fingerprint_of
from srpr.experiments.new_pictures import pictures_for
from srpr.parts.pretraining import pretrain, untrained_slots
from srpr.settings import PROFILES, Pretraining, pretraining
from srpr.settings.profiles import BIG_SEED, SHIPPED_SEEDS
from srpr.settings.schema import Size
from srpr.store.files import write
from srpr.store.places import WEIGHTS
from srpr.store.runs import Checkpoints, Outcome, Run, Store

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHIPPED = Store(WEIGHTS)
JUDGED_ON = {name: dataset.judged_on for name, dataset in DATASETS.items()}
_SNAPSHOT_SHARES = (0.003, 0.01, 0.03, 0.1, 0.3, 0.6, 1.0)  # of the steps
SNAPSHOT_SCENES = 3
_JUDGED_SCENES = 1000
_CHECKSUMS = "checksums.npy"


def quality(model: SlotAutoencoder | ObjectFinder, scenes: Scenes) -> dict[str, float]:
    """Mean FG-ARI, and the share of scenes in which every object has a slot of its own."""
    assert scenes.masks is not None and scenes.images is not None
    masks = model.segment(scenes.images, by_row=True).masks
    return {"fg_ari": fg_ari(scenes.masks, masks).mean(), "all_found": all_found(scenes.masks, masks).mean()}


def images_fingerprint(images: Images) -> str:
    """A hash of a user's images."""
    return fingerprint_of([images])


def save_snapshot(folder: Path, step: int, **pictures: Any) -> None:
    """Keep some pictures of a step of pretraining, for `snapshots`."""
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **pictures)
    write(folder / f"snapshot-{step:06}.npz", buffer.getvalue())


def _watcher(
    settings: Pretraining, journal: Checkpoints, shown: Images, measure: Callable[[SlotAutoencoder], dict[str, float]]
) -> Callable[[SlotAutoencoder, int], dict[str, float]]:
    """What saves a snapshot of the `shown` images, and measures the model, at a few steps of pretraining."""
    steps = settings.schedule.steps
    snapshot_steps = {min(steps, CHUNK * int(np.ceil(share * steps / CHUNK))) for share in _SNAPSHOT_SHARES}

    def watch(model: SlotAutoencoder, step: int) -> dict[str, float]:
        if step not in snapshot_steps:
            return {}
        found = model.segment(shown, by_row=True)
        redrawn = (255 * found.reconstruction).round().astype(np.uint8)
        save_snapshot(journal.folder, step, images=shown, slots=found.masks.argmax(1).astype(np.uint8), redrawn=redrawn)
        return measure(model)

    return watch


def _pretrain(settings: Pretraining, store: Store, journal: Checkpoints) -> Outcome:
    """On generated scenes, whose true masks say how well it does."""
    start = load_slots(_shipped_or_trained(settings.start, store)) if settings.start else None
    n = min(_JUDGED_SCENES, settings.scenes)
    dataset = DATASETS[settings.dataset]
    scenes = {task: generate(task, n, 0, "validation") for task in dataset.judged_on}
    watched = scenes[dataset.judged_on[-1] if settings.grid else dataset.pretrained_on][: n // 5]
    assert watched.images is not None
    watch = _watcher(settings, journal, watched.images[:SNAPSHOT_SCENES], partial(quality, scenes=watched))
    model, curve = pretrain(settings, journal, watch, start=start)
    metrics = {}
    for task, judged in scenes.items():
        metrics |= {f"validation_{name}_{task}": value for name, value in quality(model, judged).items()}
    return Outcome(model, curve, metrics)


def _pretrain_local(settings: Pretraining, journal: Checkpoints) -> Outcome:
    """`local_sa`, on generated scenes."""
    judged = generate(settings.dataset, min(_JUDGED_SCENES, settings.scenes), 0, "validation")
    measure = partial(quality, scenes=judged[: len(judged) // 5])
    model, curve = pretrain(settings, journal, _watcher(settings, journal, judged.images[:SNAPSHOT_SCENES], measure))
    metrics = {f"validation_{name}": value for name, value in quality(model, judged).items()}
    return Outcome(model, curve, metrics | {"unexplained": model.redrawing_error(judged.images)})


def _pretrain_on(images: Images, settings: Pretraining, journal: Checkpoints) -> Outcome:
    """On a user's images, where only the redrawing can be judged."""

    def measure(model: SlotAutoencoder) -> dict[str, float]:
        return {"unexplained": model.redrawing_error(images)}

    model, curve = pretrain(settings, journal, _watcher(settings, journal, images[:SNAPSHOT_SCENES], measure), images)
    return Outcome(model, curve, measure(model))


def _trained(settings: Pretraining, store: Store) -> Run:
    train = partial(_pretrain_local, settings) if settings.local else partial(_pretrain, settings, store)
    return store.fetch(settings, train)


def _shipped_or_trained(settings: Pretraining, store: Store) -> Run:
    shipped = SHIPPED.at(settings)
    return shipped if shipped.finished else _trained(settings, store)


def keep_checksums(run: Run, images: Callable[[], Images]) -> None:
    """Note which of a user's images a run was trained on, unless that is noted."""
    if not (run.folder / _CHECKSUMS).exists():
        content = io.BytesIO()
        np.save(content, checksums(Scenes(images=images())))
        write(run.folder / _CHECKSUMS, content.getvalue())


def slot_run(profile: str, settings: Pretraining, store: Store, images: Callable[[], Images] | None = None) -> Run:
    """The pretraining run behind a profile's Slot Attention. `images` gives a user's, when they are needed."""
    if images:
        run = store.fetch(settings, lambda journal: _pretrain_on(images(), settings, journal))
        keep_checksums(run, images)
        return run
    if PROFILES[profile].slots is None:
        return _shipped_or_trained(settings, store)
    return _trained(settings, store)


def load_slots(run: Run) -> Any:
    """The model of a finished pretraining run: a `SlotAutoencoder`, `LocalSlots` or `FeatureSlots`."""
    record = run.record
    return run.load(untrained_slots(Pretraining(**record["settings"]), record["metrics"].get("unexplained")))


def snapshots(run: Run) -> dict[int, dict[str, UInt8[np.ndarray, "3 *picture"]]]:
    """By step of pretraining: three `images`, each pixel's winner in `slots`, and the images `redrawn`."""
    found = {}
    for path in sorted(run.folder.glob("snapshot-*.npz")):
        with np.load(path) as arrays:
            found[int(path.stem.removeprefix("snapshot-"))] = dict(arrays)
    return found


@dataclass(frozen=True, repr=False)
class Pretrained:
    """Slots that were pretrained on a user's images. Pass them to `Experiment` as its `encoder`."""

    run: Run

    def __repr__(self) -> str:
        settings = self.settings
        size = f" for objects of {settings.local.object_size:g} pixels" if settings.local else ""
        trained = f"{settings.slots} slots{size}, {settings.schedule.steps:,} steps on {settings.scenes:,} images"
        if "unexplained" not in self.run.record["metrics"]:
            return f"Pretrained({trained})"
        return f"Pretrained({trained}; they leave {self.unexplained:.0%} of the images' variance unexplained)"

    def __str__(self) -> str:
        return "local_sa" if self.settings.local else "sa"

    @property
    def as_encoder(self) -> Any:
        """What a run's settings call the encoder that reads them."""
        return str(self)

    @cached_property
    def settings(self) -> Pretraining:
        """How they were trained."""
        return Pretraining(**self.run.record["settings"])

    @cached_property
    def model(self) -> SlotAutoencoder | LocalSlots:
        """The Equinox module."""
        return load_slots(self.run)

    @property
    def image_shape(self) -> tuple[int, int]:
        """The height and width of the images that they were trained on."""
        return self.settings.shape or DATASETS[self.settings.dataset].shape

    @property
    def checksums(self) -> UInt64[np.ndarray, " n"] | None:
        """A number for each picture that they were trained on, so that none is a test scene. An export has none."""
        path = self.run.folder / _CHECKSUMS
        try:
            return np.load(path) if path.exists() else None
        except (OSError, ValueError, EOFError) as error:
            raise SrprError(f"{path} is damaged. Delete it, and call srpr.pretrain as before.") from error

    @property
    def unexplained(self) -> float:
        """The squared error of the redrawn images, as a share of their variance. Near 1, nothing has been found."""
        return self.run.record["metrics"]["unexplained"]

    def segment(self, images: ArrayLike, seed: int = 0, iteration: int | None = None) -> Segmentation | FoundObjects:
        """Slots, masks, attention and the redrawn images; and of the local kind, each object's place and presence.

        Args:
            images: An array, of any size for the local kind. Or scenes, or files, which are read as in pretraining.
            seed: Together with an image's pixels, this draws the paper's kind's first slots.
            iteration: After how many rounds to look. The default is the last.
        """
        return self.model.segment(self._pixels(images), seed, iteration)

    def picture(self, images: ArrayLike | None = None) -> "Figure":
        """What each slot finds in a few images: by default, in the first three that it was trained on."""
        from srpr.plots.slots import decomposition  # importing it restyles Matplotlib

        shown = self._first_pictures() if images is None else self._pixels(images)
        labels = [f"image {number}" for number in range(1, len(shown) + 1)]
        return decomposition(shown, self.model.segment(shown), labels)

    def _pixels(self, images: Any) -> Images:
        return pictures_for(self.run, images, keeps_scale=self.settings.local is not None)

    def _first_pictures(self) -> Images:
        for snapshot in snapshots(self.run).values():
            return snapshot["images"]
        raise SrprError("These slots come from an export, which keeps no pictures. Give `picture` some of yours.")

    def _repr_png_(self) -> bytes | None:
        from srpr.plots.style import as_png, captioned

        return as_png(captioned(self.picture(), repr(self))) if snapshots(self.run) else None


def pretrained(
    dataset: str, size: Size = "small", seed: int | None = None, profile: str = "cpu", random_start: bool = False
) -> SlotAutoencoder:
    """A Slot Attention that ships with srpr.

    Args:
        dataset: "relations_game" or "sort_of_clevr". `srpr.pretrained_local` has the other kind of slots.
        size: "big" attends to every pixel. There is one, of the `cpu` profile.
        seed: By default, the `cpu` seed from 0 to 3 with the best FG-ARI on validation scenes, or else the first.
        profile: "cpu" was trained through the sprite decoder, and "faithful" went on from there through a
            spatial-broadcast one.
        random_start: Gives the `faithful` model as trained from random weights instead. It finds few objects.
    """
    check_choice("dataset", dataset, SHIPPED_SEEDS)
    check_choice("size", size, get_args(Size))
    check_choice("profile", profile, ("cpu", "faithful"))
    if random_start and (profile, size) != ("faithful", "small"):
        raise SrprError("random_start is for the small Slot Attention of the faithful profile.")
    kind = "random_start" if random_start else size
    settings = pretraining(profile, dataset, 0, kind)
    runs = {number: SHIPPED.at(settings.changed(seed=number)) for number in PROFILES["faithful"].sweep_seeds}
    shipped = [number for number, run in runs.items() if run.finished]
    if not shipped:
        raise SrprError(f"No {size} Slot Attention of the {profile} profile is shipped.")
    if seed is None:
        seed = SHIPPED_SEEDS[dataset] if (profile, size) == ("cpu", "small") else BIG_SEED
    check_choice("seed", seed, shipped)
    return load_slots(runs[seed])
