"""The site's explorer: a few scenes and heads of the run's PrediNets, worked out beforehand."""

import base64
import io
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jinja2 import StrictUndefined, Template
from PIL import Image

from srpr.checks.errors import SrprError
from srpr.experiments.explorer import Inside
from srpr.experiments.loading import load
from srpr.experiments.running import store_of
from srpr.plots.head import HOW_TO_READ, PICTURES_KEY, SIDES, HeadView
from srpr.plots.scenes import Picture
from srpr.reports.study import Study

_SCENES = 4
_HEADS = 3
_MOST_TREE_SCENES = 500  # more would keep the end of every run waiting
_BENCHMARK = "bc_cp"
_MODELS = {  # Table 1's PrediNets, by what they see
    "convolutional features": ("cnn", "predinet"),
    "the true objects": ("gt", "slot_predinet"),
    "learned slots": ("sa", "slot_predinet"),
}
_TEMPLATE = Path(__file__).parent / "theme" / "explorer.html"
_WHITE = 255


class Panel(NamedTuple):
    """One head on one scene, with the address of each of its pictures."""

    view: HeadView
    head: int  # from 1
    relation: int  # from 1
    scene: str | None
    looks: dict[str, str | None]  # for a and for b
    parts: dict[int, str | None]  # those that get the most attention
    elsewhere: list[float]  # the shares of a's and of b's attention that all the other parts get


def _address(picture: Picture | None) -> str | None:
    if picture is None:
        return None
    pixels = picture if picture.dtype == np.uint8 else np.rint(_WHITE * picture.clip(0, 1)).astype(np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "png")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def _liveliest(inside: Inside) -> list[tuple[int, int]]:
    """The heads whose relations vary most from scene to scene, each with the relation that does so most."""
    spread = inside.heads.relation_values.std(0)
    heads = np.argsort(-spread.max(1), kind="stable")[:_HEADS]
    return [(int(head), int(spread[head].argmax())) for head in heads]


def _panel(inside: Inside, scene: int, head: int, relation: int) -> Panel:
    view = inside.view(scene, head, relation)
    looks = {side: _address(view.lit(weights)) for side, weights in zip(SIDES, view.attention, strict=True)}
    one_part = np.eye(len(view.part_names))
    parts = {part: _address(view.lit(one_part[part])) for part in view.most_attended()}
    elsewhere = np.delete(view.attention, list(parts), axis=1).sum(1).tolist()
    return Panel(view, head + 1, relation + 1, _address(view.scene), looks, parts, elsewhere)


def _panels(inside: Inside) -> list[list[Panel]]:
    """By scene, and then by head."""
    heads = _liveliest(inside)
    return [[_panel(inside, scene, *head) for head in heads] for scene in range(_SCENES)]


def explorer_html(study: Study) -> str:
    """The panels of each of Table 1's PrediNets that the store holds. Nothing is trained."""
    models = {}
    problems = []
    shipped = False
    for sees, (encoder, reasoner) in _MODELS.items():
        experiment = study.experiment(encoder=encoder, reasoner=reasoner, benchmark=_BENCHMARK)
        transfer = experiment.stage2()
        assert transfer
        run = store_of(experiment, transfer.source, study.store, study.shipped).at(transfer)
        if not run.finished:
            continue
        try:
            inside = Inside(load(run.folder), min(study.settings.tree_scenes, _MOST_TREE_SCENES))
            models[sees] = _panels(inside)
            shipped |= run.shipped
        except SrprError as error:  # a damaged run must not cost the rest of the site
            problems.append(str(error))
    counts = {"model": len(models), "scene": _SCENES, "head": _HEADS}
    template = Template(_TEMPLATE.read_text(encoding="utf-8"), autoescape=True, undefined=StrictUndefined)
    words = {"pictures_key": PICTURES_KEY, "how_to_read": HOW_TO_READ}
    return template.render(study=study, models=models, counts=counts, problems=problems, shipped=shipped, **words)
