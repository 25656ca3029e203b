"""The exported SQL against one WHEN per leaf, and the exported Python against scikit-learn."""

from __future__ import annotations

import pandas as pd
from sklearn.tree import DecisionTreeClassifier

import rulebook
from benchmarks.harness import TARGET, for_peers, make_table, seconds, show
from rulebook.databases.engines.connect import connect
from rulebook.databases.engines.engine import Engine
from rulebook.exporters.storage import Storage
from rulebook.ir.model import Model
from rulebook.language.printer import print_expression
from tests.databases.engines import postgres_server

ROWS = 100_000
TARGETS = {"duckdb": 2, "sqlite": 5, "postgres": 5}


def one_when_per_leaf(model: Model, table: str) -> str:
    """The prediction alone, from bare columns: no guards, no rule, no probabilities."""
    whens = (
        f"WHEN {print_expression(rule.condition)} THEN {rule.outcome.value}"
        for rule in model.lists[0].rules
    )
    text = "\n".join(whens).replace("is missing", "IS NULL").replace("not missing", "NOT NULL")
    return f"SELECT *, CASE {text} END AS prediction FROM {table}"


def compare(engine: Engine, model: Model, table: str, case: str, target: float | None) -> None:
    ours = rulebook.Rulebook(model).to_sql(dialect=engine.dialect.name, table=table)
    theirs = one_when_per_leaf(model, table)
    counting = "SELECT SUM(prediction) FROM (\n{}\n) AS s"
    assert engine.fetch(counting.format(ours)) == engine.fetch(counting.format(theirs))

    def count(query: str) -> float:
        return seconds(lambda: engine.fetch(counting.format(query)), warm=False)

    def store(query: str) -> float:
        statements = f"CREATE TEMPORARY TABLE scored AS {query}", "DROP TABLE scored"
        return seconds(lambda: list(map(engine.fetch, statements)), warm=False)

    show(f"{case}, predictions", count(ours), "one WHEN per leaf", count(theirs), target)
    show(f"{case}, storing all outputs", store(ours), "its one output", store(theirs))


def compare_engines(model: Model, data: pd.DataFrame, shape: str, postgres: str) -> None:
    schema = dict.fromkeys(data, Storage.NUMBER)
    records = data.astype(object).where(data.notna(), None).to_numpy().tolist()
    for name, url in {"duckdb": "duckdb://", "sqlite": "sqlite://", "postgres": postgres}.items():
        with connect(url) as engine, engine.scratch_table(schema, records) as table:
            compare(engine, model, table, f"{name}, {shape}", TARGETS[name])
            if name == "postgres":
                engine.fetch(f"ANALYZE {table}; SET jit = on")
                compare(engine, model, table, f"{name} with JIT, {shape}", TARGETS[name])


def compare_python(book: rulebook.Rulebook, data: pd.DataFrame) -> None:
    module: dict = {}
    exec(book.to_python(), module)
    inputs, target = for_peers(data.head(20_000))
    tree = DecisionTreeClassifier(max_depth=8).fit(inputs.to_numpy(), target)
    row, array = inputs.iloc[0].to_dict(), inputs.to_numpy()[:1]
    ours = seconds(lambda: [module["predict"](row) for _ in range(1000)]) / 1000
    show("exported Python, one row", ours, "scikit-learn", seconds(lambda: tree.predict(array)), 2)


def main() -> None:
    with postgres_server() as postgres:
        for shape in ("numbers", "gaps"):
            data = make_table(shape, ROWS)
            book = rulebook.fit(data, target=TARGET, max_leaf_nodes=256, prune="none")
            assert book.n_rules == 256
            compare_engines(book.model, data.drop(columns=TARGET), shape, postgres)
        compare_python(book, data)


if __name__ == "__main__":
    main()
