"""A figure that is saved and then shown is laid out once, and again only after a change."""

import numpy as np
import pytest

from srpr.plots.saving import as_file
from srpr.plots.scenes import gallery
from srpr.plots.style import as_png, panels


@pytest.fixture
def figure():
    return gallery({"row": np.zeros((3, 4, 4))}, scale="share")


def test_an_unchanged_figure_is_drawn_alike_without_another_layout(figure, monkeypatch):
    first = as_png(figure)
    monkeypatch.setattr(type(figure.get_layout_engine()), "execute", lambda *_: pytest.fail("laid out again"))
    assert as_png(figure) == first


def test_a_label_that_is_added_after_saving_gets_room(figure):
    as_png(figure)
    label = figure.axes[0].set_ylabel("a far longer label", rotation=0, ha="right")
    as_png(figure)
    assert label.get_window_extent().x0 >= 0


@pytest.mark.parametrize("format", ["png", "pdf", "svg"])
def test_a_long_label_stays_whole_when_a_saved_figure_is_shown(format):
    figure, ((axis,),) = panels(1, 1, (7, 3))
    axis.set_yticks([0], ["no positions: sparsemax − softmax, SA Slot PrediNet"])
    as_file(figure, format)
    as_png(figure)
    assert axis.get_yticklabels()[0].get_window_extent().x0 >= 0
