"""`srpr.explore`: what a trained reasoner's heads do, worked out for the explorer to draw."""

from collections.abc import Mapping
from functools import cached_property
from math import ceil

import numpy as np
from jaxtyping import Bool, Float, Int

from srpr.beyond.local.components import Components
from srpr.checks.errors import SrprError
from srpr.core.loss import Examples
from srpr.core.network import Network
from srpr.core.relations_game import ASKED
from srpr.core.scenes import LabelledScenes
from srpr.core.sparsity import Heads, attention_maps, observe
from srpr.core.trees import AncillaryTree
from srpr.data.task import Task
from srpr.data.tasks import UserData
from srpr.data.user_data import TaskScenes
from srpr.experiments.result import Result
from srpr.experiments.subject import subject_of
from srpr.plots.explorer import Explorer
from srpr.plots.head import ALPHA, HeadView, head_figure
from srpr.plots.scenes import foreground
from srpr.plots.style import as_png
from srpr.plots.trees import pair_names, pruned

SCENES = 20
_EMPTY_BELOW = 0.03  # of a scene's foreground. A slot that draws less holds no object
_YES_OR_NO = {  # for each task, the wording of each of its questions
    "between": ["Are the three objects in a line, with the outer two the same?"],
    "between_columns": ["Are the column's top and bottom objects the same?"],
    "column_patterns": [f"Does the column follow the pattern {pattern}?" for pattern in ASKED["column_patterns"]],
    "row_matching": ["Do the two rows follow the same pattern?"],
    "row_patterns": [f"Does the row follow the pattern {pattern}?" for pattern in ASKED["row_patterns"]],
    "same": ["Are the two objects the same?"],
    "occurs": ["Does the top object occur in the bottom row?"],
    "xoccurs": ["Does the top object occur exactly once in the bottom row?"],
}
_YES_OR_NO |= {f"loose_{task}": questions for task, questions in _YES_OR_NO.items()}


