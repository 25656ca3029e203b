"""A model as a Python module that needs only the standard library."""

from __future__ import annotations

import builtins
import keyword
from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

from rulebook.edit.reasons import refuse_contributions
from rulebook.exporters.branches import Brancher, Choice
from rulebook.exporters.formulas import FormulaWriter
from rulebook.exporters.identifiers import Namer, purpose_of, safe_comment
from rulebook.exporters.layout import comma_separated, hang, render
from rulebook.exporters.storage import Storage, stand_in_for_missing, storage_of
from rulebook.ir.guards import Calculation, Comparison, Variable, atoms_in
from rulebook.ir.model import DECIDING_RULE, POINTS_TOTAL, PROBABILITY_OF_EVENT, VALUE, Model
from rulebook.ir.outputs import (
    CODE,
    POINTS,
    PREDICTION,
    REASON,
    RULE,
    outputs_of,
    predictions_by_rule,
    ranked_outputs,
    typed_classes,
)
from rulebook.ir.reasons import DECIDED_RULE, DECIDED_VALUE, ranking_of
from rulebook.ir.rules import MAX_EXPONENT, Member
from rulebook.ir.schema import Kind, Value
from rulebook.language.identity import fingerprint
from rulebook.memory import bulk_allocation
from rulebook.tables.spelling import MISSING_MARKERS

_MOST_DEPTH = 40  # Python takes 100 levels of indentation
_RESERVED = (
    *keyword.kwlist, *dir(builtins), "row", "scores", "math", "date", "datetime", "nan", "rule",
    "score", "amount_added", "timedelta", "ranks",
)  # fmt: skip
_LATER = ("_action_rule", "_reasons")
# The type that needs no conversion, and the template's function for any other.
_READERS = {
    Storage.NUMBER: ("float", "_number"),
    Storage.WHOLE: ("int", "_whole"),
    Storage.TEXT: ("str", "_text"),
    Storage.BOOLEAN: ("bool", "_boolean"),
    Storage.DATE: ("date", "_date"),
    Storage.TIMESTAMP: ("datetime", "_timestamp"),
}
_DATE_PARTS = {"weekday": "isoweekday()"}
_PATTERNS = {
    "starts with": "{0}.startswith({1})",
    "ends with": "{0}.endswith({1})",
    "contains": "{1} in {0}",
}


@bulk_allocation()
def to_python(model: Model) -> str:
    """The source of a module with `predict(row)` and `decide(row)`."""
    refuse_contributions(model)
    names = Namer(_LATER, "_")
    writer, brancher = _PythonWriter(model, names), Brancher(model, _MOST_DEPTH)
    ensemble = model.ensemble
    results = [f"{i}  # {safe_comment(name)}" for i, name in enumerate(model.rule_names)]
    branches = brancher.deciding([*results, "None"] if ensemble else results)
    deciding = writer.function("override", branches)
    members = [
        _member(model, index, member, writer, brancher)
        for index, member in enumerate(ensemble.members if ensemble else ())
    ]
    classes, outcomes = typed_classes(model), model.outcomes
    writers, later = [writer], {}
    if model.strategy:
        writers.append(_PythonWriter(model.final, names))
        later["strategy"] = _strategy(model.final, writers[-1])
    if model.n_reasons:
        writers.append(_PythonWriter(ranking_of(model).model, names))
        later["ranking"] = _ranking(model, writers[-1])
    read = (v.declared for one in writers for v in one.variables if v.derivation is None)
    return render(
        "python/ensemble.py.jinja" if ensemble else "python/list.py.jinja",
        purpose=purpose_of(model),
        model=model,
        extras=_extras(model),
        columns=_columns(model),
        passed=_passed(model),
        strategy=later.get("strategy"),
        ranking=later.get("ranking"),
        codes=[_literal(outcome.code) for outcome in outcomes],
        fingerprint=fingerprint(model),
        answer_type=type(classes[0]).__name__ if classes else "float",
        inputs=[_literal(declared.name) for declared in model.used_inputs],
        classes=[_literal(label) for label in classes],
        outcomes=[
            [_literal(part) for part in (prediction, name, outcome.shares, outcome.reason)]
            for prediction, name, outcome in zip(
                predictions_by_rule(model), model.rule_names, outcomes, strict=True
            )
        ],
        readers={storage_of(declared).value for declared in read},
        reading=writer.reading(),
        tables={name: pairs for one in writers for name, pairs in one.tables.items()},
        counts_days=any(one.counts_days for one in writers),
        deciding=deciding,
        ensemble=ensemble,
        members=members,
        start=ensemble and ensemble.starting_scores(model.target.classes),
        max_exponent=MAX_EXPONENT,
        missing_markers=[_literal(marker) for marker in sorted(MISSING_MARKERS)],
    )


