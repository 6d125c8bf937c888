"""The sparsity sweep, as keyword arguments of `Experiment`. docs/sparsity.md says how the strengths were chosen."""

from itertools import product

from srpr.paper.side_experiments import Fields
from srpr.settings.profiles import Profile

SWEPT = (("cnn", "predinet"), ("sa", "slot_predinet"))
CURRICULA = ("bc_cp", "bc_rm", "rm_rp")
RULES = ("softmax", "sparsemax", "gumbel")
STRENGTHS = {"l1": (0.01, 0.3), "entropy": (0.001, 0.01)}  # mild, strong
PENALTY_SETTINGS = (("none", 0.0), *((name, strength) for name in STRENGTHS for strength in STRENGTHS[name]))
_TRIED = {
    "bc_cp": {"l1": (0.01, 0.1, 0.3, 1.0, 10.0), "entropy": (0.001, 0.01, 0.1, 1.0)},
    "rm_rp": {"l1": (0.01, 0.1, 0.3), "entropy": (0.001, 0.01)},  # upwards, until the large weights were halved
}
FAITHFUL_STRENGTHS = {  # by encoder, and by whether the heads report positions. Each pair thins the weights equally
    ("cnn", True): {"l1": 0.1, "entropy": 0.003},
    ("cnn", False): {"l1": 0.1, "entropy": 0.008},
    ("sa", True): {"l1": 0.1, "entropy": 0.008},
    ("sa", False): {"l1": 0.1, "entropy": 0.008},
}
_FAITHFUL_TRIED = {"l1": (0.01, 0.1), "entropy": (0.001, 0.004, 0.008, 0.01)}
_TRIED_ON_EACH_SEED = {"l1": (0.1,), "entropy": (0.003, 0.004, 0.008)}  # by the CNN PrediNet with positions
WITHOUT_POSITIONS = {"recipe": {"positions": False}}
TREE_SCENES_TRIED = (250, 500, 1000, 2000)
REFITS = 4  # of the trees, for each of those numbers of scenes


def _fields(model: tuple[str, str], benchmark: str, attention: str, penalty: str, strength: float) -> Fields:
    names = ("encoder", "reasoner", "benchmark", "attention", "penalty", "strength")
    return dict(zip(names, (*model, benchmark, attention, penalty, strength), strict=True))


def sweep(whole: bool = True) -> list[Fields]:
    """One seed's 90 experiments, or a part that tries each mechanism alone on BC→CP."""
    if whole:
        priors = [(rule, *penalty) for rule in RULES for penalty in PENALTY_SETTINGS]
        return [_fields(model, task, *prior) for model in SWEPT for task in CURRICULA for prior in priors]
    priors = [(rule, "none", 0.0) for rule in RULES]
    priors += [("softmax", penalty, strong) for penalty, (_, strong) in STRENGTHS.items()]
    return [_fields(model, "bc_cp", *prior) for model in SWEPT for prior in priors]


def _with_and_without_positions(priors: list[tuple[str, str, float]]) -> list[Fields]:
    with_positions = [_fields(model, "bc_cp", *prior) for model in SWEPT for prior in priors]
    return with_positions + [fields | WITHOUT_POSITIONS for fields in with_positions]


def faithful_sweep() -> list[Fields]:
    """One seed's 20 experiments on BC→CP: both PrediNets, with positions and without, under no prior and under four."""
    grid = []
    for positions, model in product((True, False), SWEPT):
        encoder, _ = model
        strengths = FAITHFUL_STRENGTHS[encoder, positions]
        priors = [(rule, "none", 0.0) for rule in RULES]
        priors += [("softmax", penalty, strength) for penalty, strength in strengths.items()]
        recipe = {} if positions else WITHOUT_POSITIONS
        grid += [_fields(model, "bc_cp", *prior) | recipe for prior in priors]
    return grid


def faithful_baselines() -> list[Fields]:
    """The four of those that have no prior."""
    return _with_and_without_positions([("softmax", "none", 0.0)])


def faithful_strength_trials() -> list[Fields]:
    """The same four models under each penalty at a few strengths, and under none."""
    priors = [("softmax", name, strength) for name, tried in _FAITHFUL_TRIED.items() for strength in tried]
    return faithful_baselines() + _with_and_without_positions(priors)


def strong_settings(profile: Profile) -> dict[str, float]:
    """The strong setting of each penalty in a profile's sweep, for Table 1's CNN PrediNet."""
    if profile.replicates:
        return FAITHFUL_STRENGTHS["cnn", True]
    return {penalty: strong for penalty, (_, strong) in STRENGTHS.items()}


def sweep_of(profile: Profile) -> list[Fields]:
    """The experiments that a profile sweeps for each seed."""
    return faithful_sweep() if profile.replicates else sweep(profile.whole_sweep)


def strength_trials_of(profile: Profile, seed: int) -> list[Fields]:
    """The trials that a profile runs for a seed. The first seed has most of them."""
    if not profile.replicates:
        return strength_trials() if profile.leads(seed) else []
    trials = faithful_strength_trials() if seed == profile.seeds[0] else []
    if seed in profile.seeds:
        penalties = [(name, strength) for name, tried in _TRIED_ON_EACH_SEED.items() for strength in tried]
        closer = [_fields(("cnn", "predinet"), "bc_cp", "softmax", *penalty) for penalty in penalties]
        trials += [fields for fields in closer if fields not in trials]
    return trials


def strength_trials() -> list[Fields]:
    """Each penalty at several strengths, and none, with softmax on both first tasks."""
    trials = []
    for benchmark, tried in _TRIED.items():
        penalties = [("none", 0.0), *((name, strength) for name in tried for strength in tried[name])]
        trials += [_fields(model, benchmark, "softmax", *penalty) for model in SWEPT for penalty in penalties]
    return trials