class Inside:
    """What one model does on some test scenes of its last task.

    Args:
        result: As in `srpr.ancillary`.
        tree_scenes: How many training scenes the trees see. The default is that of `srpr.ancillary`.
        data: As in `srpr.ancillary`.
    """

    def __init__(self, result: Result | Network, tree_scenes: int | None = None, data: UserData | Task = None) -> None:
        self.subject = subject_of(result, data, tree_scenes)
        self.subject.check_has_heads()
        self.task = self.subject.task
        _, (test, _) = self.subject.sets
        shown = ceil(SCENES / (test.panels or 1))  # each panel is shown as a scene of its own
        self.scenes: TaskScenes = test[self.task.some_rows(len(test), shown)]
        self._trees: dict[tuple[int, int], AncillaryTree] = {}

    @property
    def counts(self) -> tuple[int, int, int]:
        """How many scenes, heads and relations there are to choose from."""
        scenes, heads, relations = self.shown.relation_values.shape
        return scenes, heads, relations

    @cached_property
    def _examples(self) -> Examples:
        return self.subject.examples(self.scenes)

    @cached_property
    def attention(self) -> Float[np.ndarray, "scenes heads 2 parts"]:
        """Each head's two attention maps, on the scenes that are shown."""
        return attention_maps(self.subject.network, self.subject.pictures(self._examples))

    @cached_property
    def shown(self) -> Heads:
        """What the heads do on the scenes that are shown."""
        return observe(self.subject.network, self.subject.pictures(self._examples))

    @cached_property
    def heads(self) -> Heads:
        """What the heads do on the scenes that the trees are fitted to, here and in `srpr.ancillary`."""
        fitted_on, _ = self.subject.sets
        return observe(self.subject.network, self.subject.pictures(fitted_on.examples))

    @cached_property
    def answers(self) -> Int[np.ndarray, "problems questions"]:
        """The model's."""
        return self.subject.answers(self._examples, self.shown.outputs.reshape(len(self.shown.outputs), -1))

    @cached_property
    def regions(self) -> Float[np.ndarray, "scenes parts down across"] | None:
        """Where each part lies, if that is known: a slot's mask, a true object's, or a patch of a map."""
        parts = self.attention.shape[-1]
        masks = self.subject.regions(self.scenes, parts)
        if masks is None or masks.shape[1] != parts:
            return None
        return masks * foreground(self.scenes.pictures)[:, None] if self.subject.slots else masks

    @cached_property
    def is_empty(self) -> Bool[np.ndarray, "scenes parts"]:
        """The slots that hold no object: a true slot of zeros, or a learned one that draws almost nothing."""
        scenes, _, _, parts = self.attention.shape
        inputs = self._examples.inputs
        if self.subject.reads_slots and inputs.shape[1] == parts:
            return np.asarray(~inputs.any(-1))
        if self.subject.slots and self.regions is not None:
            drawn = self.regions.sum((-2, -1))
            return drawn <= _EMPTY_BELOW * drawn.sum(-1, keepdims=True)
        return np.zeros((scenes, parts), bool)

    @property
    def _noun(self) -> str:
        if isinstance(self.subject.slots, Components):
            return "region"
        return "slot" if self.subject.slots or self.subject.reads_slots else "patch"

    def _in_words(self, scene: int) -> tuple[str, str, str]:
        """The scene's last question, the model's answer, and the true one."""
        if isinstance(self.scenes, LabelledScenes) and self.scenes.panels:
            problem, panel = divmod(scene, self.scenes.panels)
            question = f"This is panel {panel + 1} of {self.scenes.panels}, in problem {problem + 1}. Which is right?"
            return question, f"panel {self.answers[problem, -1] + 1}", f"panel {self.scenes.labels[problem] + 1}"
        answer = self.answers[scene, -1]
        classes = self.subject.classes
        if not isinstance(self.scenes, LabelledScenes):
            question, truth = self.scenes.describe(scene, self.answers.shape[1] - 1)
            return question, classes[answer], truth
        asked = self.scenes.tasks[scene]
        label = self.scenes.labels[scene]
        if not self.task.fingerprint and self.task.name in _YES_OR_NO:
            return _YES_OR_NO[self.task.name][asked], "yes" if answer else "no", "yes" if label else "no"
        which = f", question {asked}" if self.scenes.tasks.any() else ""
        return f"What is the scene's class in {self.task.name}{which}?", classes[answer], self.scenes.classes[label]

    def tree(self, head: int, relation: int) -> AncillaryTree:
        """The tree that imitates one relation."""
        if (head, relation) not in self._trees:
            self._trees[head, relation] = AncillaryTree(self.heads.inputs(head), self.heads.outputs[:, head, relation])
        return self._trees[head, relation]

    def view(self, scene: int, head: int, relation: int) -> HeadView:
        """One head on one scene, with one relation's tree."""
        tree = self.tree(head, relation)
        names = pair_names(self.shown.pairs.shape[-1], places=not self.subject.reads_slots)
        question, answer, truth = self._in_words(scene)
        noun = self._noun
        part_names = [
            f"{noun} {part} (empty)" if empty else f"{noun} {part}"
            for part, empty in enumerate(self.is_empty[scene], start=1)
        ]
        return HeadView(
            image=None if self.scenes.images is None else self.scenes.pictures[scene],
            question=question,
            answer=answer,
            truth=truth,
            noun=noun,
            part_names=part_names,
            regions=None if self.regions is None else self.regions[scene],
            attention=self.attention[scene, head],
            tree=pruned(tree, ALPHA, names, self.shown.inputs(head)[scene]),
            value=float((self.shown.outputs[scene, head, relation] - tree.mean) / tree.scale),
        )

    def picture(self, name: str, scene: int, head: int, relation: int) -> bytes:
        """`view`, as a PNG. Its words count from 1."""
        title = f"{name}: scene {scene + 1}, head {head + 1}, relation {relation + 1} ({self.subject.source})"
        return as_png(head_figure(self.view(scene, head, relation), title))


def explore(results: Mapping[str, Result | Network] | Result | Network, data: UserData | Task = None) -> Explorer:
    """Controls for a notebook, to see what each head attends to, and the tree that imitates each relation.

    Args:
        results: One result or `Network`, or several by name. Their reasoners must be fit for `srpr.ancillary`.
        data: As in `srpr.ancillary`. If there are networks among several, it is for those alone.
    """
    if isinstance(results, Result):
        results = {f"{results.experiment.encoder} {results.experiment.reasoner}": results}
    elif isinstance(results, Network):
        results = {type(results.reasoner).__name__: results}
    if not isinstance(results, Mapping) or not results:
        raise SrprError('Give explore at least one result, as in explore({"mine": result}).')
    has_networks = any(isinstance(model, Network) for model in results.values())
    insides = {}
    for name, model in results.items():
        insides[name] = Inside(model, data=None if has_networks and isinstance(model, Result) else data)
    return Explorer(insides)
