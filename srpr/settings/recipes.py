"""Each profile's recipes for stage 1, as tables. docs/profiles.md gives the reasons."""

from dataclasses import dataclass
from typing import Any

from srpr.core.schedule import Plateau
from srpr.core.sizes import STRIDE
from srpr.settings.schema import Recipe


@dataclass(frozen=True)
class Where:
    """Some changes to a recipe, and the models and tasks that get them. A list that is left empty means any."""

    changes: dict[str, Any]
    encoders: tuple[str, ...] = ()
    reasoners: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()

    def applies(self, encoder: str, reasoner: str, task: str) -> bool:
        pairs = ((encoder, self.encoders), (reasoner, self.reasoners), (task, self.tasks))
        return all(not listed or name in listed for name, listed in pairs)


@dataclass(frozen=True)
class Recipes:
    """A recipe for any model on any task, and the changes that some get. A later change overrides an earlier one."""

    usual: Recipe
    changes: tuple[Where, ...] = ()

    def __call__(self, encoder: str, reasoner: str, task: str) -> Recipe:
        merged = {}
        for where in self.changes:
            if where.applies(encoder, reasoner, task):
                merged |= where.changes
        return self.usual.changed(**merged)

    def then(self, *changes: Where) -> "Recipes":
        """The same recipes, with some further changes."""
        return Recipes(self.usual, (*self.changes, *changes))


_BC = ("between_columns", "loose_between_columns")
_RM = ("row_matching", "loose_row_matching")
_SOC = ("sort_of_clevr", "soc_colours")
_CNN = ("cnn",)
_RELATION_NET = ("relation_net",)
_FINDERS = ("local_sa", "components")
_PAIRWISE = ("relation_net", "mha")

LEARNING_RATES = (2e-3, 8e-3)  # that the cpu profile's search tried
_FASTER = {"learning_rate": LEARNING_RATES[1]}  # where the higher rate won by more than a point
FEW_STEPS = {"steps": 4, "batch_size": 4, "warmup": 1}

CPU = Recipes(
    Recipe(
        steps=4000,
        batch_size=64,
        learning_rate=LEARNING_RATES[0],
        warmup=200,
        optimiser="soap",
        weight_decay=0.1,
        scenes=60_000,
        test_scenes=2000,
        head=(64,),
        key_size=4,
    ),
    (
        Where({"head": (8,)}, tasks=_BC),
        Where({"steps": 6000, "scenes": 100_000, "head": (64, 64), "easy_start": 0.2}, tasks=_RM),
        Where({"steps": 5000, "batch_size": 32, "scenes": 30_000, "head": (128, 128)}, tasks=_SOC),
        Where({"g": (64, 64, 64), "f": (128, 100), "key_size": None}, reasoners=_RELATION_NET),
        Where({"head": (64,)}, reasoners=_RELATION_NET, tasks=_BC),  # 8 units die before the sum says anything
        Where({"pool": 2, "piece": 16}, _CNN, _PAIRWISE),
        Where({"pool": 3, "piece": 4}, _CNN, _PAIRWISE, _SOC),
        Where(_FASTER, ("sa",), ("mha",), (*_BC, *_SOC)),
        Where(_FASTER, ("gt", "sa"), ("slot_predinet",), (*_BC, *_RM, *_SOC)),
        Where(_FASTER, ("cnn", "gt", "sa"), _RELATION_NET, _BC),
        Where(_FASTER, ("sa",), _RELATION_NET, _RM),
        Where({"scenes": 20_000}, _FINDERS),
        Where({"scenes": 10_000}, _FINDERS, tasks=_SOC),
        Where(_FASTER, _FINDERS, ("slot_predinet",)),
        Where(_FASTER | {"optimiser": "adam", "weight_decay": 0.0, "easy_start": 0.0}, reasoners=("pair_net",)),
        Where({"steps": 2000}, reasoners=("pair_net",)),
        Where({"steps": 2500}, reasoners=("pair_attention",)),
    ),
)

