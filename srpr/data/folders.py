"""Listing the pictures in a folder: by its table of labels, by its splits, by its class folders, or as they lie."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from srpr.data.label_table import TABLE_SUFFIXES, Entry, list_table, names_pictures
from srpr.data.labels import split_named
from srpr.data.pictures import has_picture_suffix
from srpr.errors import SrprError

_SYSTEM_FILES = {"__macosx", "thumbs.db", "desktop.ini", "__pycache__"}
_TEXT_SUFFIXES = {*TABLE_SUFFIXES, ".txt", ".md", ".json", ".xml", ".yaml", ".yml", ".log", ".py", ".ipynb"}
_SHARD = re.compile(r"(shard|part|batch|chunk|fold)[_ -]?\d+", re.IGNORECASE)
_TEXT_NAMES = {"readme", "license", "licence"}


def list_folder(folder: Path, columns: Sequence[str] | None = None, classes: Collection[str] = ()) -> list[Entry]:
    """Every picture under a folder, with whatever label and split the folder gives it.

    Args:
        folder: holds a table of labels, or a folder for each split, or a folder for each class, or only pictures.
        columns: the headings of the files and of the labels, for a table that has others.
        classes: names that the user says are classes, even if one is "test".
    """
    contents = _contents(folder)
    folders = [path for path in contents if path.is_dir()]
    tables = [path for path in contents if path.suffix.lower() in TABLE_SUFFIXES and names_pictures(path)]
    if tables:
        return _by_tables(folder, tables, columns)
    if not folders:
        return [Entry(file) for file in _pictures_under(folder)]
    loose = [path for path in contents if path not in folders and has_picture_suffix(path.name)]
    if loose:
        raise SrprError(
            f"The picture {loose[0].name} is in no class folder, though there is a folder {folders[0].name}. "
            "Move it into one or, for pictures with no labels, pass a list of their paths."
        )
    if all(split_named(path.name) and path.name not in classes for path in folders):
        return _by_splits(folders, columns, classes)
    return _by_classes(folder, folders, classes)


def _by_tables(folder: Path, tables: list[Path], columns: Sequence[str] | None) -> list[Entry]:
    """One table, or one for each split, such as train.csv and test.csv. They must list every picture."""
    if len(tables) > 1 and not all(split_named(table.stem) for table in tables):
        raise SrprError(f"It holds several tables: {', '.join(table.name for table in tables)}. Pass the one to read.")
    entries = []
    for table in tables:
        try:
            rows = list_table(table, columns)
        except SrprError as error:
            raise SrprError(f"In {table.name}: {error} If it holds no labels, move it out of the folder.") from None
        entries += [entry._replace(split=entry.split or split_named(table.stem)) for entry in rows]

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
    if len(set(homes)) == 1 or not all(home and not split_named(home[0]) for home in homes):
        return False
    pairs = {(home, entry.label) for home, entry in zip(homes, entries, strict=True)}
    return not len(pairs) == len(set(homes)) == len({entry.label for entry in entries})


def _by_splits(folders: list[Path], columns: Sequence[str] | None, classes: Collection[str]) -> list[Entry]:
    entries = []
    for folder in folders:
        split = split_named(folder.name)
        listed = list_folder(folder, columns, classes)
        if any(entry.split not in (None, split) for entry in listed):
            raise SrprError(f"The folder {folder} is one split, but holds others. Load it on its own.")
        entries += [entry._replace(split=split) for entry in listed]
    unlabelled = [entry for entry in entries if entry.label is None]
    if 0 < len(unlabelled) < len(entries):
        raise SrprError(f"{unlabelled[0].file.parent} has no labels, though another split has. Load each on its own.")
    return entries


def _by_classes(folder: Path, class_folders: list[Path], classes: Collection[str]) -> list[Entry]:
    names = {path.name for path in class_folders}
    if not classes and all(map(_SHARD.fullmatch, names)):
        raise SrprError(
            f"Its folders, such as {min(names)}, look like parts of one set. List the labels in a metadata.csv "
            "beside them or, if they are classes, name them all in classes=."
        )
    if {"valid", "invalid"} <= names:
        classes = names
    entries = []
    for class_folder in class_folders:
        files = _pictures_under(class_folder)
        for home in sorted({file.parent for file in files}):
            _check_is_no_split(folder, home, classes)
        entries += [Entry(file, class_folder.name) for file in files]
    return entries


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
    shown = [path for path in folder.iterdir() if not path.name.startswith(".")]
    return sorted(path for path in shown if path.name.lower() not in _SYSTEM_FILES)


def _is_text(file: Path) -> bool:
    return file.suffix.lower() in _TEXT_SUFFIXES or file.name.lower() in _TEXT_NAMES
