"""An experiment's settings as plain values, for the rows of a table."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from srpr.beyond.extensions import BEST, EXTENSIONS, completed
from srpr.experiments import resolve
from srpr.experiments.experiment import Experiment
from srpr.experiments.slots import Pretrained
from srpr.settings import Recipe, Stage1
from srpr.settings.own import OwnPart

_PARTS = ("encoder", "reasoner", "attention", "penalty")
_PLAIN = ("strength", "question", "missing")
_FINGERPRINT_DIGITS = 6


def _options(experiment: Experiment) -> dict[str, Any]:
    """Each option that was set, under its extension's name. A user's own extension has them in its title."""
    ours = {name: options for name, options in experiment.options.items() if name in EXTENSIONS}
    return {f"{name}_{option}": value for name, options in ours.items() for option, value in options.items()}


def _outline(experiment: Experiment) -> Stage1:
    return resolve.outline(experiment, experiment.tasks[0])


def _transfer(experiment: Experiment) -> Recipe:
    return resolve.second_recipe(experiment, experiment.tasks[-1])


def differences(experiment: Experiment, fingerprints: Sequence[str | None] = ()) -> dict[str, Any]:
    """What sets it apart from the plain experiment with its model, benchmark, profile and seed.

    `fingerprints` are those of a user's scenes, for each stage.
    """
    plain_recipe = _outline(_plain(experiment)).recipe
    found: dict[str, Any] = {}
    for name in ("attention", "penalty", *_PLAIN):
        value = getattr(experiment, name)
        if value != Experiment.model_fields[name].default:
            found[name] = str(value) if isinstance(value, OwnPart) else value
    first = _outline(experiment)
    handed = {name for part in first.own_parts for name in part.sizes}  # a user's class has defaults of its own
    for name in sorted(experiment.recipe):
        if name in handed or getattr(first.recipe, name) != getattr(plain_recipe, name):
            found[name] = getattr(first.recipe, name)
    usual = _transfer(_plain(experiment))
    changed = _transfer(experiment)
    found |= {f"transfer_{name}": value for name, value in changed if value != getattr(usual, name)}
    found |= {f"pretraining_{name}": value for name, value in sorted(experiment.pretraining.items())}

    names = ["best"] if experiment.extensions == completed(BEST) else list(experiment.extensions)
    found |= dict.fromkeys([*names, *map(str, experiment.own_extensions)], True) | _options(experiment)
    if isinstance(experiment.encoder, Pretrained):
        found["pretrained"] = experiment.encoder.settings.changed(seed=0).digest[:_FINGERPRINT_DIGITS]
    if any(fingerprints):
        found["data"] = "+".join(digest[:_FINGERPRINT_DIGITS] if digest else "generated" for digest in fingerprints)
    return found


def _plain(experiment: Experiment) -> Experiment:
    cell = ("encoder", "reasoner", "benchmark", "profile", "seed")
    return Experiment.model_construct(**{name: getattr(experiment, name) for name in cell})


def as_words(settings: dict[str, Any]) -> str:
    """Such as "attention=sparsemax, bypass"."""
    return ", ".join(name if value is True else f"{name}={value}" for name, value in settings.items())


def _told_apart(things: Sequence[Any], names: Sequence[str]) -> list[str]:
    """Different things of one name are numbered, from the second on."""
    seen: dict[str, list[Any]] = {}
    labels = []
    for thing, name in zip(things, names, strict=True):
        namesakes = seen.setdefault(name, [])
        if thing not in namesakes:
            namesakes.append(thing)
        number = namesakes.index(thing) + 1
        labels.append(name if number == 1 else f"{name} #{number}")
    return labels


def _sameness(part: Any) -> Any:
    """What two parts must share to be the same one. A closure or a partial may be made anew for each seed."""
    if isinstance(part, Pretrained):
        return part.settings.changed(seed=0)
    if not isinstance(part, OwnPart):
        return part
    if part.is_frozen:
        return part.build.function
    code = getattr(part.build, "func", part.build)
    return getattr(code, "__code__", code if isinstance(code, type) else type(code))


def varied_settings(experiments: Sequence[Experiment]) -> pd.DataFrame:
    """One row for each experiment, and a column for the seed and for each other setting that varies among them."""
    columns: dict[str, list[Any]] = {}
    for kind in _PARTS:
        parts = [getattr(experiment, kind) for experiment in experiments]
        columns[kind] = _told_apart([_sameness(part) for part in parts], [str(part) for part in parts])
    scenes = [[task.fingerprint for task in experiment.tasks] for experiment in experiments]
    columns["benchmark"] = _told_apart(scenes, [experiment.benchmark_name for experiment in experiments])
    for name in ("profile", *_PLAIN, "best", *EXTENSIONS):
        columns[name] = [getattr(experiment, name) for experiment in experiments]
    columns["extensions"] = [" + ".join(map(str, e.own_extensions)) or "none" for e in experiments]

    whole = any(experiment.pretraining for experiment in experiments)  # an outline may lack the pretraining
    firsts = [experiment.stage1() if whole else _outline(experiment) for experiment in experiments]
    sources = {
        "recipe": ("", [first.recipe for first in firsts]),
        "transfer": ("transfer_", [_transfer(experiment) for experiment in experiments]),
        "pretraining": ("pretraining_", [first.pretraining and first.pretraining.schedule for first in firsts]),
    }
    for field, (prefix, resolved) in sources.items():
        for name in dict.fromkeys(name for experiment in experiments for name in getattr(experiment, field)):
            columns[prefix + name] = [getattr(settings, name, None) for settings in resolved]
    options = [_options(experiment) for experiment in experiments]
    for name, extension in EXTENSIONS.items():
        for option, field in extension.model_fields.items():
            columns[f"{name}_{option}"] = [own.get(f"{name}_{option}", field.default) for own in options]

    varied = {name: values for name, values in columns.items() if any(value != values[0] for value in values)}
    return pd.DataFrame(varied | {"seed": [experiment.seed for experiment in experiments]})