class _Function(NamedTuple):
    name: str
    parameters: dict[str, str]  # with their types
    body: str


def _member(
    model: Model, index: int, member: Member, writer: _PythonWriter, brancher: Brancher
) -> tuple[_Function, int | None]:
    """A function for what the member adds, and its score if it always adds to the same one."""
    assert model.ensemble
    additions = model.ensemble.member_additions(member, model.target.classes)
    first, *others = sorted({score for added in additions for score in added})
    results = [
        _literal(tuple(added.items()) if others else added.get(first, 0.0)) for added in additions
    ]
    branches = brancher.member(index, results)
    return writer.function(f"member {member.name}", branches), None if others else first


def _strategy(final: Model, writer: _PythonWriter) -> dict[str, Any]:
    results = [f"{i}  # {safe_comment(name)}" for i, name in enumerate(final.rule_names)]
    body = writer.function("decide", Brancher(final, _MOST_DEPTH).deciding(results)).body
    rules = zip(predictions_by_rule(final), final.rule_names, final.outcomes, strict=True)
    actions = [_literal((action, name, o.reason, o.code)) for action, name, o in rules]
    return {"body": body, "reading": writer.reading(), "actions": actions}


def _ranking(model: Model, writer: _PythonWriter) -> dict[str, Any]:
    ranking = ranking_of(model)
    brancher = Brancher(ranking.model, _MOST_DEPTH)
    functions = [
        writer.function("rank", brancher.member(index, [str(rank - 1) for rank in ranks]))
        for index, ranks in enumerate(ranking.ranks)
    ]
    reasons = [_literal(tuple(reason)) for reason in ranking.reasons]
    return {"functions": functions, "reading": writer.reading(), "reasons": reasons}


def _extras(model: Model) -> dict[str, str]:
    """The fields of a decision that only some files have, with their types."""
    extras = {"points": "int | None"} if model.scale else {}
    if any(stage.has_codes for stage in model.stages):
        extras["reason_code"] = "str | None"
    if model.final.target.is_action:
        extras["action"] = f"{type(typed_classes(model.final)[0]).__name__} | None"
        extras |= dict.fromkeys(
            ("action_rule", "action_reason", "action_reason_code"), "str | None"
        )
    return extras | ({"reasons": "tuple[tuple[str, str | None], ...]"} if model.n_reasons else {})


def _columns(model: Model) -> dict[str, str]:
    """For each output, the code that takes it from a decision."""
    fields = {
        PREDICTION: "prediction",
        RULE: "rule",
        POINTS: "points",
        REASON: "reason",
        CODE: "reason_code",
    }
    columns = {}
    for name, role, index in outputs_of(model):
        share = f"probabilities and decision.probabilities[CLASSES[{index}]]"
        columns[name] = f"decision.{fields.get(role, share)}"
    for name, role, _ in outputs_of(model.final) if model.strategy else ():
        columns[name] = "decision.action" + ("" if role == PREDICTION else f"_{fields[role]}")
    for name, role, place in ranked_outputs(model):
        columns[name] = f"reasons[{place}][{int(role == CODE)}]"
    return {_literal(name): code for name, code in columns.items()}


