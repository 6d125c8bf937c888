"""`srpr.run`: an experiment in, its trained model and its numbers out."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike

import numpy as np
import pandas as pd
from jaxtyping import Int

from srpr.data.sort_of_clevr import SortOfClevr
from srpr.data.user_data import Source, UserData, checked, splits
from srpr.errors import SrprError
from srpr.models.autoencoder import SlotAutoencoder
from srpr.models.network import Network
from srpr.runs.inputs import Reading, stage_inputs
from srpr.runs.places import output_folder
from srpr.runs.slots import slot_run
from srpr.runs.stages import load_stage1, load_stage2, scores, train_stage1, train_stage2, with_own_code
from srpr.runs.store import Run, Store
from srpr.settings import BENCHMARKS, Experiment
from srpr.training.curriculum import Examples, correct, evaluation_size, predict


@dataclass(frozen=True, repr=False)
class Result:
    """A finished experiment. `model` is the final network; `stage1_model` differs from it only in its task MLP."""

    experiment: Experiment
    model: Network
    stage1_model: Network
    pretraining: Run | None
    runs: tuple[Run, ...]

    def __repr__(self) -> str:
        e = self.experiment
        return f"Result({e.encoder} {e.reasoner} on {e.benchmark}, {e.profile} seed {e.seed}: {self.metrics})"

    @cached_property
    def slots(self) -> SlotAutoencoder | None:
        """The frozen Slot Attention, if the encoder is "sa"."""
        return Reading.of(self.experiment.stage1(), self.pretraining).slots()

    @property
    def metrics(self) -> dict[str, float]:
        """Accuracies in percent, on test scenes unless the name says validation."""
        first, last = self.runs[0].record["metrics"], self.runs[-1].record["metrics"]
        earlier = {f"stage1_{name}": first[name] for name in ("accuracy", "validation_accuracy") if name in first}
        return {"accuracy": last["accuracy"]} | earlier | last

    @property
    def seconds(self) -> float:
        """The time that its stages took, with data, compilation and the control, but without pretraining."""
        return round(sum(run.record["seconds"] for run in self.runs), 1)

    @property
    def curves(self) -> pd.DataFrame:
        """Training loss and accuracy, by stage and step."""
        return pd.concat([run.curve.assign(stage=stage) for stage, run in enumerate(self.runs, 1)], ignore_index=True)

    def examples(self, data: Source) -> Examples:
        """`data` as `model` reads it: inputs, questions and answers."""
        e = self.experiment
        scenes = checked(data, BENCHMARKS[e.benchmark][-1], str(e.encoder))
        return Reading.of(e.stage1(), self.pretraining).examples(
            scenes, self.slots, self.runs[-1].record["shapes"]["question"]
        )

    def predict(self, data: Source) -> Int[np.ndarray, "n *questions"]:
        """The final model's answers on any dataset of its last task, shaped like its `labels` or `answers`."""
        answers = predict(self.model, self.examples(data), evaluation_size(self.experiment.stage1()))
        return answers if isinstance(data, SortOfClevr) else answers[:, 0]

    def evaluate(self, data: Source) -> dict[str, float]:
        """The final model's accuracy on any dataset of its last task."""
        scenes = checked(data, BENCHMARKS[self.experiment.benchmark][-1], str(self.experiment.encoder))
        return scores(correct(self.model, self.examples(scenes), evaluation_size(self.experiment.stage1())), scenes)


def run(experiment: Experiment, out: str | PathLike[str] | None = None, data: UserData = None) -> Result:
    """Train whatever part of `experiment` is not yet in the store under `out`, and load the rest.

    `data` replaces the generated scenes: one entry a stage, as a sequence or by task name. An entry is a dataset
    or a file, of which a fifth is held out for testing, or else a (train, test) pair, or None to keep the generator.
    """
    store = Store(output_folder(out, experiment.profile) / "store")
    given = splits(data, BENCHMARKS[experiment.benchmark], str(experiment.encoder))
    if "weak_supervision" in experiment.extensions and given[0] and given[0].train.masks is None:
        raise SrprError("weak_supervision needs true masks and slots for the first stage's scenes.")
    prints = [split.fingerprint() if split else None for split in given]
    first = with_own_code(experiment.stage1(prints[0]))
    slots = slot_run(experiment.profile, first.pretraining, store) if first.pretraining else None
    runs = [store.fetch(first, lambda log: train_stage1(first, stage_inputs(first, given[0], slots), log, slots))]
    model = source = load_stage1(runs[0], first)
    if second := experiment.stage2(first, prints[-1]):
        runs.append(
            store.fetch(second, lambda log: train_stage2(second, stage_inputs(second, given[1], slots), source, log))
        )
        model = load_stage2(runs[1], source)
    return Result(experiment, model, source, slots, tuple(runs))
