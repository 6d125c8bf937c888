"""C5 to C13: what does sparsity do? All are on BC→CP, and with softmax unless the claim names another rule.

Each effect is signed so that a positive one supports the claim. A penalty is at the strongest setting that was run.
"""

import numpy as np
import pandas as pd

from srpr.analysis.effects import Effect
from srpr.models.parts import model_name
from srpr.paper.claims.claim import MARGIN, Finding
from srpr.paper.claims.evidence import Evidence, by_seed
from srpr.paper.sweep import CURRICULA, SWEPT
from srpr.paper.table1 import COLUMNS

_MODELS = {encoder: model_name(encoder, reasoner) for encoder, reasoner in SWEPT}
_BOTH = tuple(_MODELS)
_SIMPLER = {"tree_complexity": "tree complexity", "feature_entropy": "feature entropy"}
_NODES_OR_NATS = "nodes, or nats"
_EQUALLY_THIN = 0.03  # two penalties thin the weights equally if their shares of large weights are this close
_FEWEST_RUNS = 4  # of one seed, for a regression or a correlation


def _runs(evidence: Evidence, benchmark: str = "bc_cp", attention: str = "softmax") -> pd.DataFrame:
    rows = evidence["sweeps"]
    if rows.empty:
        return rows
    is_swept = pd.MultiIndex.from_frame(rows.loc[:, ["encoder", "reasoner"]]).isin(SWEPT)
    return rows.loc[is_swept & (rows["benchmark"] == benchmark) & (rows["attention"] == attention)]


def _under(rows: pd.DataFrame, penalty: str, measure: str, encoder: str | tuple[str, ...] = _BOTH) -> pd.Series:
    """A measure under each model's strongest setting of a penalty, or under "none"."""
    if rows.empty:
        return pd.Series(dtype=float)
    penalised = rows.loc[rows["penalty"] == penalty]
    strongest = penalised.groupby("encoder")["strength"].transform("max")
    return by_seed(penalised.loc[penalised["strength"] == strongest], measure, encoder=encoder)


def _fall_under_l1(rows: pd.DataFrame, measure: str, encoder: str | tuple[str, ...] = _BOTH) -> pd.Series:
    return _under(rows, "none", measure, encoder) - _under(rows, "l1", measure, encoder)


def l1_simplifies(evidence: Evidence) -> Finding:
    """Tree complexity and feature entropy with no penalty, less those under L1."""
    rows = _runs(evidence)
    effects = []
    each = []
    for measure, name in _SIMPLER.items():
        effects.append(Effect(f"none − L1, {name}", _fall_under_l1(rows, measure)))
        for encoder, model in _MODELS.items():
            each.append(Effect(f"{model}, {name}", _fall_under_l1(rows, measure, encoder)))
    return Finding(effects, _NODES_OR_NATS, each)


def l1_beats_entropy(evidence: Evidence) -> Finding:
    """The same measures under the entropy penalty, less those under L1, for each model, at equal thinning."""
    rows = _runs(evidence)
    effects = []
    unequal = []
    for encoder, model in _MODELS.items():
        for measure, name in _SIMPLER.items():
            lead = _under(rows, "entropy", measure, encoder) - _under(rows, "l1", measure, encoder)
            effects.append(Effect(f"entropy − L1, {model}, {name}", lead))
        under_l1 = _under(rows, "l1", "large_weights", encoder).mean()
        under_entropy = _under(rows, "entropy", "large_weights", encoder).mean()
        if abs(under_l1 - under_entropy) > _EQUALLY_THIN:
            unequal.append(f"L1 leaves {under_l1:.0%} of the {model}'s weights large and entropy {under_entropy:.0%}")
    lacks = f"the penalties do not thin equally: {'; '.join(unequal)}" if unequal else ""
    return Finding(effects, _NODES_OR_NATS, lacks=lacks)


def _seeds_with_both_models(rows: pd.DataFrame) -> dict[object, pd.DataFrame]:
    """Each seed's runs, for the seeds that have enough of them to fit a line."""
    if rows.empty:
        return {}
    seeds = rows.groupby("seed")
    return {seed: own for seed, own in seeds if len(own) >= _FEWEST_RUNS and set(own["encoder"]) == set(_BOTH)}


def _cnn_lead_at_matched_accuracy(rows: pd.DataFrame) -> float:
    """The encoder's coefficient, when tree complexity is regressed on the encoder and the accuracy."""
    known = np.column_stack([rows["encoder"] == "cnn", rows["accuracy"], np.ones(len(rows))])
    coefficients, *_ = np.linalg.lstsq(known, rows["tree_complexity"].to_numpy())
    return float(coefficients[0])


