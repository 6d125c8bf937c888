"""The profiles. A profile is only data: sizes, steps and seeds. docs/profiles.md gives the reasons."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from srpr.checks.errors import check_choice
from srpr.settings import pretrainings, recipes
from srpr.settings.pretrainings import Kind
from srpr.settings.schema import Pretraining, Recipe, Size

SHIPPED_SEEDS = {"relations_game": 2, "sort_of_clevr": 1}  # the best FG-ARI on validation scenes
BIG_SEED = 0  # the only one that is shipped
_BIG_PIXEL_STRIDE = 3


@dataclass(frozen=True, kw_only=True)
class Profile:
    """How much to train, and on how many seeds."""

    seeds: tuple[int, ...]
    recipe: Callable[[str, str, str], Recipe]  # (encoder, reasoner, task) -> stage 1
    transfer: Recipe
    slots: Mapping[str, Pretraining] | None  # by dataset; None where it takes the shipped Slot Attention
    own_slot_steps: int  # of pretraining on a user's images
    analysis_scenes: int
    local_slot_steps: int = pretrainings.LOCAL.steps
    local_slot_scenes: int = 10_000  # where they are generated
    slot_sizes: tuple[Size, ...] = ("small", "big")  # that Table 2 analyses
    matched_slots: int = 20_000  # that it fits its boosted trees on, for each model
    tree_scenes: int = 500  # that each ancillary tree is fitted on; the sweep fits 46,080 trees
    further_sweep_seeds: tuple[int, ...] = ()  # these run only the sweep

    @property
    def sweep_seeds(self) -> tuple[int, ...]:
        """All the seeds of the sparsity sweep."""
        return (*self.seeds, *self.further_sweep_seeds)


_FOUR_SEEDS = (0, 1, 2, 3)
_TRANSFER = Recipe(
    steps=4000,
    batch_size=256,
    learning_rate=1e-2,
    warmup=200,
    optimiser="adam",
    scenes=30_000,
    test_scenes=4000,
    head=(8,),
)
_TUNED = Profile(
    seeds=_FOUR_SEEDS,
    recipe=recipes.TUNED,
    transfer=_TRANSFER.changed(steps=10_000, plateau=recipes.PAST_THE_SHORTCUTS),
    slots=pretrainings.WARM,
    own_slot_steps=40_000,
    analysis_scenes=2000,
    slot_sizes=("small",),
    tree_scenes=1000,
)
PROFILES = {
    "smoke": Profile(
        seeds=(0,),
        recipe=recipes.SMOKE,
        transfer=_TRANSFER.changed(**recipes.FEW_STEPS, scenes=50, test_scenes=20),
        slots=pretrainings.SMOKE,
        own_slot_steps=4,
        analysis_scenes=50,
        matched_slots=500,
        local_slot_steps=4,
        local_slot_scenes=50,
    ),
    "quick": Profile(
        seeds=(0,),
        recipe=recipes.QUICK,
        transfer=_TRANSFER,
        slots=None,
        own_slot_steps=4000,
        analysis_scenes=1000,
        matched_slots=4000,
    ),
    "cpu": Profile(
        seeds=_FOUR_SEEDS,
        recipe=recipes.CPU,
        transfer=_TRANSFER,
        slots=pretrainings.SPRITES,
        own_slot_steps=20_000,
        analysis_scenes=2000,
    ),
    "faithful": replace(
        _TUNED,
        recipe=recipes.FAITHFUL,
        transfer=_TRANSFER.changed(**recipes.PLAIN, steps=30_000, raw_inputs=True),
        further_sweep_seeds=(4, 5, 6, 7),
    ),
    "tuned": _TUNED,
    "paper": Profile(
        seeds=_FOUR_SEEDS,
        recipe=recipes.PAPER,
        transfer=_TRANSFER.changed(steps=20_000, scenes=100_000),
        slots=pretrainings.LOCATELLO,
        own_slot_steps=500_000,
        analysis_scenes=2000,
        tree_scenes=10_000,
    ),
}


def pretraining(profile: str, dataset: str, seed: int, kind: Kind = "small") -> Pretraining:
    """The Slot Attention that a profile uses for a seed: Table 3's, the big one, or that of `better_slots`.

    A "random_start" is the `faithful` profile's model without its warm start, which no profile reads.
    """
    by_dataset = PROFILES[profile].slots
    check_choice("dataset", dataset, by_dataset or SHIPPED_SEEDS)
    if kind == "random_start":
        return pretrainings.BROADCAST[dataset].changed(seed=seed)
    if by_dataset is None:
        by_dataset = pretrainings.SPRITES
        seed = BIG_SEED if kind == "big" else SHIPPED_SEEDS[dataset]
    small = by_dataset[dataset].changed(seed=seed)
    if kind == "small":
        return small
    if kind == "big":
        samples_pixels = small.pixel_stride > 1
        return small.changed(size="big", pixel_stride=_BIG_PIXEL_STRIDE if samples_pixels else 1)
    if not small.sprites:  # both ways of `better_slots` lean on the sprite decoder
        small = pretrainings.SPRITES[dataset].changed(seed=seed)
    if dataset not in pretrainings.SEEDED:
        return small
    shorter = {name: min(most, getattr(small.schedule, name)) for name, most in pretrainings.SEEDED[dataset].items()}
    return small.changed(grid=True, schedule=small.schedule.changed(**shorter))
