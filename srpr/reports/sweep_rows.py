"""A result as a row of the sparsity sweep."""

from srpr.experiments.experiment import Experiment
from srpr.experiments.result import Result
from srpr.experiments.sparsity import ancillary
from srpr.reports.rows import identity, identity_of, variant
from srpr.settings import PROFILES
from srpr.settings.schema import REVISIONS
from srpr.store.tables import Row

_SWEPT = ("positions", "attention", "penalty", "strength")
_ACCURACIES = ("accuracy", "validation_accuracy", "stage1_accuracy", "control_accuracy")


def _swept(experiment: Experiment) -> Row:
    return {
        "positions": experiment.recipe.get("positions", True),
        "attention": str(experiment.attention),
        "penalty": str(experiment.penalty),
        "strength": experiment.strength,
        "trees": f"r{REVISIONS['trees']}n{PROFILES[experiment.profile].tree_scenes}",
    }


def sweep_identity(experiment: Experiment) -> Row:
    """The columns that say which experiment a row of the sweep is from, and how its trees were fitted."""
    fingerprints = [task.fingerprint for task in experiment.tasks]
    which = identity(experiment) | variant(experiment, fingerprints, besides=_SWEPT) | _swept(experiment)
    del which["pretraining"]  # the hash settles it, and a row that lacks the column is still this experiment's
    return which


def sweep_row(result: Result) -> Row:
    """Accuracies, the tree measures, and how sparse the attention and the weights are themselves."""
    measures = ancillary(result).measures()
    row = identity_of(result, besides=_SWEPT) | _swept(result.experiment)
    row |= {name: result.metrics.get(name) for name in _ACCURACIES}
    return row | {name: round(value, 4) for name, value in measures.items()} | {"seconds": result.seconds}
