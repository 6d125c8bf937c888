"""Folders, tables and archives of pictures, as people keep them and as they go wrong."""

import json
import shutil
import struct
import tracemalloc

import cv2
import numpy as np
import pytest
from PIL import Image

import srpr
from srpr import SrprError
from srpr.core.scenes import Scenes
from srpr.data.loaders import load_scenes
from tests.conftest import AUTHORS

IMAGES = np.random.default_rng(0).integers(256, size=(4, 6, 8, 3), dtype=np.uint8)
FILES = ("cat/0.png", "cat/é 1.PNG", "dog/0.png", "dog/more/1.png")
TABLE = "file,label\ncat/0.png,cat\ncat/é 1.PNG,cat\ndog/0.png,dog\ndog/more/1.png,dog\n"


def write(path, pixels):
    """OpenCV writes what Pillow is to read."""
    path.parent.mkdir(parents=True, exist_ok=True)
    reordered = pixels if pixels.ndim == 2 else pixels[..., [2, 1, 0, 3][: pixels.shape[-1]]]
    path.write_bytes(cv2.imencode(path.suffix.lower(), reordered)[1].tobytes())


@pytest.fixture
def folder(tmp_path):
    for name, image in zip(FILES, IMAGES, strict=True):
        write(tmp_path / name, image)
    return tmp_path


def table(folder, text, encoding="utf-8"):
    (folder / "labels.csv").write_bytes(text.encode(encoding))
    return folder / "labels.csv"


def assert_are_the_four(scenes):
    assert np.array_equal(scenes.images, IMAGES)
    assert (scenes.labels.tolist(), scenes.classes) == ([0, 0, 1, 1], ("cat", "dog"))


