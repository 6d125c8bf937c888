"""A picture gives the same pixels whether it comes as a file, a Pillow image, an array or a dataset's item."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import srpr
from srpr import LabelledScenes, SrprError, load_scenes
from srpr.checks.pixels import as_images, as_pixels
from srpr.core.scenes import Scenes
from srpr.data.loaders import read_pixels
from srpr.data.tasks import TASKS, with_data

IMAGES = np.random.default_rng(0).integers(256, size=(10, 6, 8, 3), dtype=np.uint8)
PICTURES = [Image.fromarray(image) for image in IMAGES]
LABELS = np.arange(10) % 2


class Dataset:
    """As torchvision's are: it has a length and numbered items, and cannot be iterated in any other way."""

    classes = ["dog", "cat"]

    def __init__(self, item):
        self.item = item

    def __len__(self):
        return len(IMAGES)

    def __getitem__(self, row):
        return self.item(row)


@pytest.mark.parametrize("mode", ["P", "PA", "CMYK", "YCbCr", "HSV", "L", "LA", "1", "RGBA", "RGBX", "I"])
def test_a_pillow_image_of_any_mode_gives_what_pillow_converts_it_to(mode):
    pictures = [picture.convert("P" if mode == "PA" else "RGB").convert(mode) for picture in PICTURES]
    expected = np.stack([picture.convert("RGB") for picture in pictures])
    for holder in (list, tuple, iter, lambda some: pd.Series(some, index=range(5, 15))):
        assert np.array_equal(as_pixels(holder(pictures)), expected)
        assert np.array_equal(load_scenes(holder(pictures)).images, expected)
        assert np.array_equal(read_pixels(holder(pictures))[0], expected)
    assert np.array_equal(as_pixels([IMAGES[0] / 255, pictures[1]]), [IMAGES[0], expected[1]])
    assert np.array_equal(Scenes(images=[pictures[:5], pictures[5:]]).pictures, expected)


def test_an_opened_photograph_is_turned_as_its_file_is_and_is_left_as_it_was(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    PICTURES[0].save(tmp_path / "0.png", exif=exif)
    with Image.open(tmp_path / "0.png") as picture:
        for _ in range(2):
            assert np.array_equal(as_pixels([picture])[0], np.rot90(IMAGES[0], -1))


def test_every_opacity_of_every_level_is_blended_by_the_formula():
    level, opacity = np.indices((256, 256))
    image = np.dstack([level, level, level, opacity]).astype(np.uint8)
    background = (0, 77, 255)
    expected = np.rint((opacity * level)[..., None] / 255 + (1 - opacity[..., None] / 255) * background)
    for form in (image[None], image[None] / 255, [Image.fromarray(image)]):
        assert np.array_equal(as_images(form, background)[0], expected)


@pytest.mark.parametrize(
    "item",
    [
        lambda row: (PICTURES[row], int(LABELS[row])),
        lambda row: [IMAGES[row], np.eye(2)[LABELS[row]]],
        lambda row: (np.moveaxis(IMAGES[row], -1, 0) / 255, np.array(LABELS[row])),
        lambda row: (PICTURES[row], Dataset.classes[LABELS[row]]),
        lambda row: {"image": PICTURES[row], "label": LABELS[row]},
    ],
)
def test_a_dataset_of_pairs_is_read_with_its_labels(item):
    scenes = load_scenes(Dataset(item))
    assert np.array_equal(scenes.images, IMAGES)
    assert (scenes.labels.tolist(), scenes.classes) == (LABELS.tolist(), ("dog", "cat"))
    assert np.array_equal(LabelledScenes(images=Dataset(item), labels=LABELS).images, IMAGES)
    assert read_pixels(Dataset(item))[1].tolist() == 5 * ["dog", "cat"]
    assert len(srpr.Task("pets", Dataset(item)).train) == 8


def test_a_datasets_classes_take_the_order_that_is_asked_for():
    dataset = Dataset(lambda row: (PICTURES[row], LABELS[row]))
    scenes = load_scenes(dataset, classes=("cat", "dog"))
    assert (scenes.labels.tolist(), scenes.classes) == ((1 - LABELS).tolist(), ("cat", "dog"))
    with pytest.raises(SrprError, match="'dog' is not one of: cat, fox"):
        load_scenes(dataset, classes=("cat", "fox"))


def test_a_datasets_labels_are_not_dropped_because_the_first_is_missing():
    with pytest.raises(SrprError, match="label of picture 0 is None"):
        load_scenes(Dataset(lambda row: (PICTURES[row], int(LABELS[row]) if row else None)))


def test_a_dataset_of_pictures_and_masks_is_told_its_own_cause():
    with pytest.raises(SrprError, match="Picture 0 holds more than a picture and a label, such as a mask"):
        load_scenes(Dataset(lambda row: (PICTURES[row], PICTURES[row].convert("P"))))


def test_a_list_of_pairs_is_one_stages_data():
    (task,) = with_data((TASKS["same"],), list(zip(PICTURES, LABELS, strict=True)))
    assert (len(task.train), len(task.test)) == (8, 2)


def test_pixels_for_rules_may_be_larger_than_a_network_takes(tmp_path):
    Image.new("RGB", (300, 20), "red").save(tmp_path / "0.png")
    pixels, labels = read_pixels([(tmp_path / "0.png", 1)])
    assert (pixels.shape, labels.tolist()) == ((1, 20, 300, 3), [1])
    assert np.array_equal(read_pixels(pixels / 255)[0], pixels)


@pytest.mark.parametrize("panels", [2, 4, 6])
def test_grey_panels_are_told_their_own_cause(panels):
    grey = np.full((10, panels, 6, 8), 200)
    with pytest.raises(SrprError, match=rf"{panels} grey panels, pass images\[..., None\]"):
        LabelledScenes(images=grey, labels=LABELS)
    assert LabelledScenes(images=grey[..., None], labels=LABELS).panels == panels
