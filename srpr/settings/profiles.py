"""The four profiles. A profile is only data: sizes, steps and seeds. docs/profiles.md gives the reasons."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from srpr.settings.schema import Dataset, Pretraining, Recipe, Schedule, SpriteLoss

Kind = Literal["small", "big", "better"]

SHIPPED_SEEDS: dict[Dataset, int] = {"relations_game": 2, "sort_of_clevr": 1}  # the best FG-ARI on validation scenes
BIG_SEED = 0  # the only one that is shipped

LEARNING_RATES = (2e-3, 8e-3)
SEARCH_MARGIN = 1.0  # points; a smaller lead changes sign from one processor to another
_FASTER = {  # the tasks on which the higher rate won the search by more than that
    ("sa", "mha"): ("between_columns", "sort_of_clevr"),
    ("gt", "slot_predinet"): ("between_columns", "row_matching", "sort_of_clevr"),
    ("sa", "slot_predinet"): ("between_columns", "row_matching", "sort_of_clevr"),
    ("cnn", "relation_net"): ("between_columns",),
    ("gt", "relation_net"): ("between_columns",),
    ("sa", "relation_net"): ("between_columns", "row_matching"),
}


@dataclass(frozen=True)
class Profile:
    """`slots` is None where the profile uses the shipped Slot Attention instead of pretraining its own."""

    seeds: tuple[int, ...]
    recipe: Callable[[str, str, str], Recipe]  # (encoder, reasoner, task) -> stage 1
    transfer: Recipe
    slots: Callable[[Dataset, int], Pretraining] | None
    analysis_scenes: int
    tree_scenes: int = 500  # that each ancillary tree is fitted on; the sweep fits 46,080 trees
    whole_sweep: bool = False  # and every removal of objects, and every extension
    side_experiments: bool = False  # whether the first seed also runs the searches, and the follow-ups to Table 1

    def leads(self, seed: int) -> bool:
        """Whether this is the seed that runs the side experiments."""
        return self.side_experiments and seed == self.seeds[0]


def _cpu_slots(dataset: Dataset, seed: int) -> Pretraining:
    schedule = Schedule(
        steps=45_000, batch_size=32, learning_rate=4e-3, warmup=200, optimiser="soap", weight_decay=0.01
    )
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


def _smoke_slots(dataset: Dataset, seed: int) -> Pretraining:
    full = _cpu_slots(dataset, seed)
    return full.changed(scenes=50, schedule=full.schedule.changed(**_FEW_STEPS))


def _cpu_recipe(encoder: str, reasoner: str, task: str) -> Recipe:
    work: dict[str, Any] = {
        "between_columns": {"steps": 4000, "batch_size": 64, "scenes": 60_000, "head": (8,)},
        "row_matching": {"steps": 6000, "batch_size": 64, "scenes": 100_000, "head": (64, 64), "easy_start": 0.2},
        "sort_of_clevr": {"steps": 5000, "batch_size": 32, "scenes": 30_000, "head": (128, 128)},
    }[task]
    work |= {"g": (64, 64, 64), "f": (128, 100)} if reasoner == "relation_net" else {"key_size": 4}
    if (reasoner, task) == ("relation_net", "between_columns"):
        work["head"] = (64,)  # 8 units die before the sum over pairs says anything
    if encoder == "cnn" and reasoner in ("relation_net", "mha"):  # these look at every pair of cells
        work |= {"pool": 3, "piece": 4} if task == "sort_of_clevr" else {"pool": 2, "piece": 16}
    rate = LEARNING_RATES[task in _FASTER.get((encoder, reasoner), ())]
    return Recipe(learning_rate=rate, warmup=200, optimiser="soap", weight_decay=0.1, test_scenes=2000, **work)


def _quick_recipe(encoder: str, reasoner: str, task: str) -> Recipe:
    full = _cpu_recipe(encoder, reasoner, task)
    return full if task == "row_matching" else full.changed(steps=full.steps // 2)


def _smoke_recipe(encoder: str, reasoner: str, task: str) -> Recipe:
    return _cpu_recipe(encoder, reasoner, task).changed(**_FEW_STEPS, scenes=50, test_scenes=20, head=(8,), piece=None)


def _paper_recipe(encoder: str, reasoner: str, task: str) -> Recipe:
    clevr, pairs = task == "sort_of_clevr", reasoner == "relation_net"
    sizes: dict[str, Any] = {"g": (2000,) * 4, "f": (2000, 1000, 500, 100)} if pairs else {"key_size": 16}
    return Recipe(
        steps=100_000,
        batch_size=64,
        learning_rate=1e-4 if pairs else 1e-3,
        warmup=1000,
        optimiser="adam",
        scenes=9800 if clevr else 250_000,
        test_scenes=2000,
        head=(16,) if clevr else (8,),
        **sizes,
    )


_FEW_STEPS = {"steps": 4, "batch_size": 4, "warmup": 1}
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
PROFILES = {
    "smoke": Profile((0,), _smoke_recipe, _TRANSFER.changed(**_FEW_STEPS, scenes=50, test_scenes=20), _smoke_slots, 50),
    "quick": Profile((0,), _quick_recipe, _TRANSFER, None, 1000),
    "cpu": Profile((0, 1, 2, 3), _cpu_recipe, _TRANSFER, _cpu_slots, 2000, whole_sweep=True, side_experiments=True),
    "paper": Profile(
        (0, 1, 2, 3),
        _paper_recipe,
        _TRANSFER.changed(steps=20_000, scenes=100_000),
        _paper_slots,
        2000,
        tree_scenes=10_000,
        whole_sweep=True,
    ),
}


def pretraining(profile: str, dataset: Dataset, seed: int, kind: Kind = "small") -> Pretraining:
    """The Slot Attention that a profile uses for a seed: Table 3's, the big one, or that of `better_slots`."""
    own = PROFILES[profile].slots
    if own is None:
        own, seed = _cpu_slots, BIG_SEED if kind == "big" else SHIPPED_SEEDS[dataset]
    small = own(dataset, seed)
    if kind == "big":
        return small.changed(size="big", pixel_stride=3 if small.sprites else 1)
    if kind == "better":
        small = small if small.sprites else _cpu_slots(dataset, seed)  # both of its ways lean on the sprite decoder
        if dataset == "relations_game":
            shorter = {"steps": min(small.schedule.steps, 3000), "batch_size": min(small.schedule.batch_size, 16)}
            return small.changed(grid=True, schedule=small.schedule.changed(**shorter))
    return small
