"""The hash that names a run. Stored runs are found by it, so its form never changes."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from srpr.checks.settings import Settings

# Format 1 hashes these tasks together with the name of their generator. A new task needs no line here.
FORMAT_1_DATASETS = {
    "between_columns": "relations_game",
    "row_matching": "relations_game",
    "sort_of_clevr": "sort_of_clevr",
}
_DIGITS = 12


def _without_titles(value: Any) -> Any:
    """A title only describes a user's part. The same code under another title is the same run."""
    if isinstance(value, list):
        return [_without_titles(item) for item in value]
    if not isinstance(value, dict):
        return value
    is_part = "name" in value
    return {key: _without_titles(item) for key, item in value.items() if not (is_part and key == "title")}


def digest(settings: Settings, revisions: Mapping[str, int]) -> str:
    """A hash of every setting that is not at its default, and of the revisions of the code that the run uses."""
    fields = _without_titles(settings.model_dump(mode="json", exclude_defaults=True))
    text = json.dumps([fields, revisions], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGITS]
