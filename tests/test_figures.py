"""A figure that is saved and then shown is laid out once, and again only after a change."""

import numpy as np
import pytest

from srpr.plots.scenes import gallery
from srpr.plots.style import as_png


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
