"""Imported rules beside their source: on probes, on a user's rows, or on its saved predictions."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from rulebook.arrays import Floats, Mask
from rulebook.display import counted
from rulebook.errors import RulebookError
from rulebook.importers.source import library_of, refusal
from rulebook.ir.flat import TreeRules
from rulebook.ir.guards import atoms_in
from rulebook.ir.model import Model
from rulebook.ir.schema import Input, Kind
from rulebook.language.literals import print_row
from rulebook.options import option_name, tell
from rulebook.scoring.predict import Scores, predictor_of
from rulebook.tables.options import ReadOptions
from rulebook.tables.raw_table import RawTable
from rulebook.tables.schema.convert import conform
from rulebook.tables.spelling import name_key
from rulebook.tables.table import Table

_PROBES, _BLANK_SHARE = 600, 0.08
_TOLERANCE = 2e-4  # of the answers' scale; sums in float32 drift by less


def compare_on_probes(
    rules: Model,
    live: Any,
    names: Sequence[str],
    own_names: Sequence[str] | None,
    precision: str | None,
) -> None:
    """Refuses rules that answer otherwise than the model. Blanks are left out if it takes none."""
    for blank_share, is_tame in ((_BLANK_SHARE, False), (0.0, False), (0.0, True)):
        probes = _probes(rules, names, blank_share, is_tame)
        for cells in _forms(probes, rules, own_names is not None, precision):
            if own_names is not None and hasattr(cells, "columns"):
                cells = cells.set_axis(list(own_names), axis=1)
            if (answers := _answers(live, cells, rules)) is not None:
                table = conform(probes, rules.used_inputs)
                if (wrong := _differing(rules, table, answers)).any():
                    row = print_row(table.take(wrong).take(np.arange(1)).rows()[0].items())
                    raise refusal(
                        type(live).__name__,
                        f"its rules would differ from its own predictions on {wrong.sum():,} of "
                        f"{_PROBES} probes, such as {row}. To approximate it, use rulebook.distill",
                    )
                return
    tell(
        [
            "The model could not be run on probes, so the import is not proven. Prove it on your "
            f"rows with {option_name('data')}."
        ]
    )


def compare_on_data(
    rules: Model, source: RawTable, column: str | None, live: Any, data: Any, names: Sequence[str]
) -> None:
    """`column` holds the source's predictions, unless the `live` model can be asked for them."""
    exposure = [Input(name, Kind.NUMBER) for name in [rules.target.exposure] if name]
    table = conform(source, [*rules.used_inputs, *exposure], ReadOptions(allow_near_labels=True))
    if hasattr(data, "columns") and set(names) <= set(data.columns):
        data = data[list(names)]  # a model takes only its own columns, in its own order
    answers = None if column or live is None else _answers(live, data, rules)
    scale = 1.0
    if answers is None:
        if not column and "prediction" not in map(name_key, source.names):
            raise RulebookError(
                "The model cannot be asked for its answers on this data. Put them in a column "
                f"`prediction`, or name their column in {option_name('predictions')}."
            )
        answers = _saved_answers(rules, source, column or "prediction")
        scale = table.columns[exposure[0].name].values if exposure else 1.0  # type: ignore[assignment]
    if (
        wrong := _differing(rules, table, answers / scale if answers.dtype == float else answers)
    ).any():
        raise RulebookError(
            f"The rules differ from the model's predictions on {counted(int(wrong.sum()), 'row')} "
            f"of {table.n_rows:,}, the first being row {wrong.argmax() + 1:,} of the data. State "
            f"what the file cannot record: {option_name('missing')}, {option_name('exposure')}, "
            f"{option_name('precision')} or {option_name('classes')}."
        )


def _saved_answers(rules: Model, source: RawTable, column: str) -> Any:
    """Classes as their codes if all cells are classes; else numbers, or the last class's shares."""
    if classes := rules.target.classes:
        with suppress(RulebookError):
            codes = conform(source, [Input(column, Kind.LABELS, classes)]).columns[column]
            if not codes.unlisted or len(classes) > 2:
                return codes.values
    return conform(source, [Input(column, Kind.NUMBER)]).columns[column].values


