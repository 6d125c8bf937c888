"""The five central claims in plain sentences, for the README and the overview. Their numbers are computed."""

from srpr.analysis.effects import Effect
from srpr.paper.claims import CLAIMS
from srpr.paper.claims.claim import Finding, seeds_of
from srpr.paper.claims.evidence import Evidence
from srpr.paper.sentences import seed_count

_VERDICTS = {"holds": "This holds", "fails": "This fails", "unclear": "This is unclear"}


def _size(effect: Effect, unit: str = "", digits: int = 1) -> str:
    """Such as "+2.0 points (+1.0 to +3.0)"."""
    mean, low, high = (f"{value:+z.{digits}f}".replace("-", "−") for value in (effect.mean, *effect.interval))
    return " ".join(filter(None, [mean, unit, f"({low} to {high})"]))


def _slots_hurt(finding: Finding, without_positions: Finding) -> str:
    (lead,) = finding.effects
    return f"A convolution's features in place of learned slots change transfer accuracy by {_size(lead, 'points')}"


def _true_slots_help(finding: Finding, without_positions: Finding) -> str:
    game_cnn, game_slots, questions_cnn, questions_slots = finding.effects
    return (
        f"Against a convolution's features, the true objects change accuracy by {_size(game_cnn, 'points')} on the "
        f"Relations Game, and by {_size(questions_cnn)} on relational questions. Against learned slots, they change "
        f"it by {_size(game_slots)} and {_size(questions_slots)}"
    )


def _l1_simplifies(finding: Finding, without_positions: Finding) -> str:
    nodes, entropy = (effect._replace(by_seed=-effect.by_seed) for effect in finding.effects)
    return (
        f"An L1 penalty changes the size of the trees that imitate the relations by {_size(nodes, 'nodes', 2)}, and "
        f"the entropy of the features that they read by {_size(entropy, 'nats', 2)}"
    )


def _l1_helps(finding: Finding, without_positions: Finding) -> str:
    (gain,) = finding.effects
    said = f"An L1 penalty changes transfer accuracy by {_size(gain, 'points')}"
    if without_positions.why_not_tested:
        return said
    (without,) = without_positions.effects
    return f"{said}. If the heads cannot report where they looked, the change is {_size(without)}"


def _attention_matters_little(finding: Finding, without_positions: Finding) -> str:
    gumbel_cnn, gumbel_slots, sparsemax_cnn, sparsemax_slots = finding.effects
    return (
        f"Attending to exactly one object changes transfer accuracy by {_size(gumbel_cnn, 'points')} on a "
        f"convolution's features, and by {_size(gumbel_slots)} on slots. Sparsemax changes it by "
        f"{_size(sparsemax_cnn)} and {_size(sparsemax_slots)}"
    )


_GROUNDS = {1: _slots_hurt, 4: _true_slots_help, 5: _l1_simplifies, 8: _l1_helps, 11: _attention_matters_little}


def judgement(number: int, evidence: Evidence) -> str:
    """A central claim, its verdict, and the effects behind that with their 95% intervals."""
    claim = CLAIMS[number]
    finding = claim.compare(evidence)
    if finding.why_not_tested:
        return f"*{claim.text}.* **This is not tested**, as {finding.why_not_tested}."
    grounds = _GROUNDS[number](finding, claim.compare(evidence.without_positions()))
    seeds = seed_count(map(seeds_of, finding.effects))
    return f"*{claim.text}.* **{_VERDICTS[finding.verdict]}**, on {seeds}. {grounds}."
