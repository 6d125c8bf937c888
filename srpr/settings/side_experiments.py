"""The experiments around Table 1, as keyword arguments of `Experiment`."""

from typing import Any

from srpr.settings.experiment import MODELS

Fields = dict[str, Any]

IN_G: Fields = {"encoder": "gt", "reasoner": "relation_net", "benchmark": "soc", "question": "in_g"}
FOLLOW_UPS = {}
def search(): return []
