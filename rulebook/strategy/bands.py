"""The bins in which monitoring counts rows, each set as a small model.

So the same code counts them in memory and inside a database.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from rulebook.arrays import Floats
from rulebook.edit.cutoffs import risk_score
from rulebook.evaluation.stability import deciles
from rulebook.ir.conditions import Compare, Constant, Expression, In, IsMissing, Name
from rulebook.ir.model import PREDICTED, Model
from rulebook.ir.rewrite import numbered_list
from rulebook.ir.rules import Outcome, Strategy
from rulebook.ir.schema import Input, Kind, Target, TargetKind
from rulebook.tables.table import Column

MISSING_BAND, UNSEEN_BAND = 0, -1  # places among an input's bands
_MOST_LABEL_BANDS, _MOST_KNOWN_LABELS = 20, 2000
_MOST_SORTED = 100_000
_BAND = Target("rb_band", TargetKind.CLASS, (0,), is_action=True)


def score_bands(model: Model, reference: Floats) -> Model:
    conditions = _up_to_deciles(Input(risk_score(model), Kind.NUMBER), reference)
    return replace(model, strategy=Strategy(_BAND, numbered_list(conditions, Outcome(0))), tests=())


def input_bands(reference: Column) -> Model:
    """Blanks come first.

    Where `tells_unseen`, the last band has labels that the reference lacks.
    """
    declared = replace(reference.declared, missing_as=None, other_as=None, is_text=False)
    name = Name(declared.name)
    if not declared.kind.has_labels:
        conditions = _up_to_deciles(declared, reference.values)
    else:
        labels = (*declared.labels, *reference.unlisted)
        rows = np.bincount(reference.values + 1, minlength=len(labels) + 1)[1:]
        seen = [labels[code] for code in (-rows).argsort(kind="stable")[: np.count_nonzero(rows)]]
        common, rare = seen[:_MOST_LABEL_BANDS], seen[_MOST_LABEL_BANDS:] * tells_unseen(reference)
        conditions = [IsMissing(name), *(Compare(name, "=", Constant(label)) for label in common)]
        conditions += [In(name, tuple(map(Constant, rare)))] * bool(rare)
        added = (label for label in (*common, *rare) if label not in declared.codes)
        declared = replace(declared, labels=(*declared.labels, *added))
    return Model(_BAND, (declared,), numbered_list(conditions, Outcome(0)))


def tells_unseen(reference: Column) -> bool:
    return 0 < len(reference.declared.labels) + len(reference.unlisted) <= _MOST_KNOWN_LABELS


def _up_to_deciles(declared: Input, values: Floats) -> list[Expression]:
    name = Name(declared.name)
    if declared.kind is Kind.BOOLEAN:
        return [IsMissing(name), name]
    if len(values) > _MOST_SORTED:
        values = values[np.random.default_rng(0).integers(len(values), size=_MOST_SORTED)]
    edges = deciles(values)
    if declared.name in PREDICTED:  # an engine's last digit must not move a whole segment
        edges = edges + 1e-9 * np.abs(edges)
    finite = edges[np.isfinite(edges)].tolist()
    return [IsMissing(name), *(Compare(name, "<=", Constant(declared.decode(e))) for e in finite)]