def test_class_folders_load_and_hidden_files_are_skipped(folder):
    for name in (".DS_Store", "cat/._0.png", "cat/Thumbs.db", "dog/.ipynb_checkpoints/0.png", "__MACOSX/cat/0.png"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("no picture")
    assert_are_the_four(load_scenes(folder))


def test_a_picture_that_cannot_be_read_is_refused_and_text_beside_it_is_not(folder):
    for name in ("README", "cat/0.json", "dog/notes.txt", "scores.csv"):
        (folder / name).write_text("a,b")
    assert_are_the_four(load_scenes(folder))
    (folder / "cat" / "2.heic").write_text("")
    with pytest.raises(SrprError, match="2.heic.*Save it as PNG"):
        load_scenes(folder)


@pytest.mark.parametrize(
    ("name", "kind"), [("1.tif", "TIFF"), ("1.jfif", "JPEG"), ("1.ppm", "PPM"), ("1.avif", "AVIF"), ("1", "PNG")]
)
def test_whatever_pillow_opens_is_read(folder, name, kind):
    if kind == "AVIF" and ".avif" not in Image.registered_extensions():
        pytest.skip("this Pillow has no AVIF")
    Image.new("RGB", (8, 6), (200, 100, 50)).save(folder / "cat" / name, kind)
    scenes = load_scenes(folder)
    assert scenes.labels.tolist() == [0, 0, 0, 1, 1] and scenes.files[1] == folder / "cat" / name
    assert np.abs(scenes.images[1] - np.array([200, 100, 50])).max() <= 3


def test_pictures_with_no_labels(folder):
    paths = [folder / name for name in FILES]
    for source, rows in ((folder / "cat", [0, 1]), (paths[::-1], [3, 2, 1, 0]), (str(paths[2]), [2])):
        scenes = load_scenes(source)
        assert type(scenes) is Scenes and np.array_equal(scenes.images, IMAGES[rows])
        assert scenes.files.tolist() == [paths[row] for row in rows]
    assert load_scenes(folder)[np.array([3, 0])].files.tolist() == [paths[3], paths[0]]


@pytest.mark.parametrize(
    ("pixels", "expected"),
    [
        (np.full((4, 4), 77, np.uint8), (77, 77, 77)),
        (np.full((4, 4), 100 * 257, np.uint16), (100, 100, 100)),
        (np.full((4, 4, 3), (2570, 25700, 65535), np.uint16), (10, 100, 255)),
        (np.full((4, 4, 4), (255, 0, 0, 51), np.uint8), (51, 0, 204)),
    ],
)
def test_grey_deep_and_transparent_pictures(tmp_path, pixels, expected):
    write(tmp_path / "a" / "0.png", pixels)
    assert (load_scenes(tmp_path, background="blue").images == expected).all()


def test_a_palette_with_a_transparent_colour(tmp_path):
    picture = Image.new("P", (2, 1))
    picture.putpalette([9, 9, 9, 200, 100, 0])
    picture.putpixel((1, 0), 1)
    (tmp_path / "a").mkdir()
    picture.save(tmp_path / "a" / "0.png", transparency=0)
    assert load_scenes(tmp_path, background=(1, 2, 3)).images.tolist() == [[[[1, 2, 3], [200, 100, 0]]]]


def test_a_photograph_is_turned_as_its_camera_says(tmp_path):
    pixels = np.zeros((16, 32, 3), np.uint8)
    pixels[:, :16] = 255
    exif = Image.Exif()
    exif[0x0112] = 6  # turn it clockwise, which brings the left side to the top
    (tmp_path / "a").mkdir()
    Image.fromarray(pixels).save(tmp_path / "a" / "0.JPG", exif=exif)
    (image,) = load_scenes(tmp_path).images
    assert image.shape == (32, 16, 3) and image[:15].min() > 240 and image[17:].max() < 15


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_each_orientation_is_turned_once(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(IMAGES[0]).save(tmp_path / f"0{suffix}", exif=exif)
    across = IMAGES[0].transpose(1, 0, 2) if orientation > 4 else IMAGES[0]
    upright = np.flip(across, [(), (1,), (0, 1), (0,)][(orientation - 1) % 4])
    assert np.array_equal(load_scenes(tmp_path).images[0], upright)


def test_an_exif_tag_of_the_wrong_type_does_no_harm(tmp_path):
    orientation = struct.pack("<HHIHH", 0x0112, 3, 1, 6, 0)
    resolution_as_text = struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + orientation + resolution_as_text + bytes(4)
    (tmp_path / "a").mkdir()
    Image.new("RGB", (32, 16), "red").save(tmp_path / "a" / "0.jpg", exif=exif)
    assert load_scenes(tmp_path).images.shape == (1, 32, 16, 3)


@pytest.mark.parametrize("pixels", [np.full((4, 4), 1023, np.uint16), np.full((4, 4, 3), 4095, np.uint16)])
def test_few_bits_in_a_deep_picture_are_refused(folder, pixels):
    write(folder / "dog/0.png", pixels)
    with pytest.raises(SrprError, match="0.png.*16 bits.*nearly black"):
        load_scenes(folder, size=(4, 4))


def test_a_huge_picture_is_too_large_and_a_film_is_no_picture(tmp_path):
    (tmp_path / "huge.ppm").write_bytes(b"P5 20000 10000 255 ")
    with pytest.raises(SrprError, match="huge.ppm is too large"):
        load_scenes(tmp_path / "huge.ppm", size=64)
    Image.fromarray(IMAGES[0]).save(tmp_path / "film.tif", save_all=True, append_images=[Image.fromarray(IMAGES[1])])
    with pytest.raises(SrprError, match="several frames"):
        load_scenes(tmp_path / "film.tif")


def test_size_is_the_longer_side_and_a_frame_takes_any_proportions(tmp_path):
    write(tmp_path / "a" / "0.png", np.full((300, 600), 200, np.uint8))
    write(tmp_path / "b" / "0.png", np.full((20, 40), 200, np.uint8))
    with pytest.raises(SrprError, match="300×600 are too large.*size="):
        load_scenes(tmp_path)
    assert np.array_equal(load_scenes(tmp_path, size=8).images, np.full((2, 4, 8, 3), 200))
    write(tmp_path / "b" / "tall.png", np.full((40, 20), 200, np.uint8))
    with pytest.raises(SrprError, match="mixed sizes.*tall.png is 40×20"):
        load_scenes(tmp_path, size=8)
    assert load_scenes(tmp_path, size=(8, 8)).images[2, 0, :, 0].tolist() == [0, 0, 200, 200, 200, 200, 0, 0]


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda folder: write(folder / "dog/0.png", IMAGES[0, :5]), "mixed sizes.*0.png is 5×8"),
        (lambda folder: (folder / "dog/0.png").write_text("<html>"), "dog.0.png is damaged"),
        (lambda folder: (folder / "dog/0.png").write_bytes((folder / FILES[0]).read_bytes()[:99]), "0.png is damaged"),
        (lambda folder: write(folder / "dog/0_mask.png", IMAGES[0] // 2), "0_mask.png looks like the mask"),
        (lambda folder: (folder / "eel").mkdir(), "eel holds no pictures"),
        (lambda folder: write(folder / "stray.png", IMAGES[0]), "stray.png is in no class folder"),
        (lambda folder: [(folder / name).mkdir() for name in ("train", "test")], "holds no pictures"),
        (lambda folder: write(folder / "test/0.png", IMAGES[0] // 2), "mixes a split, test"),
        (lambda folder: write(folder / "train/eel/0.png", IMAGES[0] // 2), "mixes a split, train"),
        (lambda folder: write(folder / "cat/Val/0.png", IMAGES[0] // 2), "mixes a split, Val"),
        (lambda folder: write(folder / "dog/twin.bmp", IMAGES[0]), "same picture is 'cat' in .*'dog' in .*twin.bmp"),
        (lambda folder: (folder / "eel").symlink_to(folder), "eel is a link"),
        (lambda folder: (folder / "cat/up").symlink_to(".."), "up is a link"),
        (lambda folder: write(folder / "None/0.png", IMAGES[0] // 2), "'None'.*classes="),
        (lambda folder: write(folder / "cat /0.png", IMAGES[0] // 2), "'cat ', and an earlier one is 'cat'"),
        (lambda folder: (folder / "cat/metadata.csv").write_text(TABLE), "metadata.csv may hold labels"),
        (lambda folder: table(folder, TABLE.replace("dog/0.png,dog\n", "")), "0.png is not in labels.csv"),
        (lambda folder: table(folder, TABLE.replace("0.png,dog", "0.png,cat")), "Both labels.csv and the folders"),
    ],
)
def test_a_bad_folder_is_named_with_its_cause(folder, harm, cause):
    harm(folder)
    with pytest.raises(SrprError, match=cause):
        load_scenes(folder)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"size": 257}, "size must be"),
        ({"size": 6.5}, "size must be"),
        ({"background": "plaid"}, "background must be"),
        ({"background": (0.5, 0.5, 0.5)}, "background must be"),
        ({"path": "nowhere"}, "nowhere.*No such file"),
        ({"path": __file__}, "no picture that Pillow opens"),
        ({"path": []}, "list of pictures is empty"),
        ({"path": IMAGES[0]}, "one colour image"),
        ({"path": 7}, "path of a file or a folder"),
        ({"columns": "label"}, "two headings"),
        ({"classes": ["cat"]}, "'dog' is not one of"),
    ],
)
def test_a_bad_argument_is_named(folder, arguments, cause):
    with pytest.raises(SrprError, match=cause):
        load_scenes(**({"path": folder} | arguments))


def test_black_drawings_on_nothing_are_not_lost(tmp_path):
    write(tmp_path / "a" / "0.png", np.dstack([np.zeros((4, 4, 3)), 255 * np.eye(4)]).astype(np.uint8))
    write(tmp_path / "b" / "0.png", np.full((4, 4), 200, np.uint8))
    with pytest.raises(SrprError, match='0.png.*Black ink.*background="white"'):
        load_scenes(tmp_path)
    assert np.array_equal(load_scenes(tmp_path, background="white").images[0, ..., 0], 255 - 255 * np.eye(4))
    with pytest.raises(SrprError, match="all background"):
        load_scenes(tmp_path / "a", background="black")


def test_a_class_with_an_odd_name_may_be_meant(folder):
    (folder / "cat").rename(folder / "train")
    assert load_scenes(folder).classes == ("dog", "train")
    (folder / "dog").rename(folder / "test")
    assert load_scenes(folder, classes=["train", "test"]).labels.tolist() == [1, 1, 0, 0]


def test_shards_are_no_classes_but_valid_and_invalid_are(folder):
    (folder / "cat").rename(folder / "shard0")
    (folder / "dog").rename(folder / "shard1")
    with pytest.raises(SrprError, match="shard0.*metadata.csv"):
        load_scenes(folder)
    (folder / "shard0").rename(folder / "valid")
    (folder / "shard1").rename(folder / "invalid")
    assert load_scenes(folder).classes == ("invalid", "valid")


@pytest.mark.parametrize(
    "name",
    [
        "cat/0.png:Zone.Identifier",
        "cat/0.png\uf03aZone.Identifier",
        "Icon\r",
        "dog/Icon\r",
        "dog/@eaDir/0.png",
        "~$a.csv",
    ],
)
def test_what_a_system_leaves_among_pictures_is_passed_over(folder, name):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text("[ZoneTransfer] 0.png")
    assert_are_the_four(load_scenes(folder))


def in_folders(folder, *homes):
    for number, home in enumerate(homes):
        write(folder / home / "0.png", IMAGES[0] // (number + 1))
    return folder


@pytest.mark.parametrize("name", ["seg_{}", "{}-pets", "Pets{}", "seg_{0}/seg_{0}", "{}"])
def test_folders_that_differ_only_in_a_splits_name_are_splits(tmp_path, name):
    homes = [f"{name.format(split)}/{label}" for split in ("Test", "Train") for label in ("cat", "dog")]
    in_folders(tmp_path / "all", *homes)
    listed = table(tmp_path, "".join(f"all/{home}/0.png,{home[-3:]}\n" for home in homes))
    for scenes in (load_scenes(tmp_path / "all"), load_scenes(listed)):
        assert (scenes.classes, scenes.labels.tolist()) == (("cat", "dog"), [0, 1, 0, 1])
        assert scenes.splits.tolist() == ["test", "test", "train", "train"]


@pytest.mark.parametrize(
    ("homes", "cause"),
    [
        (("images", "masks"), "masks looks like annotations of the pictures in images"),
        (("JPEGImages", "SegmentationClass"), "looks like annotations"),
        (("cells", "ground_truth"), "looks like annotations"),
        (("seg_train", "seg_test", "seg_pred"), "seg_test and seg_train are named after splits"),
        (("monday/cat", "monday/dog", "friday/cat", "friday/dog"), "both hold the folders cat and dog"),
    ],
)
def test_folders_that_are_no_classes_are_refused_unless_they_are_said_to_be(tmp_path, homes, cause):
    with pytest.raises(SrprError, match=f"{cause}.*classes="):
        load_scenes(in_folders(tmp_path, *homes))
    names = tuple(sorted({home.split("/")[0] for home in homes}))
    assert load_scenes(tmp_path, classes=names).classes == names


@pytest.mark.parametrize(
    "homes", [("with_mask", "without_mask"), ("mask", "no_mask"), ("bullet_train", "car"), ("cat/images", "dog/images")]
)
def test_classes_that_only_sound_like_splits_or_annotations_are_classes(tmp_path, homes):
    assert load_scenes(in_folders(tmp_path, *homes)).classes == tuple(home.split("/")[0] for home in homes)


@pytest.mark.parametrize(
    ("name", "way_in"),
    [
        ("a.parquet", "Pillow image, label"),
        ("a.h5", "h5py"),
        ("a.json", "to a CSV"),
        ("a.zip", "Unpack"),
        ("a.xlsx", "as CSV"),
        ("a.mat", "LabelledScenes"),
    ],
)
def test_another_format_is_named_with_the_way_in(tmp_path, name, way_in):
    (tmp_path / name).write_bytes(b"\x89HDF\r\n\x1a\n" if name == "a.h5" else b"PAR1")
    with pytest.raises(SrprError, match=f"is a {name[1:]} file.*{way_in}") as refusal:
        load_scenes(tmp_path / name)
    assert "damaged" not in str(refusal.value)


@pytest.mark.parametrize(("encoding", "label"), [("cp1251", "кошка"), ("shift_jis", "猫"), ("cp1252", "près")])
def test_a_table_that_is_not_in_unicode_needs_its_encoding(folder, encoding, label):
    (folder / FILES[1]).unlink()
    path = table(folder, f"cat/0.png,{label}\ndog/0.png,dog\ndog/more/1.png,dog\n", encoding)
    for source in (path, folder):
        with pytest.raises(SrprError, match="labels.csv.*not text in utf-8.*encoding="):
            load_scenes(source)
        assert load_scenes(source, encoding=encoding).classes == ("dog", label)
    with pytest.raises(SrprError, match="encoding must be"):
        load_scenes(path, encoding="cyrillic-ish")


def test_a_folders_accent_is_that_of_a_table(folder):
    (folder / "dog").rename(folder / "carre\u0301")
    from_folders = load_scenes(folder)
    from_table = load_scenes(table(folder, TABLE.replace("dog", "carr\u00e9")))
    assert from_folders.classes == from_table.classes == ("carré", "cat")


@pytest.mark.parametrize("name", ["metadata.csv", "metadata.jsonl"])
def test_a_folders_metadata_gives_its_labels(folder, name):
    rows = [{"file_name": file, "shape": shape} for file, shape in zip(FILES, "baab", strict=True)]
    lines = map(json.dumps, rows) if name.endswith("l") else map(",".join, [rows[0], *map(dict.values, rows)])
    (folder / name).write_text("\n".join(lines), encoding="utf-8")
    scenes = load_scenes(folder)
    assert np.array_equal(scenes.images, IMAGES) and scenes.labels.tolist() == [1, 0, 0, 1]


def in_split_folders(folder):
    for row, name in enumerate(("train/cat", "test/cat", "train/dog", "val/dog")):
        write(folder / name / "0.png", IMAGES[row])
    return folder


def with_a_split_column(folder, heading="split"):
    splits = iter((heading, "train", "Test", "training", "val"))
    return table(folder, each_line(lambda file, label: f"{file},{next(splits)},{label}"))


def in_a_table_of_split_folders(folder):
    rows = [f"{path.relative_to(folder)},{path.parent.name}" for path in in_split_folders(folder).glob("[tv]*/*/*")]
    return table(folder, "\n".join(rows))


def in_a_table_for_each_split(folder):
    rows = TABLE.splitlines()[1:]
    for name, text in (("train", "\n".join(rows[::2])), ("test", rows[1]), ("valid", rows[3])):
        (folder / f"{name}.csv").write_text(text, encoding="utf-8")
    return folder


def in_arrays_for_each_split(folder):
    others = {"test_images": IMAGES[1:2] / 255, "test_labels": [0], "images_val": IMAGES[3:], "labels_val": [1]}
    np.savez(folder / "a.npz", images=IMAGES[::2], labels=[0, 1], classes=["cat", "dog"], **others)
    return folder / "a.npz"


def with_a_split_array(folder):
    labels = ["cat", "cat", "dog", "dog"]
    np.savez(folder / "a.npz", images=IMAGES, labels=labels, split=["train", "test", "train", "val"])
    return folder / "a.npz"


@pytest.mark.parametrize(
    "kept",
    [
        lambda folder: in_split_folders(folder / "all"),
        with_a_split_column,
        lambda folder: with_a_split_column(folder, "subset"),
        in_a_table_of_split_folders,
        in_a_table_for_each_split,
        in_arrays_for_each_split,
        with_a_split_array,
    ],
)
def test_a_files_own_split_is_carried(folder, kept):
    scenes = load_scenes(kept(folder))
    for name, rows in (("train", [0, 2]), ("test", [1]), ("validation", [3])):
        part = scenes.split(name)
        part = part[np.argsort(part.labels)]
        assert np.array_equal(part.images, IMAGES[rows]) and part.splits is None
        assert [part.classes[label] for label in part.labels] == [FILES[row][:3] for row in rows]


def test_a_task_keeps_to_a_files_own_split(folder):
    rows = zip(TABLE.splitlines(), ("split", "train", "test", "train", "test"), strict=True)
    task = srpr.Task("pets", table(folder, "".join(f"{row},{split}\n" for row, split in rows)))
    assert np.array_equal(task.train.images, IMAGES[::2]) and np.array_equal(task.test.images, IMAGES[1::2])


def test_a_split_with_no_labels_beside_one_with_labels_is_refused(tmp_path):
    write(tmp_path / "train/cat/0.png", IMAGES[0])
    write(tmp_path / "test/0.png", IMAGES[1])
    with pytest.raises(SrprError, match="test has no labels"):
        load_scenes(tmp_path)


def each_line(change):
    return "".join(change(*line.split(",")) + "\n" for line in TABLE.splitlines())


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        TABLE.replace(",", ";"),
        TABLE.replace(",", "\t"),
        TABLE.replace(",", " , "),
        TABLE.replace("/", "\\"),
        TABLE.replace("\n", ",,\n,,,\n"),
        TABLE.replace("file,label", "Bild,Klasse"),
        TABLE.removeprefix("file,label\n"),
        "My pets\n\n" + TABLE,
        "Labels of the .png files\n" + TABLE,
        "Pets, 2024\n" + TABLE.replace(",", ";"),
        each_line(lambda file, label: f'"{file}" , "{label}"'),
        each_line(lambda file, label: f"{file},{label},{'Notes' if file == 'file' else 'odd; is it?'}"),
        "sep=;\n" + TABLE.replace(",", ";"),
        each_line(lambda file, label: f'"{label}";"{file}"'),
        each_line(lambda file, label: f"{'' if file == 'file' else 7},{file},{label}"),
    ],
)
def test_each_form_of_a_table_gives_the_same_scenes(folder, text):
    assert_are_the_four(load_scenes(table(folder, text)))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_each_encoding_gives_the_same_scenes(folder, encoding):
    assert_are_the_four(load_scenes(table(folder, TABLE, encoding)))


@pytest.mark.parametrize("label", ["≥2", "A×B", "猫"])
def test_utf_8_needs_no_mark(folder, label):
    text = f"cat/0.png,{label}\ndog/0.png,0 or 1\n"
    assert load_scenes(table(folder, text)).classes == ("0 or 1", label)


def test_an_accent_is_one_letter_however_it_is_stored(folder):
    text = TABLE.replace(",cat", ",b\u00e9b\u00e9", 1).replace(",cat", ",be\u0301be\u0301")
    assert load_scenes(table(folder, text)).classes == ("bébé", "dog")


def test_the_heading_y_may_be_a_label_too(folder):
    text = TABLE.replace(",label", ",y").replace(",cat", ",y").replace(",dog", ",n")
    scenes = load_scenes(table(folder, text))
    assert [scenes.classes[label] for label in scenes.labels] == ["y", "y", "n", "n"]
    with pytest.raises(SrprError, match="Row 2 has a label"):
        load_scenes(table(folder, text.replace("cat/0.png", "cat/0")))


def test_class_names_that_were_saved_as_bytes_are_words(tmp_path):
    for labels in ([0, 0, 1, 1], [b"cat", b"cat", b"dog", b"dog"]):
        np.savez(tmp_path / "pets.npz", images=IMAGES, labels=labels, classes=[b"cat", b"dog"])
        assert_are_the_four(load_scenes(tmp_path / "pets.npz"))


def test_a_word_among_numbers_must_be_meant(folder):
    path = table(folder, TABLE.replace(",cat", ",O", 1).replace(",cat", ",0").replace(",dog", ",1"))
    with pytest.raises(SrprError, match="row 2 .* is 'O', but most labels are whole numbers.*classes="):
        load_scenes(path)
    assert load_scenes(path, classes=["0", "1", "O"]).labels.tolist() == [2, 0, 1, 1]


@pytest.mark.parametrize(
    ("headings", "row", "columns"),
    [
        ("file,x,y,shape", "{file},3,{number},{label}", ("file", "shape")),
        ("mask,image,label", "cat/0.png,{file},{label}", ("Image", "label")),
        ("file,label,fold", "{file},{label},{number}", ("file", "label")),
    ],
)
def test_further_columns_are_refused_until_two_are_named(folder, headings, row, columns):
    rows = [row.format(file=file, label=file[:3], number=number) for number, file in enumerate(FILES)]
    path = table(folder, "\n".join([headings, *rows]))
    with pytest.raises(SrprError, match=f"{headings.replace(',', ', ')}.*columns="):
        load_scenes(path)
    assert_are_the_four(load_scenes(path, columns=columns))


def test_captions_are_no_classes(folder):
    for number in range(21):
        shutil.copy(folder / FILES[0], folder / f"{number}.png")
    with pytest.raises(SrprError, match="No two pictures share a label"):
        load_scenes(table(folder, "file,text\n" + "".join(f"{number}.png,cat no. {number}\n" for number in range(21))))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TABLE + "eel.png,eel\n", "Row 6 names eel.png.*missing"),
        (TABLE + "Total,4\n", "Row 6 has 'Total'"),
        (TABLE + "cat/0.png,dog\n", "same picture is 'cat' in row 2.*'dog' in row 6"),
        (TABLE.replace("0.png,dog", "0.png,"), "row 4 of labels.csv is ''"),
        (TABLE.replace("0.png,dog", "0.png,#DIV/0!"), "row 4 .*there is none"),
        (TABLE.replace("0.png,dog", "0.png,NA"), "row 4 .*there is none"),
        (TABLE.replace("0.png,dog", '0.png,"dog'), "Row 4 opens a quotation"),
        (TABLE.replace(",dog", ',"dog'), "row 4 .*on one line"),
        (each_line(lambda file, label: f"{file},{label},split"), "Row 2 has 'split' as its split"),
        (TABLE.replace("cat/0.png", ""), "Row 2 has a label"),
        (TABLE.replace("0.png,dog", "0.png,Cat"), "row 4 .* is 'Cat', and an earlier one is 'cat'"),
        (TABLE.replace("0.png,dog", "0.png,<b>cat</b>"), "row 4 .*an earlier one is 'cat'"),
        (TABLE.replace("0.png,dog", "0.png,dog, big"), "Row 4 has a cell under no heading"),
        (TABLE.replace("cat/0.png", "cat/0"), "Row 2.*'cat/0'"),
        (each_line(lambda file, label: f"{file},{label},{label}"), "More than one column"),
        (each_line(lambda file, label: file), "two columns"),
        ("file,label\n", "No cell"),
        ("", "No cell"),
    ],
)
def test_a_bad_table_is_named_with_its_row(folder, text, cause):
    with pytest.raises(SrprError, match=f"labels.csv.*{cause}"):
        load_scenes(table(folder, text))


def test_an_archive_of_any_size_with_words_or_vectors(tmp_path):
    words = np.array(["cat", "cat", "dog", "dog"])
    np.savez(tmp_path / "a.npz", images=IMAGES / 255, labels=words)
    assert_are_the_four(load_scenes(tmp_path / "a.npz"))
    np.savez(tmp_path / "b.npz", images=np.full((4, 300, 150), 0.2), labels=[0, 0, 1, 1], classes=["cat", "dog"])
    shrunk = load_scenes(tmp_path / "b.npz", size=10)
    assert np.array_equal(shrunk.images, np.full((4, 10, 5, 3), 51)) and shrunk.classes == ("cat", "dog")
    np.savez(tmp_path / "c.npz", slots=np.ones((4, 9, 2)), labels=words)
    assert load_scenes(tmp_path / "c.npz").slots.shape == (4, 9, 2)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"test_images": IMAGES}, "no array named 'test_labels'"),
        ({"test_images": IMAGES[:, :3], "test_labels": [0] * 4}, "same shape"),
        ({"test_images": IMAGES[:3], "test_labels": [0] * 4}, "differ in length"),
        ({"train_images": IMAGES}, "train_images"),
        ({"split": ["train", "train", "test", "extra"]}, "Unknown split 'extra'"),
    ],
)
def test_an_archive_whose_split_is_unclear_is_refused(tmp_path, arrays, cause):
    np.savez(tmp_path / "a.npz", images=IMAGES, labels=[0, 0, 1, 1], **arrays)
    with pytest.raises(SrprError, match=cause):
        load_scenes(tmp_path / "a.npz")