def _passed(model: Model) -> dict[str, dict[str, str]]:
    """For the strategy and for the ranking, the code of each answer that it reads."""
    codes = {VALUE: "prediction", DECIDING_RULE: "rule", POINTS_TOTAL: "points"}
    codes[PROBABILITY_OF_EVENT] = (
        f"probabilities and decision.probabilities[CLASSES[{model.event_class}]]"
    )
    predicted = {one.name: codes[one.name] for one in model.answers_as_inputs() if model.strategy}
    last = ("action", "action_rule") if model.strategy else ("prediction", "rule")
    decided = dict(zip((DECIDED_VALUE, DECIDED_RULE), last, strict=True))
    return {
        stage: {_literal(name): f"decision.{code}" for name, code in read.items()}
        for stage, read in (("strategy", predicted), ("ranking", predicted | decided))
    }


def _literal(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, date):
        return repr(value).removeprefix("datetime.")
    if isinstance(value, str):
        text = repr(str(value))
        return text if '"' in value or "'" in value else f'"{text[1:-1]}"'
    if isinstance(value, float):
        return repr(float(value)).replace("inf", "math.inf")
    return repr(value)


class _PythonWriter(FormulaWriter):
    """A missing number is NaN, which fails every comparison but `!=`. Other kinds use None."""

    AND, OR, ALWAYS, NEVER = "and", "or", "True", "False"

    def __init__(self, model: Model, global_names: Namer) -> None:
        super().__init__(model)
        self.variables = variables = model.used_variables
        self._namer, self._globals = Namer(_RESERVED), global_names
        self._names = {v: self._namer.fresh(v.name or "value") for v in variables}
        self._was_missing: dict[Variable, str] = {}
        self._assigned = {variable for variable in variables if variable.name}
        self.counts_days = False
        self._derivations = {v: self._derivation(v) for v in variables if v.derivation}
        self.tables: dict[str, str] = {}

    def function(self, name: str, branches: Choice | str) -> _Function:
        lines: list[str] = []
        tested: set[Variable] = set()
        self._write_branches(branches, "", lines, tested)
        parameters = {}
        for variable in sorted(tested, key=lambda one: one.index):
            parameters[self.seen(variable)] = _annotation(variable)
            if variable in self._was_missing:
                parameters[self._was_missing[variable]] = "bool"
        return _Function(self._globals.fresh(name), parameters, "\n".join(lines))

    def reading(self) -> str:
        """The statements that give each variable its value. Ask once all functions are written."""
        blocks = []
        for variable in self._names:
            if variable.derivation is None:
                blocks.append(self._read(variable))
            elif variable in self._assigned:
                blocks.append(f"{self._names[variable]} = {self._derivations[variable]}")
        return "\n".join(blocks)

    def seen(self, variable: Variable) -> str:
        self._assigned.add(variable)
        return self._names[variable]

    def comparison(self, variable: Variable, operator: str, value: Value) -> str:
        name = self.seen(variable)
        if operator == "=":
            return f"{name} {'is' if isinstance(value, bool) else '=='} {_literal(value)}"
        if operator != "!=" and variable.kind is Kind.NUMBER:
            return f"{name} {operator} {_literal(value)}"
        return self._if_present(variable, f"{name} {operator} {_literal(value)}")

    def membership(self, variable: Variable, values: Sequence[Value], negated: bool) -> str:
        items = comma_separated([_literal(value) for value in values], 4)
        if negated:
            return self._if_present(variable, f"{self.seen(variable)} not in {{{items}}}")
        return f"{self.seen(variable)} in {{{items}}}"

    def missing_test(self, variable: Variable, negated: bool) -> str:
        if variable.declared.missing_as is None:
            return self._is_missing(variable, self.seen(variable), negated)
        if variable not in self._was_missing:
            self._was_missing[variable] = self._namer.fresh(variable.name, "_missing")
        return "not " * negated + self._was_missing[variable]

    def double(self, number: float) -> str:
        return _literal(float(number))

    def divisor(self, text: str) -> str:
        return f"({text} or nan)"

    def function_call(self, source: Calculation) -> str:
        name, sides = source.operator, (source.left, source.right)
        left, right = map(self.whole_operand, sides)
        if name == "abs":
            return f"abs({left})"
        if name == "trunc":
            return f"math.modf({left})[1]"
        if name in ("min", "max"):
            return (
                f"(nan if math.isnan({left}) or math.isnan({right}) else {name}({left}, {right}))"
            )
        if name == "days":
            self.counts_days = True
            return f"_days({left}, {right})"
        return f"(nan if {left} is None else float({left}.{_DATE_PARTS.get(name, name)}))"

    @staticmethod
    def _is_missing(variable: Variable, name: str, negated: bool = False) -> str:
        if storage_of(variable.declared) is Storage.NUMBER:
            return "not " * negated + f"math.isnan({name})"
        return f"{name} is not None" if negated else f"{name} is None"

    def _if_present(self, variable: Variable, test: str) -> str:
        if variable.declared.missing_as is not None:
            return test
        return f"({self._is_missing(variable, self.seen(variable), negated=True)} and {test})"

    def _write_branches(
        self, node: Choice | str, indent: str, lines: list[str], tested: set[Variable]
    ) -> None:
        if isinstance(node, Choice):
            for guard, then in node.cases:
                lines.append(f"{indent}if {hang(self.condition(guard), len(indent))}:")
                tested.update(part.variable for part in atoms_in(guard))
                self._write_branches(then, indent + "    ", lines, tested)
            node = node.otherwise
        lines.append(f"{indent}return {node}")

    def _derivation(self, variable: Variable) -> str:
        source = variable.derivation
        assert source is not None
        if isinstance(source, Calculation):
            return self.arithmetic(variable)
        if isinstance(source, Comparison):
            if isinstance(source.right, str):
                text = self.seen(source.left)
                test = _PATTERNS[source.operator].format(text, _literal(source.right))
                return f"None if {text} is None else {test}"
            sides = source.left, source.right
            unknown = " or ".join(self._is_missing(side, self.seen(side)) for side in sides)
            sign = "==" if source.operator == "=" else source.operator
            return f"None if {unknown} else {self.seen(sides[0])} {sign} {self.seen(sides[1])}"
        holds, fails = self.condition(source.holds), self.condition(source.fails)
        return f"(\n    True if {holds}\n    else False if {fails}\n    else None\n)"

    def _read(self, variable: Variable) -> str:
        declared, name, key = variable.declared, self._names[variable], _literal(variable.name)
        storage = storage_of(declared)
        ready, convert = _READERS[storage]
        is_raw = f"type({name}) is not {ready}"
        if storage is Storage.TIMESTAMP:
            is_raw += f" or {name}.tzinfo"
        lines = [f"{name} = row[{key}]", f"if {is_raw}:"]
        codes = declared.own_missing_codes
        if storage is not Storage.TEXT and (
            words := tuple(c for c in declared.missing_codes if isinstance(c, str))
        ):
            lines += (f"    if str({name}).strip() in {_literal(words)}:", f"        {name} = None")
        lines.append(f"    {name} = {convert}({name}, {key})")
        if codes:
            blank = "nan" if storage is Storage.NUMBER else "None"
            lines += (f"if {name} in {_literal(codes)}:", f"    {name} = {blank}")
        missing, stand_in = self._is_missing(variable, name), stand_in_for_missing(declared)
        if variable in self._was_missing:
            lines.append(f"{self._was_missing[variable]} = {missing}")
        if stand_in is not None:
            lines += (f"if {missing}:", f"    {name} = {_literal(stand_in)}")
        if declared.other_as is not None or declared.spellings:
            table = self._globals.fresh(variable.name, "_labels").upper()
            pairs = [*zip(declared.labels, declared.labels, strict=True), *declared.spellings]
            self.tables[table] = comma_separated(
                [f"{_literal(a)}: {_literal(b)}" for a, b in pairs], 4
            )
            other = name if declared.other_as is None else _literal(declared.other_as)
            present = self._is_missing(variable, name, negated=True)
            lead = "else:" if stand_in is not None else f"if {present}:"
            lines += (lead, f"    {name} = {table}.get({name}, {other})")
        return "\n".join(lines)


def _annotation(variable: Variable) -> str:
    ready, _ = _READERS[storage_of(variable.declared)]
    is_present = ready == "float" or variable.declared.missing_as is not None
    return ready if is_present else f"{ready} | None"
