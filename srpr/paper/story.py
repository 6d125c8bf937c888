"""The story of the reference results, which notebook 00, the site and the README all tell. Its numbers are computed.

It is written for a stranger, and so uses none of the paper's abbreviations.
"""

import pandas as pd

from srpr.analysis.effects import Effect, seed_means
from srpr.paper import table1, tables
from srpr.paper.claims import CENTRAL, CLAIMS
from srpr.paper.claims.claim import NOT_TESTED
from srpr.paper.claims.evidence import Evidence
from srpr.paper.general_tables import weakest_curriculum
from srpr.paper.levels import cue_tests
from srpr.paper.sentences import listed, seed_count, share
from srpr.paper.words import remedy_in_words

PAPER = "Sparse Relational Reasoning with Object-Centric Representations"
REPLICATION = "faithful"
TUNED = "cpu"

_THE_PAPERS_CLAIMS = (
    "Slot Attention learns to split a picture into one vector, or slot, per object. The paper finds that slots can do "
    "worse than ordinary convolutional features, because they sometimes lose an object. It also finds that sparsity, "
    "above all in the features that a relation reads, gives simpler relations and helps some models."
)


def replicated_scores() -> pd.DataFrame:
    """The replication's cells of Table 1, beside the paper's."""
    return table1.compared(tables.reference("table1", REPLICATION), tables.reference("paper_table1"))


def _verdicts() -> list[str]:
    return list(tables.reference("claims", REPLICATION)["verdict"])


def _count(verdicts: list[str], verdict: str) -> str:
    return str(verdicts.count(verdict) or "none")


def _what_we_ran(cells: pd.DataFrame) -> str:
    extent = share(len(cells), len(tables.reference("paper_table1")))
    sweep_seeds = len(set(tables.reference("sweeps", REPLICATION)["seed"]))
    return (
        "We rebuilt its reasoning networks, PrediNet and RelationNet, and its two datasets of coloured shapes, the "
        "Relations Game and Sort-of-CLEVR. Our replication keeps to the paper wherever a laptop can. It has "
        f"{extent} scores in the paper's main table, with {seed_count(cells['seeds'])} each. It also tries each of "
        f"the paper's ways to make relations sparse, on {seed_count([sweep_seeds])}."
    )


def _what_came_back(cells: pd.DataFrame) -> str:
    verdicts = _verdicts()
    tested = len(verdicts) - verdicts.count(NOT_TESTED)
    return (
        f"**Of our {len(cells)} scores, {table1.tally(cells)['agrees']} agree with the paper's**, to within "
        f"{table1.LEAST_TOLERANCE} points or twice its standard deviation. The replication tests {tested} of the "
        f"paper's claims, and confirms {_count(verdicts, 'holds')}."
    )


def _what_did_not(cells: pd.DataFrame) -> str:
    counts = table1.tally(cells)
    said = [f"**We are above the paper on {counts['above']} scores, and below it on {counts['below']}.**"]
    gaps = cells["mean"] - cells["paper"]
    for dataset, name in {table1.GAME: f"the {table1.GAME}", table1.CLEVR: table1.CLEVR}.items():
        lead = gaps.loc[cells["dataset"] == dataset].mean()
        side = "higher" if lead > 0 else "lower"
        said.append(f"On {name} we are {abs(lead):.1f} points {side} on average.")
    stuck = list(cells["stuck"]).count(True)
    if stuck:
        said.append(f"For {stuck} of our scores, a seed stayed under {table1.STUCK_BELOW}% even on its first task.")
    verdicts = _verdicts()
    said.append(
        f"Of the claims that it tests, the replication contradicts {_count(verdicts, 'fails')}, and leaves "
        f"{_count(verdicts, 'unclear')} unclear."
    )
    return " ".join(said)


def _shortcuts() -> str:
    at_a_level = cue_tests(tables.reference("cue_use", REPLICATION), tables.reference("shortcuts"))
    return (
        "Some tests allow a shortcut: one cue, such as the number of identical objects, scores well without solving "
        f"the task. Counting each seed, {len(at_a_level)} of our scores lie at such a level, and in "
        f"{at_a_level['leans_on_it'].sum()} of them the model leans on the cue."
    )


def _remedies() -> str:
    rows = tables.plain(tables.reference("extensions", TUNED))
    rows = rows.assign(gain=rows["accuracy"] - rows["baseline"])
    is_best = rows["extension"] == "best"
    alone = sorted(set(rows.loc[~is_best, "extension"]))
    helpful = [name for name in alone if Effect(name, seed_means(rows, "gain", extension=name)).verdict == "holds"]
    return (
        f"With our own tuned recipes we tried {len(alone)} remedies for the models' weaknesses. We saw a clear gain "
        f"from {listed(map(remedy_in_words, helpful))}. A combination scores "
        f"{rows.loc[is_best, 'accuracy'].mean():.1f}% on the Relations Game, but it is handed the game's grid, so "
        "that is not comparable with the paper."
    )


def _without_the_grid() -> str:
    rows = tables.reference("general", TUNED)
    trained = min(weakest_curriculum(rows).values())
    untrained = min(weakest_curriculum(rows, measure="control_accuracy").values())
    return (
        "A model of our own is told nothing of the grid. It cuts each object out of the picture, and applies one "
        f"learned comparison to every pair. It scores at least {trained:.1f}% on each of the game's three tests, even "
        f"when the objects leave the grid. With its comparison untrained it scores at least {untrained:.1f}%, so the "
        "credit goes to its design, and not to what it learns."
    )


def _what_is_untested() -> str:
    verdicts = _verdicts()
    return (
        f"The replication leaves {share(verdicts.count(NOT_TESTED), len(verdicts))} claims of the paper untested. Its "
        "RelationNet is far narrower than the paper's, and its Slot Attention is trained on far fewer pictures than "
        "is usual. We have never trained the paper's full sizes to the end."
    )


def story() -> list[str]:
    """Its sections, in Markdown."""
    cells = replicated_scores()
    sections = {
        "What the paper claims": [_THE_PAPERS_CLAIMS],
        "What we ran": [_what_we_ran(cells)],
        "What came back": [_what_came_back(cells)],
        "What did not": [_what_did_not(cells)],
        "What we found beyond it": [_shortcuts(), _remedies(), _without_the_grid()],
        "What is untested": [_what_is_untested()],
    }
    return ["\n\n".join([f"## {heading}", *paragraphs]) for heading, paragraphs in sections.items()]


def in_brief(replication: Evidence) -> str:
    """The same in one paragraph. It judges the central claims afresh, as it is written along with claims.csv."""
    cells = replicated_scores()
    counts = table1.tally(cells)
    central = [CLAIMS[number].compare(replication).verdict for number in CENTRAL]
    unsettled = len(central) - central.count("holds") - central.count("fails")
    return (
        "**The paper** finds that a network can reason worse when it sees a picture as separate objects, because it "
        "loses some, and that sparse relations are simpler and sometimes serve a new task better. **Our replication** "
        f"agrees with {counts['agrees']} of the {len(cells)} scores in its main table, is above {counts['above']} and "
        f"is below {counts['below']}. Of its {len(central)} central claims we confirm {_count(central, 'holds')}, "
        f"contradict {_count(central, 'fails')}, and leave {unsettled or 'none'} unsettled. **Beyond the paper**, we "
        "find that its tasks allow shortcuts, and that a model which compares every two objects solves its transfer "
        "tests by design. The paper's full model sizes remain **untested**."
    )
