"""The steps that `srpr.run` takes, for a notebook that shows one of them."""

from srpr.experiments.controls import untrained
from srpr.experiments.inputs import stage_inputs
from srpr.experiments.slots import JUDGED_ON, load_slots, snapshots
from srpr.parts.pretraining import PRETRAINING_TASKS, untrained_slots
from srpr.parts.stages import train_network, transfer
from srpr.settings import PROFILES, Pretraining

__all__ = [name for name in dir() if not name.startswith("_")]  # pyright: ignore[reportUnsupportedDunderAll]
