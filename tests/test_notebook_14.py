"""Notebook 14 takes a reader's folder as it comes."""

import pytest
from PIL import Image

import srpr
from scripts.notebook_cells import definitions

CLEAR = (0, 0, 0, 0)


@pytest.mark.parametrize(
    ("ground", "ink", "background"),
    [(CLEAR, "black", (255, 255, 255)), (CLEAR, "white", (0, 0, 0)), ("wheat", "navy", (245, 222, 179))],
)
def test_large_pictures_of_mixed_shapes_keep_their_objects(tmp_path, ground, ink, background):
    for name, shape in (("wide", (600, 300)), ("tall", (400, 600))):
        picture = Image.new("RGBA", shape, ground)
        picture.paste(ink, (100, 100, 250, 250))
        (tmp_path / name).mkdir()
        picture.save(tmp_path / name / "one.png")
    options = definitions("14_your_images", tmp_path, profile="smoke", pictures=str(tmp_path)).options_for(tmp_path)
    assert options == {"size": (40, 40), "background": background}
    for image in srpr.load_scenes(tmp_path, **options).images.astype(int):
        assert 81 <= (abs(image - background).max(-1) > 100).sum() <= 121