QUICK = CPU.then(
    Where({"steps": 2000}),
    Where({"steps": 6000}, tasks=_RM),  # fewer leave it unlearned
    Where({"steps": 2500}, tasks=_SOC),
    Where({"scenes": 10_000}, _FINDERS),  # finding the objects takes longer than training on them
    Where({"scenes": 5000}, _FINDERS, tasks=_BC),
)

SMOKE = CPU.then(Where(FEW_STEPS | {"scenes": 50, "test_scenes": 20, "head": (8,), "piece": None}))

PLAIN = {"optimiser": "adam", "learning_rate": 4e-4, "warmup": 1, "constant_rate": True, "batch_size": 32}
_SIZES_FOR_A_CPU = (  # of the data and the models, which `faithful` and `tuned` share
    Where({"scenes": 200_000}, tasks=_RM),
    Where({"scenes": 30_000, "head": (16,)}, tasks=_SOC),
    Where({"g": (64,) * 4, "f": (128, 128, 100, 100), "key_size": None}, reasoners=_RELATION_NET),
    Where({"g": (32,) * 4}, _CNN, _RELATION_NET),
    Where({"pool": 2}, _CNN, _PAIRWISE, _RM),
    Where({"pool": 3}, _CNN, _PAIRWISE, _SOC),
)
FAITHFUL = Recipes(
    Recipe(**PLAIN, steps=30_000, scenes=100_000, test_scenes=2000, head=(8,), key_size=8),
    (
        *_SIZES_FOR_A_CPU,
        Where({"steps": 10_000}, tasks=_BC),
        Where({"steps": 60_000}, tasks=_RM),
        Where({"piece": 8}, _CNN, _PAIRWISE, (*_BC, *_SOC)),  # the same gradient, sooner
    ),
)

PAST_THE_SHORTCUTS = Plateau(check_every=500, least_steps=4000, least_gain=1.0, least_accuracy=90, keeps_best=True)
TUNED = Recipes(
    FAITHFUL.usual.changed(
        optimiser="soap",
        learning_rate=4e-3,
        warmup=200,
        constant_rate=False,
        batch_size=64,
        steps=40_000,
        plateau=PAST_THE_SHORTCUTS,
        standardised=True,
    ),
    (
        *_SIZES_FOR_A_CPU,
        Where({"batch_size": 128}, tasks=_RM),
        Where({"steps": 20_000, "batch_size": 32}, tasks=_SOC),
        Where({"learning_rate": 2e-3}, _CNN),
        Where({"learning_rate": 2e-3}, reasoners=_RELATION_NET),
    ),
)

PAPER = Recipes(
    Recipe(
        steps=100_000,
        batch_size=64,
        learning_rate=1e-3,
        warmup=1000,
        optimiser="adam",
        scenes=250_000,
        test_scenes=2000,
        head=(8,),
        key_size=16,
    ),
    (
        Where({"scenes": 9800, "head": (16,)}, tasks=_SOC),
        Where({"g": (2000,) * 4, "f": (2000, 1000, 500, 100), "key_size": None}, reasoners=_RELATION_NET),
        Where({"learning_rate": 1e-4}, reasoners=_RELATION_NET),
    ),
)

_SIDES_OF_TABLE_3 = range(36, 76)  # pixels: the images that its convolution was made for
_FEWEST_STRIDES = 6  # across an image; with `_MOST_STRIDES`, as in those images
_MOST_STRIDES = 12


def convolution_for(height: int, width: int) -> dict[str, int]:
    """Table 3's kernel and stride, scaled where that would give a far finer or coarser map than the paper's."""
    longer = max(height, width)
    if longer in _SIDES_OF_TABLE_3:
        stride = STRIDE
    elif longer < _SIDES_OF_TABLE_3.start:
        stride = max(1, longer // _FEWEST_STRIDES)
    else:
        stride = longer // _MOST_STRIDES
    return {"kernel": min(2 * stride, height, width), "stride": stride}
