"""What the tests of the committed results share."""

import srpr
from srpr.settings import PROFILES
from srpr.store.places import REFERENCE


def rows_of(name):
    return srpr.reference(name, "faithful")


def digests(planned, seeds=PROFILES["faithful"].seeds, profile="faithful"):
    return {srpr.Experiment(**fields, profile=profile, seed=seed).digest for fields in planned for seed in seeds}


def words_of(page):
    """A page's text, without its line breaks."""
    return " ".join((REFERENCE.parent / page).read_text(encoding="utf-8").split())
