"""Listing the pictures in a folder: by its table of labels, by its splits, by its class folders, or as they lie."""

import re
from collections.abc import Collection
from itertools import combinations, product
from pathlib import Path

from srpr.checks.errors import SrprError
from srpr.checks.labels import as_names, split_in, split_named, splits_named, words_of
from srpr.checks.preprocessing import Preprocessing
from srpr.data.label_table import TABLE_SUFFIXES, Entry, list_table, names_pictures
from srpr.data.pictures import has_picture_suffix

_SYSTEM_FILE = re.compile(  # in small letters. A colon starts one of Windows' streams, as in 0.png:Zone.Identifier
    r"(\.|~\$).*|__macosx|__pycache__|(eh)?thumbs\.db|desktop\.ini|icon[\r\uf00d]|@eadir|\$recycle\.bin"
    r"|system volume information|.*zone\.identifier|.*[:\uf03a](com\.[\w.]+|encryptable|afp_\w+)"
)
_PICTURE_WORD = re.compile(r"(image|img|picture|rgb|input|original|frame)s?")
_ANNOTATION_WORD = re.compile(r"(mask|label|annotation|segmentation|seg|trimap|depth|gt|truth|groundtruth|target)s?")
_IF_CLASSES = "If they are classes, name them all in classes=."
_TEXT_SUFFIXES = {*TABLE_SUFFIXES, ".txt", ".md", ".json", ".xml", ".yaml", ".yml", ".log", ".py", ".ipynb"}
_SHARD = re.compile(r"(shard|part|batch|chunk|fold)[_ -]?\d+", re.IGNORECASE)
_TEXT_NAMES = {"readme", "license", "licence"}


def list_folder(folder: Path, how: Preprocessing) -> list[Entry]:
    """Every picture under a folder that holds a table of labels, folders of splits or classes, or only pictures."""
    classes = as_names(how.classes)  # the user says that these are classes, even if one is "test"
    contents = _contents(folder)
    folders = [path for path in contents if path.is_dir()]
    tables = [path for path in contents if path.suffix.lower() in TABLE_SUFFIXES and names_pictures(path)]
    if tables:
        return _by_tables(folder, tables, how)
    if not folders:
        return [Entry(file) for file in _pictures_under(folder)]
    loose = [path for path in contents if path not in folders and has_picture_suffix(path.name)]
    if loose:
        raise SrprError(
            f"The picture {loose[0].name} is in no class folder, though there is a folder {folders[0].name}. "
            "Move it into one or, for pictures with no labels, pass a list of their paths."
        )
    names = [path.name for path in folders]
    if names == [folder.name] and any(path.is_dir() for path in _contents(folders[0])):  # as unzipping leaves it
        return list_folder(folders[0], how)
    if splits_named(names) and set(names).isdisjoint(classes):
        return _by_splits(folder, splits_named(names), how)
    return _by_classes(folder, folders, classes)


def _by_tables(folder: Path, tables: list[Path], how: Preprocessing) -> list[Entry]:
    """One table, or one for each split, such as train.csv and test.csv. They must list every picture."""
    splits = splits_named({table.stem for table in tables})
    if len(tables) > 1 and not splits:
        raise SrprError(f"It holds several tables: {', '.join(table.name for table in tables)}. Pass the one to read.")
    entries = []
    for table in tables:
        try:
            rows = list_table(table, how)
        except SrprError as error:
            raise SrprError(f"In {table.name}: {error} If it holds no labels, move it out of the folder.") from None
        entries += [entry._replace(split=entry.split or splits.get(table.stem)) for entry in rows]

    listed = {entry.file.resolve() for entry in entries}
    way_out = f"To read just what the table lists, pass {tables[0]}. To read the folder without it, move it away."
    for file in _files_under(folder):
        if has_picture_suffix(file.name) and file.resolve() not in listed:
            raise SrprError(f"The picture {file} is not in {tables[0].name}. {way_out}")
    if tables[0].stem.lower() != "metadata" and _folders_disagree(folder, entries):
        raise SrprError(f"Both {tables[0].name} and the folders beside it could give the labels. {way_out}")
    return entries


def _folders_disagree(folder: Path, entries: list[Entry]) -> bool:
    """Whether the pictures lie in what could be class folders, and a table groups them in another way."""
    homes = [entry.file.parent.parts[len(folder.parts) :][:1] for entry in entries]
    if len(set(homes)) == 1 or not all(home and not split_in(home[0]) for home in homes):
        return False
    pairs = {(home, entry.label) for home, entry in zip(homes, entries, strict=True)}
    return not len(pairs) == len(set(homes)) == len({entry.label for entry in entries})