def test_the_authors_four_class_task_keeps_its_true_slots(tmp_path):
    images = srpr.relations_game("between", n=8).images.astype(np.int64)
    np.savez(tmp_path / "a.npz", images=images, labels=np.arange(8)[:, None] % 4, tasks=np.zeros((8, 1), int))
    scenes = load_scenes(tmp_path / "a.npz")
    assert scenes.classes == ("0", "1", "2", "3") and scenes.slots.shape == (8, 6, 14)


def test_loading_takes_little_more_memory_than_its_result(tmp_path):
    for number in range(200):
        write(tmp_path / "a" / f"{number}.png", np.full((128, 128), 200, np.uint8))
    load_scenes(tmp_path, size=1)  # so that nothing is left to import
    tracemalloc.start()
    scenes = load_scenes(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * scenes.images.nbytes


@pytest.mark.skipif(not (AUTHORS / "kandinsky_closeby").exists(), reason="the sample pictures are absent")
def test_a_public_folder_of_pictures():
    scenes = load_scenes(AUTHORS / "kandinsky_closeby", size=64).split("test")
    assert (scenes.images.shape, scenes.classes, scenes.labels.sum()) == ((40, 64, 64, 3), ("false", "true"), 20)
    original = cv2.imread(str(AUTHORS / "kandinsky_closeby" / "test" / "false" / "000000.png"))[..., ::-1]
    assert np.abs(scenes.images[0] - original.reshape(64, 10, 64, 10, 3).mean((1, 3))).mean() < 2
