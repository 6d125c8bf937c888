"""The front page: the story of the reference results, and what this run adds."""

from typing import Any

import pandas as pd

from srpr.jobs.site.book import Book
from srpr.jobs.site.markdown import Prose
from srpr.jobs.site.notebooks import Chapter
from srpr.jobs.site.results import judged_claims
from srpr.paper import table1, tables
from srpr.paper.figures.agreement import ours_against_the_paper
from srpr.paper.models import MODELS
from srpr.paper.sentences import seed_count, share
from srpr.paper.story import replicated_scores, story
from srpr.paper.study import Study
from srpr.plots.style import as_png

_SHARP = 200  # dots per inch, for a phone's screen


def _scores(cells: pd.DataFrame) -> dict[str, Any]:
    """How some cells compare with the paper's, as numbers for a sentence."""
    return table1.tally(cells) | {"count": len(cells), "seeds": seed_count(cells["seeds"])}


def _this_run(study: Study, chapters: list[Chapter]) -> dict[str, Any]:
    rows = study.own_rows("table1")
    cells = rows if rows.empty else table1.compared(rows, tables.reference("paper_table1"))
    models = {} if rows.empty else table1.models_in_order(rows)
    executed = {chapter.name for chapter in chapters if not chapter.is_saved}
    return {
        "notebooks": len({chapter.name for chapter in chapters}),
        "executed": len(executed),
        "stopped": [chapter for chapter in chapters if chapter.stopped],
        "has_rows": not rows.empty,
        "shipped": tables.is_shipped(rows).any(),
        "other_models": [name for name, model in models.items() if model not in MODELS],
        "scores": None if cells.empty else _scores(cells),
    }


def front_page(book: Book, chapters: list[Chapter]) -> dict[str, Any]:
    """All that the front page shows."""
    cells = replicated_scores()
    prose = Prose(book)
    return {
        "sections": [prose.html(section) for section in story()],
        "figure": book.keep(as_png(ours_against_the_paper(cells), _SHARP)),
        "scores": _scores(cells),
        "paper_scores": len(tables.reference("paper_table1")),
        "claims": judged_claims(),
        "run": _this_run(book.study, chapters),
        "share": share,
    }