def _by_splits(outer: Path, splits: dict[str, str], how: Preprocessing) -> list[Entry]:
    entries = []
    for name, split in splits.items():
        folder = outer / name
        listed = list_folder(folder, how)
        if any(entry.split not in (None, split) for entry in listed):
            raise SrprError(f"The folder {folder} is one split, but holds others. Load it on its own.")
        entries += [entry._replace(split=split) for entry in listed]
    unlabelled = [entry for entry in entries if entry.label is None]
    if 0 < len(unlabelled) < len(entries):
        raise SrprError(f"{unlabelled[0].file.parent} has no labels, though another split has. Load each on its own.")
    return entries


def _by_classes(folder: Path, class_folders: list[Path], classes: Collection[str]) -> list[Entry]:
    files = {path.name: _pictures_under(path) for path in class_folders}
    are_named = bool(classes)
    if {"valid", "invalid"} <= set(files):
        classes = set(files)
    for home in sorted({file.parent for pictures in files.values() for file in pictures}):
        _check_is_no_split(folder, home, classes)
    if not are_named:
        _check_are_classes(folder, files)
        _check_are_no_annotations(files)
    return [Entry(file, name) for name, pictures in files.items() for file in pictures]


def _check_are_classes(folder: Path, files: dict[str, list[Path]]) -> None:
    """Refuse folders that are more likely parts of one set, each of which holds all the classes."""
    if all(map(_SHARD.fullmatch, files)):
        raise SrprError(
            f"Its folders, such as {min(files)}, look like parts of one set. List the labels in a metadata.csv "
            f"beside them. {_IF_CLASSES}"
        )
    inner = {name: {file.parent.name for file in files[name] if file.parent != folder / name} for name in files}
    for one, other in combinations(files, 2):
        shared = sorted(inner[one] & inner[other])
        are_splits = None not in (splits := {split_in(one), split_in(other)}) and len(splits) > 1
        if are_splits or len(shared) > 1:
            reason = "are named after splits" if are_splits else f"both hold the folders {shared[0]} and {shared[1]}"
            raise SrprError(
                f"The folders {one} and {other} {reason}, so they look like parts of one set. Load each on its own, "
                f"or keep only folders named train, val and test here. {_IF_CLASSES}"
            )


def _check_are_no_annotations(files: dict[str, list[Path]]) -> None:
    """Refuse a folder of masks, or the like, beside the pictures that they belong to."""
    notes = [name for name in files if any(map(_ANNOTATION_WORD.fullmatch, words_of(name)))]
    for note, name in product(notes, sorted(set(files) - set(notes))):
        stems, noted = ({file.stem for file in files[each]} for each in (name, note))
        if stems == noted or any(map(_PICTURE_WORD.fullmatch, words_of(name))):
            raise SrprError(
                f"The folder {note} looks like annotations of the pictures in {name}, and not like a class. Load "
                f"{name} alone, or pass arrays to srpr.LabelledScenes(images=, labels=, masks=). {_IF_CLASSES}"
            )


def _check_is_no_split(folder: Path, home: Path, classes: Collection[str]) -> None:
    """A split among or inside class folders would be merged or become a class. But a train is also a vehicle."""
    names = home.relative_to(folder).parts
    if names[0] in classes:
        names = names[1:]
    if names[-1:] == ("train",):
        names = names[:-1]
    for name in names:
        if split_named(name):
            raise SrprError(
                f"{home} mixes a split, {name}, with the classes. Put the splits outermost, as in train/cat and "
                "test/cat. If a class is really called that, name all the classes in classes=."
            )


def _pictures_under(folder: Path) -> list[Path]:
    """All but the text files, whatever their suffix. What is no picture is refused when it is read."""
    files = _files_under(folder)
    pictures = [file for file in files if not _is_text(file)]
    if not pictures:
        raise SrprError(f"The folder {folder} holds no pictures.")
    stems = {file.with_suffix("") for file in pictures}
    for file in pictures:
        stem, _, last_word = file.stem.rpartition("_")
        if last_word.lower() in ("mask", "seg", "segmentation", "gt") and file.parent / stem in stems:
            raise SrprError(f"{file} looks like the mask of the picture beside it. Move the masks out of the folder.")
    for table in files:
        if table.name.lower() in ("metadata.csv", "metadata.jsonl"):
            raise SrprError(f"{table} may hold labels, which a class folder would override. Pass it, or move it away.")
    return pictures


def _files_under(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    real = folder.resolve()
    if real in above or (folder.is_symlink() and folder.parent.resolve().is_relative_to(real)):
        raise SrprError(f"{folder} is a link to a folder that holds it. Remove the link.")
    files = []
    for path in _contents(folder):
        files += _files_under(path, (*above, real)) if path.is_dir() else [path]
    return files


def _contents(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not _SYSTEM_FILE.fullmatch(path.name.lower()))


def _is_text(file: Path) -> bool:
    return file.suffix.lower() in _TEXT_SUFFIXES or file.name.lower() in _TEXT_NAMES