def slots_simplify(evidence: Evidence) -> Finding:
    """The CNN PrediNet's tree complexity less the SA Slot PrediNet's, with no prior; and at matched accuracy."""
    rows = _runs(evidence)
    lead = _under(rows, "none", "tree_complexity", "cnn") - _under(rows, "none", "tree_complexity", "sa")
    matched = {seed: _cnn_lead_at_matched_accuracy(own) for seed, own in _seeds_with_both_models(rows).items()}
    aside = [Effect("at matched accuracy", pd.Series(matched, dtype=float))]
    return Finding([Effect("CNN − SA", lead)], "nodes", aside)


def _chosen_strength(rows: pd.DataFrame, encoder: str) -> float | None:
    """The strength of L1 with the best mean validation accuracy, if any was run."""
    if rows.empty:
        return None
    penalised = rows.loc[(rows["encoder"] == encoder) & (rows["penalty"] == "l1")]
    scores = dict(penalised.groupby("strength")["validation_accuracy"].mean())
    return max(scores, key=scores.__getitem__, default=None)


def l1_gains(evidence: Evidence) -> list[Effect]:
    """For each model, accuracy under L1 less that with no penalty, at the strength that validation scenes prefer."""
    rows = _runs(evidence)
    gains = []
    for encoder, model in _MODELS.items():
        penalised = by_seed(rows, "accuracy", encoder=encoder, penalty="l1", strength=_chosen_strength(rows, encoder))
        gains.append(Effect(model, penalised - _under(rows, "none", "accuracy", encoder)))
    return gains


def l1_helps(evidence: Evidence) -> Finding:
    """The mean of those two gains."""
    cnn, slots = l1_gains(evidence)
    return Finding([Effect("L1 − none", (cnn.by_seed + slots.by_seed) / 2)], aside=[cnn, slots])


def l1_helps_cnn_more(evidence: Evidence) -> Finding:
    """The difference of those two gains."""
    cnn, slots = l1_gains(evidence)
    return Finding([Effect("CNN's gain − SA's", cnn.by_seed - slots.by_seed)])


def l1_lowers_delta_br(evidence: Evidence) -> Finding:
    """ΔBR with no penalty, less that under L1. Beside it is `delta_hard`, which no tree's error enters."""
    rows = _runs(evidence)
    aside = [Effect(model, _fall_under_l1(rows, "delta_br", encoder)) for encoder, model in _MODELS.items()]
    aside.append(Effect("delta_hard, both models", _fall_under_l1(rows, "delta_hard")))
    return Finding([Effect("none − L1", _fall_under_l1(rows, "delta_br"))], "points of ΔBR", aside)


def _lead_over_softmax(evidence: Evidence, rule: str, encoder: str, benchmark: str = "bc_cp") -> pd.Series:
    sparse = _under(_runs(evidence, benchmark, rule), "none", "accuracy", encoder)
    return sparse - _under(_runs(evidence, benchmark), "none", "accuracy", encoder)


def attention_matters_little(evidence: Evidence) -> Finding:
    """Accuracy under each sparse rule less that under softmax. Each model is a part, lest opposite signs cancel."""
    effects = [
        Effect(f"{rule} − softmax, {model}", _lead_over_softmax(evidence, rule, encoder), MARGIN)
        for rule in ("gumbel", "sparsemax")
        for encoder, model in _MODELS.items()
    ]
    return Finding(effects)


def hard_attention_helps(evidence: Evidence) -> Finding:
    """The CNN PrediNet's accuracy under Gumbel attention, less that under softmax."""
    leads = [Effect(COLUMNS[column], _lead_over_softmax(evidence, "gumbel", "cnn", column)) for column in CURRICULA]
    on_bc_cp, *others = leads
    return Finding([on_bc_cp._replace(name="gumbel − softmax")], aside=others)


def gap_follows_accuracy(evidence: Evidence) -> Finding:
    """The rank correlation of the sparsity gap with accuracy, over each seed's runs."""
    correlations = []
    for benchmark in CURRICULA:
        seeds = _seeds_with_both_models(_runs(evidence, benchmark))
        pairs = {seed: own.loc[:, ["accuracy", "sparsity_gap"]] for seed, own in seeds.items()}
        ranks = {seed: pair.corr("spearman").iat[0, 1] for seed, pair in pairs.items()}
        correlations.append(Effect(f"Spearman's ρ, {COLUMNS[benchmark]}", pd.Series(ranks, dtype=float)))
    on_bc_cp, *others = correlations
    return Finding([on_bc_cp], "rank correlation", others)
