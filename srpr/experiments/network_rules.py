"""The rule that a network follows, learned from its own answers, and what its attention heads look at."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Int

from srpr.checks.errors import SrprError, SrprWarning
from srpr.checks.pixels import has_panels
from srpr.core.clevr_scenes import SortOfClevr
from srpr.core.scoring import predict
from srpr.core.sparsity import attention_maps
from srpr.experiments.subject import Subject
from srpr.rule_learning.facts import Facts, foremost
from srpr.rule_learning.known import known_facts, with_rearranged
from srpr.rule_learning.learner import RuleLearner
from srpr.rule_learning.rules import learn

_FITS = 1 / 4  # a rule fits if it disagrees with the network less than this share as often as its commonest answer does
_CLOSE = 1 / 2  # and is worth printing below this
_AS_WELL = 0.01  # two rules whose shares of agreement lie this close do as well
_ABOVE_CHANCE = 0.25  # by how much more often a description must fit the attended object than it fits any

Numbers = Int[np.ndarray, " n"]
Seen = Facts | np.ndarray  # the known objects of some scenes, or else their pictures


class _Words(NamedTuple):
    sentence: str
    answers: Callable[[Any], np.ndarray]


class NetworkRules:
    """For each question, a short rule that was learned from a network's answers on training scenes. Print it.

    The scores are in percent, on test scenes. Where no rule fits, the words give the network's commonest answer.

    Attributes:
        accuracy: How often the printed words are right by themselves, with no network behind them.
        agreement: How often they answer as the network does.
        model_accuracy: How often the network is right.
        questions: A row for each question: its `rule`, whether one `fits`, and those three scores.
        heads: A row for each attention head: the objects `a` and `b` that it mostly attends to, if they are of one
            kind. It is None unless the reasoner has heads, and the scenes have `factors` and say where objects lie.
        problem: That no short rule fits any question, or None.
    """

    def __init__(self, subject: Subject) -> None:
        (train, _), (test, tested) = subject.sets
        probes = with_rearranged(train)
        probed = subject.examples(probes)
        given, said = predict(subject.network, probed), predict(subject.network, tested)
        is_known = (train.factors and not train.panels) or train.images is None
        seen, unseen = (known_facts(each, train) if is_known else each.images for each in (probes, test))

        answers = np.empty_like(said)
        rows = {}
        for question in np.unique(tested.questions.reshape(said.size, -1), axis=0)[::-1]:
            taught, asked = (np.nonzero((each.questions == question).all(-1)) for each in (probed, tested))
            words = _best_words(seen[taught[0]], given[taught], taught[0] < len(train), subject.classes)
            commonest = int(np.bincount(given[taught][taught[0] < len(train)], minlength=1).argmax())
            row, answers[asked] = _judged(words, unseen[asked[0]], said[asked], commonest, subject.classes)
            place = (int(axis[0]) for axis in asked)
            name = test.describe(*place)[0] if isinstance(test, SortOfClevr) else f"Task {question.argmax()}"
            rows[name] = row | _scores(answers[asked], said[asked], tested.answers[asked])
        self.questions = pd.DataFrame.from_dict(rows, orient="index").rename_axis("question")
        self.agreement, self.accuracy, self.model_accuracy = _scores(answers, said, tested.answers).values()
        self.heads = _heads(subject)
        self.problem = (
            None if any(row["fits"] for row in rows.values()) else "No short rule fits this network's answers."
        )
        self._test_scenes = len(test)

    def __repr__(self) -> str:
        lines = []
        for name, row in self.questions.iterrows():
            scores = f" (It agrees on {row['agreement']:.1f}%, and scores {row['accuracy']:.1f}%.)"
            lines.append(f"{name}\n    {row['rule']}{scores}" if len(self.questions) > 1 else row["rule"])
        lines.append(
            f"On {self._test_scenes:,} test scenes, these words agree with the network on {self.agreement:.1f}% of its "
            f"answers. Alone they score {self.accuracy:.1f}%, and the network scores {self.model_accuracy:.1f}%."
        )
        if self.heads is not None:
            for description, heads in self.heads.melt(ignore_index=False).groupby("value").groups.items():
                lines.append(f"Heads that attend mostly to {description}: {', '.join(map(str, np.unique(heads) + 1))}.")
        return "\n".join(lines)


def _scores(words: np.ndarray, said: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    shares = {"agreement": words == said, "accuracy": words == truth, "model_accuracy": said == truth}
    return {name: 100 * float(share.mean()) for name, share in shares.items()}


def _words(seen: Seen, given: Numbers, classes: tuple[str, ...]) -> _Words:
    """The rule that the search finds for some answers."""
    used, labels = np.unique(given, return_inverse=True)
    names = np.array(classes)[used]
    if isinstance(seen, Facts):
        rule = learn(seen, labels, names.tolist())[0]
        return _Words(str(rule), lambda others: used[rule.answers(others)])
    try:
        with warnings.catch_warnings(action="ignore", category=SrprWarning):
            learner = RuleLearner().fit(seen, given if has_panels(seen) else names[labels])
    except SrprError as error:
        raise SrprError(
            f"These scenes have no `factors`, so their objects must be found in the pictures. {error}"
        ) from None
    numbers = np.vectorize(lambda answer: classes.index(str(answer)))
    return _Words(str(learner.rule_), lambda others: numbers(learner.predict(others)))


def _best_words(seen: Seen, given: Numbers, is_real: Bool[np.ndarray, " n"], classes: tuple[str, ...]) -> _Words | None:
    """The rule for the real scenes, unless one that also fits the rearranged scenes does as well on the real ones."""
    real = np.flatnonzero(is_real)
    if len(set(given[real])) < 2:
        return None
    narrow = _words(seen[real], given[real], classes)
    agrees = narrow.answers(seen) == given
    if agrees.mean() > agrees[real].mean() - _AS_WELL:
        return narrow
    wide = _words(seen, given, classes)
    return wide if (wide.answers(seen[real]) == given[real]).mean() > agrees[real].mean() - _AS_WELL else narrow


def _judged(
    words: _Words | None, unseen: Seen, said: Numbers, commonest: int, classes: tuple[str, ...]
) -> tuple[dict[str, str | bool], Numbers]:
    """What to print of a rule, given what the network said on test scenes, and the answers of those printed words."""
    guesses = np.full_like(said, commonest)
    if (said == commonest).all():
        return {"rule": f'The answer is always "{classes[commonest]}".', "fits": True}, guesses
    answers = words.answers(unseen) if words else guesses
    left_over = (answers != said).sum() / (guesses != said).sum()
    if words and left_over < _CLOSE:
        fits = bool(left_over < _FITS)
        return {"rule": "No short rule fits well. The closest: " * (not fits) + words.sentence, "fits": fits}, answers
    return {"rule": f'No short rule fits. The commonest answer is "{classes[commonest]}".', "fits": False}, guesses


def _heads(subject: Subject) -> pd.DataFrame | None:
    scenes, _ = subject.sets[0]
    if not (subject.has_heads and scenes.factors) or subject.network.chooses:
        return None
    inputs = subject.examples(scenes).inputs
    maps = attention_maps(subject.network, inputs)
    owners = subject.owners(scenes, inputs, maps.shape[-1])
    if owners is None:
        return None
    facts = known_facts(scenes, scenes)
    is_of = owners[..., None] == np.arange(-1, facts.present.shape[1])
    attended = (maps @ is_of[:, None].astype(np.float32)).argmax(-1) - 1  # over all of an object's parts; -1 is none
    rows = [[_description(facts, chosen) for chosen in head] for head in attended.transpose(1, 2, 0)]
    return pd.DataFrame(rows, columns=["a", "b"]).rename_axis("head")


def _description(facts: Facts, attended: Numbers) -> str | None:
    """What fits the attended object most often, beyond how often it fits any."""
    scenes = np.flatnonzero(attended >= 0)
    if len(scenes) < len(attended) / 2:
        return "no object"
    options = {f"the {rank} object": foremost(values, facts.present) for rank, values in facts.ranks.items()}
    for attribute, words in facts.kinds.items():
        start = "a" if attribute == "shape" else "an object that is"
        options |= {f"{start} {word}": words == word for word in np.unique(words[facts.present])}
    gains = {text: fits[scenes, attended[scenes]].mean() - fits[facts.present].mean() for text, fits in options.items()}
    best = max(gains, key=lambda text: gains[text])
    return best if gains[best] > _ABOVE_CHANCE else None
