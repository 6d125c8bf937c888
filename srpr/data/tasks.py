"""The tasks that have a name. A new dataset is a file that declares its tasks, and a line in `_DECLARED`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from srpr.checks.errors import SrprError, check_choice
from srpr.checks.pixels import unpaired
from srpr.data.paper_tasks import PAPER_TASKS
from srpr.data.sprites import SPRITES_TASKS
from srpr.data.task import Task
from srpr.data.tetrominoes import TETROMINOES_TASKS
from srpr.data.user_data import Source, TaskScenes

_DECLARED = (*PAPER_TASKS, *TETROMINOES_TASKS, *SPRITES_TASKS)
DATASETS = {task.dataset.name: task.dataset for task in _DECLARED if task.dataset and task.dataset.pretrained_on}
TASKS = {task.name: task for task in _DECLARED}
BENCHMARKS = {  # short names, for the tasks of the paper's Table 1
    "bc_cp": ("between_columns", "column_patterns"),
    "bc_rm": ("between_columns", "row_matching"),
    "rm_rp": ("row_matching", "row_patterns"),
    "soc": ("sort_of_clevr",),
}

Benchmark = str | Task | tuple[str | Task, ...]
StageData = Source | tuple[Source, Source] | None
UserData = StageData | Sequence[StageData] | Mapping[str, StageData]


def generate(task: str, n: int, seed: int, split: str) -> TaskScenes:
    """Scenes of a named task."""
    check_choice("task", task, TASKS)
    make = TASKS[task].generate
    assert make
    return make(n, seed, split)


def tasks_of(benchmark: Benchmark) -> tuple[Task, ...]:
    """A benchmark's one or two tasks."""
    labelled = [name for name, task in TASKS.items() if task.answers > 1]
    if isinstance(benchmark, str):
        check_choice("benchmark", benchmark, [*BENCHMARKS, *labelled])
        benchmark = BENCHMARKS.get(benchmark, benchmark)
    stages = benchmark if isinstance(benchmark, tuple | list) else (benchmark,)
    if len(stages) not in (1, 2):
        raise SrprError(f"A benchmark is one task or two, not {len(stages)}.")
    for stage in stages:
        if not isinstance(stage, str | Task):
            raise SrprError(f'A stage is a name or a Task, not {type(stage).__name__}. Try Task("mine", train=scenes).')
        if isinstance(stage, str):
            check_choice("task", stage, labelled)
    return tuple(TASKS[stage] if isinstance(stage, str) else stage for stage in stages)


def benchmark_name(tasks: Sequence[Task]) -> str:
    """What tables call some tasks: their short name if they have one, such as "bc_cp"."""
    names = tuple(task.name for task in tasks)
    short = {stages: name for name, stages in BENCHMARKS.items()}
    if names in short and not any(task.is_own for task in tasks):
        return short[names]
    return "-to-".join(names)


def _on(task: Task, given: StageData | list) -> Task:
    if given is None:
        return task
    is_a_list_of_examples = isinstance(given, list) and len(given) > 2 and unpaired(given[0])[1] is not None
    if is_a_list_of_examples or not isinstance(given, tuple | list):
        return replace(task, train=given, test=None)
    if len(given) != 2:
        raise SrprError(f"The data for {task.name} must be one dataset, or a (train, test) pair.")
    return replace(task, train=given[0], test=given[1])


def with_data(tasks: tuple[Task, ...], data: UserData) -> tuple[Task, ...]:
    """The same tasks on a user's scenes: an entry for each stage, in order or by name. None keeps a stage's own."""
    names = [task.name for task in tasks]
    if data is None:
        return tasks
    if isinstance(data, Mapping):
        for name in data:
            check_choice("task for this benchmark", name, names)
        stages = [data.get(name) for name in names]
    elif isinstance(data, tuple | list) and len(data) == len(tasks):
        stages = list(data)
    elif len(tasks) == 1:
        stages = [data]
    else:
        raise SrprError(f"This benchmark has two stages. Give data=(first, second), for {' and '.join(names)}.")
    return tuple(_on(task, given) for task, given in zip(tasks, stages, strict=True))  # pyright: ignore[reportArgumentType]
