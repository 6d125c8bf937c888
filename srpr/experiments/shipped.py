"""The trained runs that ship with srpr: those that the notebooks ask for with their default parameters.

A run that is taken is copied to a store of its own and scored there, so it is never mistaken for one trained here.
"""

import filecmp

from srpr import machine
from srpr.core.network import Network
from srpr.data.task import Task
from srpr.experiments.stages import load_stage1, load_stage2, scores
from srpr.settings import RunSettings, Stage1, Stage2
from srpr.store import places
from srpr.store.runs import Run, Store

TRAINED = Store(places.TRAINED)
SHIPPED_PROFILE = "quick"
SHIPPED_SEED = 0


def store_for(own: Store, first: RunSettings, shipped: bool, slots: Run | None = None) -> Store:
    """Where a run belongs, with any run that builds on it. One that the user has trained comes before a shipped one.

    Args:
        own: The output folder's store.
        first: The settings of a stage 1, or of a pretraining.
        shipped: Whether shipped runs may be taken.
        slots: The run behind any slots that `srpr.pretrain` gave for it to read.
    """
    if slots:  # weights fit only the very slots that they were trained on
        return own.for_shipped if slots.shipped else own
    takes_it = shipped and TRAINED.at(first).finished and not own.at(first).finished
    return own.for_shipped if takes_it else own


def _take(stage: Stage1 | Stage2, network: Network, task: Task, slots: Run | None, store: Store) -> None:
    """Validation scores stay as they were recorded, and so do the control's, whose weights are not kept."""
    original = TRAINED.at(stage)
    with machine.pinned_arithmetic():
        metrics = original.record["metrics"] | scores(network, stage, task, slots)
    store.adopt(original, stage, metrics=metrics)


def _same_weights(one: Run, other: Run) -> bool:
    return filecmp.cmp(one.folder / "weights.safetensors", other.folder / "weights.safetensors", shallow=False)


def take_stages(
    stages: tuple[Stage1] | tuple[Stage1, Stage2], tasks: tuple[Task, ...], slots: Run | None, store: Store
) -> None:
    """Copy to `store` those of an experiment's stages that are shipped, and score each on this machine."""
    first = stages[0]
    original = TRAINED.at(first)
    if not original.finished:
        return
    source = load_stage1(original, first)
    if not store.at(first).finished:
        _take(first, source, tasks[0], slots, store)
    if len(stages) == 1 or store.at(stages[1]).finished or not TRAINED.at(stages[1]).finished:
        return
    if _same_weights(store.at(first), original):  # the copy may be of an earlier release's run
        _take(stages[1], load_stage2(TRAINED.at(stages[1]), source), tasks[1], slots, store)
