"""One profile's rows of a table, whatever profile a notebook is run with."""

import pandas as pd

from srpr.paper import tables
from srpr.paper.study import Study, provenance


def rows_of(study: Study, name: str, profile: str, whole: bool = False) -> tuple[pd.DataFrame, str]:
    """A profile's plain rows, and a caption that says where they come from. There may be none.

    Args:
        study: Its output folder is read if it has that profile. Otherwise the rows are the committed ones.
        name: Of the table.
        profile: Whose rows are wanted.
        whole: Whether the study's rows count only if they cover all that the committed ones do.
    """
    is_committed = name in tables.reference_names(profile)
    own = tables.plain(study.own_rows(name))
    if study.profile == profile and not own.empty:
        falls_short = whole and is_committed and not tables.covers(name, own, profile)
        if not falls_short:
            return own, provenance(own, computed=True)
    if not is_committed:
        return pd.DataFrame(), f"the {profile} profile has no rows of {name}.csv"
    committed = tables.plain(tables.reference(name, profile))
    return committed, provenance(committed, computed=False)