def _differing(rules: Model, table: Table, answers: Any) -> Mask:
    scores: Scores = predictor_of(rules).score(table)
    ours: Floats = scores.decision if scores.probabilities is None else scores.probabilities
    if answers.dtype != float:  # a class agrees if it is as likely as ours
        given = ours[np.arange(len(ours)), np.clip(answers, 0, ours.shape[1] - 1)]
        return np.asarray(
            (given < ours.max(axis=1) - _TOLERANCE) | (answers < 0) | (answers >= ours.shape[1])
        )
    ours = ours[:, -1] if ours.ndim > answers.ndim else ours
    room = _TOLERANCE * (np.abs(answers) + np.nanmedian(np.abs(answers)) + np.nanstd(answers) / 100)
    return np.asarray(~(np.abs(ours - answers) <= room + 1e-9).reshape(len(ours), -1).all(axis=1))


def _answers(live: Any, cells: Any, rules: Model) -> Any:
    """Its probabilities or numbers; None if it does not take these cells."""
    with suppress(Exception), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        ask = getattr(live, "predict_proba", None) if rules.target.classes else None
        if library_of(live) == "xgboost" and hasattr(live, "inplace_predict"):
            ask = live.inplace_predict
        answers = np.asarray((ask or live.predict)(cells), float)
        is_class = answers.ndim == 1 and len(rules.target.classes) > 2
        return answers.astype(int) if is_class else answers
    return None


def _probes(rules: Model, names: Sequence[str], blank_share: float, is_tame: bool) -> Any:
    """Tame probes keep off the points at which a logarithm is infinite."""
    import pandas as pd

    random, declared = np.random.default_rng(0), {one.name: one for one in rules.inputs}
    cuts, columns = _cuts(rules), {}
    for name in names:
        one = declared.get(name, Input(name, Kind.NUMBER))
        if one.is_coded:
            values = pd.Series(one.labels or (False, True))
        else:
            at = cuts.get(name, np.zeros(0))
            at = at[(np.abs(at) < 1e30) & (np.abs(at) > 1e-30)]
            values = pd.Series(np.concatenate([[0.0, 1.0, -1.0], at, np.nextafter(at, np.inf)]))
            values = values[values > 0] if is_tame else values
        column = values.take(random.integers(len(values), size=_PROBES)).reset_index(drop=True)
        is_blank = (random.random(_PROBES) < blank_share) & (one.kind is not Kind.BOOLEAN)
        columns[name] = column.mask(is_blank) if is_blank.any() else column
    return pd.DataFrame(columns)


def _cuts(rules: Model) -> dict[str, Floats]:
    trees = [one.rules.tree for one in rules.lists if isinstance(one.rules, TreeRules)]
    if not trees:
        return {}
    column = np.concatenate([tree.branches.column for tree in trees])
    cut = np.concatenate([tree.branches.cut for tree in trees])
    cuts = {
        one.name: cut[column == i]
        for i, one in enumerate(trees[0].columns)
        if isinstance(one, Input)
    }
    for test in (
        test for let in rules.lets for test in atoms_in(rules.symbols.guard(let.expression))
    ):
        cuts[test.variable.name] = np.append(cuts[test.variable.name], test.values.cuts)
    return cuts


def _forms(probes: Any, rules: Model, has_names: bool, precision: str | None) -> list[Any]:
    """The ways in which a library may want its input, the likeliest first."""
    import pandas as pd

    kinds = {one.name: pd.CategoricalDtype(list(one.labels)) for one in rules.inputs if one.labels}
    frames = [probes.astype(kinds), probes] if kinds else [probes]
    if has_names or any(one.value_kind is Kind.LABELS for one in rules.inputs):
        return [*frames[::-1], probes.to_numpy(object)]
    return [probes.to_numpy(precision or float), *frames]
