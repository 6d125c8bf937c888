"""`srpr.run`: an experiment in, its trained model and its numbers out."""

from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike

from srpr.checks.errors import SrprError
from srpr.core.autoencoder import Images
from srpr.data.task import Task
from srpr.data.tasks import UserData, with_data
from srpr.experiments import new_pictures, resolve
from srpr.experiments.experiment import Experiment
from srpr.experiments.inputs import Reading
from srpr.experiments.result import Result, warn_if_poor
from srpr.experiments.shipped import SHIPPED_PROFILE, store_for, take_stages
from srpr.experiments.slots import Pretrained, slot_run
from srpr.experiments.stages import load_stage1, load_stage2, train_stage1, train_stage2
from srpr.settings import RunSettings, Stage1
from srpr.store.compiled import keep_compiled
from srpr.store.places import output_folder
from srpr.store.runs import Checkpoints, Outcome, Run, Store


def _pretraining_run(experiment: Experiment, first: Stage1, task: Task, store: Store) -> Run | None:
    settings = first.pretraining
    if settings is None:
        return None
    if isinstance(experiment.encoder, Pretrained):
        return store.adopt(experiment.encoder.run, settings)

    def images() -> Images:
        return task.scenes(first.recipe.scenes, first.recipe.test_scenes, first.seed).train.pictures

    found = slot_run(experiment.profile, settings, store, images if settings.data else None)
    if not store.at(first).finished:
        store.adopt(found, settings)  # so that a run opens with nothing but its own store
    return found


def _check_slots_suit(first: Stage1, tasks: Sequence[Task], slots: Run | None) -> None:
    """Refuse a user's scenes in which the frozen step would miss the objects. A further test is meant to differ."""
    reading = Reading.of(first, slots)
    are_users_slots = bool(first.pretraining and first.pretraining.data)
    doubtful = [task for task in tasks if not task.is_ours or are_users_slots]
    if not doubtful or not (model := reading.slots()):
        return
    trained_on = tasks[0].sample.pictures.shape[1:3]
    for task in doubtful:
        for scenes in [task.given.train, task.given.test] if task.given else [task.sample]:
            if problem := reading.step.problem(model, scenes.pictures, trained_on):
                raise SrprError(f"The slots do not suit the scenes of {task.name}. {problem}")


def store_of(experiment: Experiment, first: Stage1, own: Store, shipped: bool) -> Store:
    """Where an experiment's runs belong. `first` is its stage 1, and `own` is the output folder's store."""
    slots = experiment.encoder.run if isinstance(experiment.encoder, Pretrained) else None
    return store_for(own, first, shipped and experiment.profile == SHIPPED_PROFILE, slots)


def run(
    experiment: Experiment, out: str | PathLike[str] | None = None, data: UserData = None, shipped: bool = False
) -> Result:
    """Train whatever part of an experiment is not yet stored, and load the rest.

    Args:
        experiment: What to run.
        out: The output folder, whose `store` holds the runs. The default is `outputs/<profile>`.
        data: Your own scenes in place of the generated ones: one entry for each stage, in order or by task name.
            An entry is a dataset or a path, of which a fifth of each class is held out; or a (train, test) pair; or
            None. So on a curriculum, `data=(a, b)` trains stage 1 on `a` and stage 2 on `b`.
        shipped: Whether to take a trained run that ships with srpr, where there is one, and score it here.
    """
    if not isinstance(experiment, Experiment):
        raise SrprError(f"srpr.run takes an Experiment, not {type(experiment).__name__}. srpr.load opens a folder.")
    own = Store(output_folder(out, experiment.profile) / "store")
    own.check()
    keep_compiled()
    tasks = with_data(experiment.tasks, data)
    if data is not None:
        resolve.check(experiment, tasks)
    stages, tasks = resolve.plan(experiment, tasks)
    first = stages[0]
    store = store_of(experiment, first, own, shipped)

    def fetch(stage: RunSettings, train: Callable[[Checkpoints], Outcome]) -> Run:
        def with_notes(journal: Checkpoints) -> Outcome:  # which are in no hash, but which `load` reports
            outcome = train(journal)
            notes = {"profile": experiment.profile} | ({"version": first.version} if first.version else {})
            return outcome._replace(shapes=(outcome.shapes or {}) | notes)

        return store.fetch(stage, with_notes)

    slots = _pretraining_run(experiment, first, tasks[0], store)
    if not store.at(stages[-1]).finished:
        _check_slots_suit(first, tasks, slots)
    if shipped and store != own:
        take_stages(stages, tasks, slots, store)
    runs = [fetch(first, partial(train_stage1, first, tasks[0], slots))]
    model = source = load_stage1(runs[0], first)
    if len(stages) == 2:
        runs.append(fetch(stages[1], partial(train_stage2, stages[1], tasks[1], slots, source)))
        model = load_stage2(runs[1], source)
    for finished, task in zip(runs, tasks, strict=True):
        new_pictures.remember(finished, new_pictures.of_task(task))
    warn_if_poor([slots, *runs] if slots else runs)
    return Result(experiment, model, source, slots, tuple(runs), stages, tasks)
