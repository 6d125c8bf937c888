"""The work behind each notebook. It serves the estimate and the progress line: the notebook decides what runs.

A notebook names its grid in its metadata. A new grid is a function here, and a line in `GRIDS`.
"""

from collections.abc import Callable
from dataclasses import dataclass

from srpr.data.tasks import BENCHMARKS, DATASETS
from srpr.experiments.experiment import Experiment
from srpr.paper import general
from srpr.paper.beyond import candidates, explanations_of, removals_of, trials
from srpr.paper.models import MODELS
from srpr.paper.side_experiments import EQUAL_WORK, FOLLOW_UPS, IN_G, Fields, search
from srpr.paper.sweep import faithful_sweep, strength_trials_of, sweep, sweep_of
from srpr.settings import PROFILES, RunSettings, pretraining
from srpr.settings.profiles import Profile
from srpr.settings.schema import Size

# What the estimate needs to know of this paper's tasks and extensions, beyond their sizes.
LEARNED_EARLY = ("between_columns",)  # the tasks on which stage 1 levels off long before its limit
REASONER_PASSES = {"spatial_bias": 3, "recursion": 3}  # the extensions that multiply the reasoner's work, and by what
READS_THE_MAP = ("bypass",)  # the extensions that give the reasoner a row for each cell of the feature map


@dataclass(frozen=True, kw_only=True)
class Grid:
    """What one notebook trains for a profile and a seed."""

    experiments: Callable[[Profile, int], list[Fields]] = lambda profile, seed: []
    slot_sizes: Callable[[Profile, int], tuple[Size, ...]] = lambda profile, seed: ()  # pretrained on each dataset
    trains_own_parts: bool = False  # whether it trains on code or images of its own, which cannot be listed here
    fits_trees: bool = False  # whether it fits the ancillary trees for each curriculum

    def runs(self, profile: str, seed: int) -> list[RunSettings]:
        """The runs that the notebook will ask the store for."""
        settings = PROFILES[profile]
        experiments = [Experiment(**given, profile=profile, seed=seed) for given in self.experiments(settings, seed)]
        stages = [stage for e in experiments for stage in (e.stage1(), e.stage2()) if stage]
        if not settings.slots:  # it takes the shipped ones
            return list(dict.fromkeys(stages))
        sizes = self.slot_sizes(settings, seed)
        slots = [pretraining(profile, dataset, seed, size) for size in sizes for dataset in DATASETS]
        slots += [needed for e in experiments if (needed := e.stage1().pretraining)]
        return list(dict.fromkeys([*slots, *stages]))


def _fields(encoder: str, reasoner: str, benchmark: str) -> Fields:
    return {"encoder": encoder, "reasoner": reasoner, "benchmark": benchmark}


def _table1_cells(*reasoners: str) -> list[Fields]:
    models = [(encoder, reasoner) for encoder, reasoner in MODELS if reasoner in reasoners]
    return [_fields(*model, benchmark) for model in models for benchmark in BENCHMARKS]


def _colour_questions(profile: Profile, reasoner: str) -> list[Fields]:
    return [_fields("gt", reasoner, "soc_colours")] if profile.replicates else []


def _overview(profile: Profile, seed: int) -> list[Fields]:
    return [_fields("sa", "slot_predinet", "bc_cp")]


def _predinet(profile: Profile, seed: int) -> list[Fields]:
    return _table1_cells("predinet", "slot_predinet") + _colour_questions(profile, "slot_predinet")


def _relation_net(profile: Profile, seed: int) -> list[Fields]:
    return [*_table1_cells("relation_net"), IN_G, *_colour_questions(profile, "relation_net")]


def _attention_baseline(profile: Profile, seed: int) -> list[Fields]:
    return _table1_cells("mha")


def _around_table1(profile: Profile, seed: int) -> list[Fields]:
    if not profile.side_experiments:
        return []
    return [*search(), *(given for group in FOLLOW_UPS.values() for given in group)]


def _each_mechanism(profile: Profile, seed: int) -> list[Fields]:
    alone = faithful_sweep() if profile.replicates else sweep(whole=False)
    return [given for given in alone if given["encoder"] == "cnn" and "recipe" not in given]


def _sweep(profile: Profile, seed: int) -> list[Fields]:
    return sweep_of(profile) + strength_trials_of(profile, seed)


def _with_and_without(extensions: list[tuple[str, Fields]]) -> list[Fields]:
    return [plain | switch for name, plain in extensions for switch in ({}, {name: True})]


def _for_the_claims(profile: Profile, seed: int) -> list[Fields]:
    side = EQUAL_WORK if profile.side_experiments else []
    return removals_of(profile) + _with_and_without(explanations_of(profile)) + side


def _extensions(profile: Profile, seed: int) -> list[Fields]:
    side = candidates() if profile.leads(seed) else []
    return _with_and_without(trials(profile.whole_sweep)) + side


def _local_slots(profile: Profile, seed: int) -> list[Fields]:
    return general.curricula(whole=False)[:1]


def _comparisons(profile: Profile, seed: int) -> list[Fields]:
    whole = profile.whole_sweep
    return [*general.curricula(whole), *general.standard_tasks(whole), *general.sort_of_clevr(whole)]


def _small_slots(profile: Profile, seed: int) -> tuple[Size, ...]:
    return ("small",)


def _analysed_slots(profile: Profile, seed: int) -> tuple[Size, ...]:
    """Only the first seed has slots of any other size."""
    return profile.slot_sizes if seed == profile.seeds[0] else _small_slots(profile, seed)


GRIDS = {
    "overview": Grid(experiments=_overview),
    "slot_attention": Grid(slot_sizes=_small_slots),
    "predinet": Grid(experiments=_predinet),
    "relation_net": Grid(experiments=_relation_net),
    "attention_baseline": Grid(experiments=_attention_baseline),
    "table1": Grid(experiments=_around_table1),
    "measuring_sparsity": Grid(experiments=_each_mechanism),
    "sparsity_sweep": Grid(experiments=_sweep, fits_trees=True),
    "slot_latents": Grid(slot_sizes=_analysed_slots),
    "claims": Grid(experiments=_for_the_claims),
    "beyond": Grid(experiments=_extensions),
    "your_own_model": Grid(trains_own_parts=True),
    "your_images": Grid(trains_own_parts=True),
    "local_slots": Grid(experiments=_local_slots),
    "comparisons": Grid(experiments=_comparisons),
}
