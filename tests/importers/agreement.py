"""Training data for other libraries, and the check that an import agrees with its source."""

import numpy as np
import pandas as pd

from rulebook.importers.dispatch import import_model
from rulebook.language.parser import read_rules
from rulebook.language.printer import print_model
from rulebook.scoring.predict import Predictor
from rulebook.tables.schema.convert import conform

COLOURS = ["teal", "amber", "rose", "baker's", "grey"]  # not sorted


def training_data(task, gaps=True, labels=False, rows=400):
    """Columns of several scales, and a target ("number", "count", 2 or 3 classes) on them all."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "small": random.normal(size=rows) * 1e-3,
            "big": random.integers(30_000_000, 30_000_400, rows).astype(float),
            "whole": random.integers(-3, 4, rows).astype(float),
        }
    )
    signal = frame.small * 1e3 + (frame.big - 30_000_200) / 150 + frame.whole.isin([-2, 0, 3]) * 2
    if labels:
        shares = [0.3, 0.3, 0.3, 0.06, 0.04]
        frame["colour"] = pd.Categorical(random.choice(COLOURS, rows, p=shares), COLOURS)
        frame["depot"] = pd.Categorical(random.choice([10, 2, 7], rows), [10, 2, 7])
        signal += frame.colour.isin(["teal", "grey"]) * 2 - (frame.depot == 7) * 2
    if gaps:
        for name in frame.columns.drop("big"):
            blank = random.random(rows) < 0.12
            frame[name] = frame[name].mask(blank)
            signal += blank * random.choice([-2, 2])
    if task in ("number", "count"):
        return frame, signal if task == "number" else np.ceil(np.exp(signal / 3))
    return frame, pd.qcut(signal, task, labels=False).to_numpy()


def hard_rows(model, frame, blanks=True, unseen=False, rows=3000):
    """Rows made of training values, blanks, and values on and beside every cut."""
    random = np.random.default_rng(1)
    pools = {name: [0.0, 1e-36, -1e-36, 1e-30] for name in frame}
    for listed in model.lists:
        tree = getattr(listed.rules, "tree", None)
        for node in (tree.branches.column >= 0).nonzero()[0] if tree else ():
            name, cut = (
                getattr(tree.columns[tree.branches.column[node]], "name", ""),
                tree.branches.cut[node],
            )
            if name in pools and abs(cut) < 1e30:
                near = np.float32(cut)
                pools[name] += [cut, near, *np.nextafter(cut, [-np.inf, np.inf])]
                pools[name] += list(np.nextafter(near, np.float32([-np.inf, np.inf])))
    declared = {column.name: column for column in model.inputs}
    probes = frame.sample(rows, replace=True, random_state=1).reset_index(drop=True)
    for name, column in probes.items():
        column = column.sample(frac=1, random_state=random).reset_index(drop=True)
        chosen = random.random(rows)
        if name in declared and declared[name].kind == "number":
            column = column.mask(chosen < 0.6, random.choice(np.array(pools[name], float), rows))
        elif unseen and name == "colour":
            column = column.cat.add_categories("new") if column.dtype == "category" else column
            column = column.mask(chosen < 0.1, "new")
        probes[name] = column.mask(chosen > 0.9) if blanks and column.dtype != bool else column
    return probes


def assert_agrees(source, frame, model=None, leaves=None, **kinds_of_row):
    """Check the import and its reloaded text. `leaves` gives the source's leaf in each tree."""
    model = model or import_model(source)
    reading = read_rules(print_model(model))
    assert reading.model and print_model(reading.model) == print_model(model), reading.diagnostics
    rows = hard_rows(model, frame, **kinds_of_row)
    table = conform(rows, model.used_inputs)
    expected = source.predict(rows)
    for predictor in (Predictor(model), Predictor(reading.model)):
        scores = predictor.score(table)
        if model.target.classes:
            shares = source.predict_proba(rows)
            np.testing.assert_allclose(scores.probabilities, shares, atol=1e-6)
            clear = np.diff(np.sort(shares)[:, -2:])[:, 0] > 1e-6
            decided = np.array(model.target.classes, object)[scores.decision]
            assert decided[clear].tolist() == expected[clear].tolist()
        else:
            np.testing.assert_allclose(scores.decision, expected, rtol=2e-6, atol=2e-6)
    if leaves is not None:
        theirs = leaves(rows).reshape(len(rows), -1)
        for our, their in zip(Predictor(model).member_rules(table).T, theirs.T, strict=True):
            assert len(set(zip(our, their, strict=True))) == len(set(our)) == len(set(their))
    return model


def predictions(model, **columns):
    scores = Predictor(model).score(conform(pd.DataFrame(columns), model.used_inputs))
    classes = model.target.classes
    return [classes[code] for code in scores.decision] if classes else scores.decision.tolist()
