"""Exports run as a user runs them, with nothing of `verify` in between."""

import math
import sqlite3
from contextlib import closing
from datetime import date

import duckdb
import pyarrow as pa

from rulebook.edit.reasons import with_reasons
from rulebook.exporters.python import to_python
from rulebook.ir.outputs import probability_name
from rulebook.ir.reasons import ranking_of
from tests import oracle


def load_python(model):
    module = {"__name__": __name__}
    exec(to_python(model), module)
    return module


def on_sqlite(sql, rows):
    """Runs a query over the rows, as the table `loans`, and gives a dict per row."""
    names = ", ".join('"{}"'.format(name.replace('"', '""')) for name in rows[0])
    stored = [[str(v) if isinstance(v, date) else v for v in row.values()] for row in rows]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE loans ({names})")
        database.executemany(f"INSERT INTO loans VALUES ({', '.join('?' * len(rows[0]))})", stored)
        return _dicts(database.execute(sql))


def on_duckdb(sql, rows):
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as database:
        database.register("loans", pa.Table.from_pylist(rows))
        return _dicts(database.execute(sql))


def _dicts(cursor):
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, record, strict=True)) for record in cursor.fetchall()]


def oracle_outputs(model, row):
    value, rule, shares, reason = oracle.decide(model, row)
    classes = model.target.classes if model.has_probabilities else ()
    probabilities = {probability_name(c): shares and shares[i] for i, c in enumerate(classes)}
    outputs = {} if model.target.is_action else {"prediction": value, "rule": rule, **probabilities}
    outputs |= {"reason": reason} if model.has_reasons else {}
    if model.scale:
        outputs["points"] = int(oracle.points(model, row)[0]) if rule is None else None
    if (final := model.final).target.is_action:
        name, outcome = oracle.act(model, row)
        outputs |= {"action": outcome.value, "action_rule": name}
        key = "action_reason" if model.strategy and model.has_reasons else "reason"
        outputs |= {key: outcome.reason} if final.has_reasons else {}
        outputs |= {f"{key}_code": outcome.code} if final.has_codes else {}
    ranked = (
        [*oracle.reasons(model, row), *[(None, None)] * model.n_reasons] if model.n_reasons else []
    )
    for place, (text, code) in enumerate(ranked[: model.n_reasons], 1):
        outputs |= {f"reason_{place}": text} | ({f"reason_code_{place}": code} if code else {})
    return outputs


def assert_outputs(model, rows, results):
    """Exact, but for what has passed through `exp`."""
    tolerance = 1e-12 if getattr(model.body, "link", None) else 0
    for row, result in zip(rows, results, strict=True):
        for name, expected in oracle_outputs(model, row).items():
            if isinstance(expected, float) and result[name] is not None:
                assert math.isclose(
                    result[name], expected, rel_tol=tolerance, abs_tol=tolerance / 1000
                ), (name, row)
            else:
                assert result[name] == expected, (name, row)


def with_any_reasons(model, n_reasons=3):
    return with_reasons(model, n_reasons if ranking_of(model).reasons else 0)
