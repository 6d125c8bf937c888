"""Settings: frozen, checked when they are made, and a leaf that any module may import."""

from srpr.core.schedule import Schedule
from srpr.settings.profiles import PROFILES, pretraining
from srpr.settings.schema import Pretraining, Recipe, RunSettings, Stage1, Stage2

__all__ = ["PROFILES", "Pretraining", "Recipe", "RunSettings", "Schedule", "Stage1", "Stage2", "pretraining"]
