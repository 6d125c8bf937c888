"""The four profiles. A profile is only data: sizes, steps and seeds. docs/profiles.md gives the reasons."""

from collections.abc import Callable
from dataclasses import dataclass

from srpr.settings.schema import Dataset, Pretraining, Recipe, Schedule, SpriteLoss

SHIPPED_SEEDS: dict[Dataset, int] = {"relations_game": 0, "sort_of_clevr": 0}  # the best FG-ARI on validation scenes


@dataclass(frozen=True)
class Profile:
    """`slots` is None where the profile uses the shipped Slot Attention instead of pretraining its own."""

    seeds: tuple[int, ...]
    recipe: Callable[[str, str, str], Recipe]  # (encoder, reasoner, task) -> stage 1
    transfer: Recipe
    slots: Callable[[Dataset, int], Pretraining] | None
    analysis_scenes: int
    follow_ups: bool = False  # whether the first seed also runs the experiments that explain Table 1


def _cpu_slots(dataset: Dataset, seed: int) -> Pretraining:
    schedule = Schedule(steps=45_000, batch_size=32, learning_rate=4e-3, warmup=200, optimiser="soap", weight_decay=0.01)
    if dataset == "relations_game":
        terms = SpriteLoss(colour_noise=0.4, outliers=0.005, slot_cost=4, overlap_cost=0.3)
        rest = {"scenes": 100_000, "octaves": 2, "pixel_stride": 2, "earlier_gradient": 0.7}
    else:
        schedule = schedule.changed(steps=18_000, batch_size=16)
        terms = SpriteLoss(colour_noise=0.3, outliers=0.0005, slot_cost=1, overlap_cost=0)
        rest = {"scenes": 30_000, "octaves": 1, "pixel_stride": 3, "earlier_gradient": 0.85}
    return Pretraining(dataset=dataset, seed=seed, schedule=schedule, sprites=terms, **rest)


def _paper_slots(dataset: Dataset, seed: int) -> Pretraining:
    schedule = Schedule(
        steps=500_000, batch_size=64, learning_rate=4e-4, warmup=10_000, optimiser="adam", half_life=100_000
    )
    return Pretraining(dataset=dataset, seed=seed, scenes=100_000, schedule=schedule, octaves=0, pixel_stride=1)


def _cpu_recipe(encoder: str, reasoner: str, task: str) -> Recipe:
    sizes = {"key_size": 4}
    if reasoner == "relation_net":
        sizes = {"g": (64, 64, 64), "f": (128, 100)}
    if encoder == "cnn" and reasoner != "predinet":
        sizes |= {"pool": 3 if task == "sort_of_clevr" else 2}
    work = {
        "between_columns": {"steps": 3000, "batch_size": 64, "scenes": 60_000, "head": (8,)},
        "row_matching": {"steps": 12000, "batch_size": 64, "scenes": 100_000, "head": (64, 64), "easy_start": 0.2},
        "sort_of_clevr": {"steps": 4000, "batch_size": 32, "scenes": 30_000, "head": (128,)},
    }[task]
    return Recipe(learning_rate=3e-3, warmup=200, optimiser="soap", weight_decay=0.03, test_scenes=2000, **sizes, **work)


_TRANSFER = Recipe(steps=4000, batch_size=256, learning_rate=1e-2, warmup=200, optimiser="adam", scenes=30_000, test_scenes=2000, head=(8,))
PROFILES = {"cpu": Profile((0, 1, 2, 3), _cpu_recipe, _TRANSFER, _cpu_slots, 1000, True)}


def pretraining(profile: str, dataset: Dataset, seed: int) -> Pretraining:
    """The Slot Attention that a profile uses for a seed."""
    own = PROFILES[profile].slots
    return own(dataset, seed) if own else _cpu_slots(dataset, SHIPPED_SEEDS[dataset])
