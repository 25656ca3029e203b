"""The values that a query works out for each row, in stages. Each column is read once."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rulebook.errors import RulebookError
from rulebook.exporters.branches import Choice
from rulebook.exporters.formulas import FormulaWriter
from rulebook.exporters.identifiers import Namer, safe_comment
from rulebook.exporters.layout import comma_separated, hang, one_line
from rulebook.exporters.sql.dialect import Dialect
from rulebook.exporters.sql.literals import comparand, literal
from rulebook.exporters.sql.names import quoted
from rulebook.exporters.storage import Storage, flags_of, stand_in_for_missing, storage_of
from rulebook.ir.functions import DAY, FUNCTIONS
from rulebook.ir.guards import Calculation, Comparison, NamedCondition, Variable, with_sources
from rulebook.ir.model import PREDICTED, Model
from rulebook.ir.schema import Input, Value

PREFIX = "rb_"  # of every name that a query makes up
OPPOSITE_SIGNS = {"<": ">=", "<=": ">", "=": "<>"}
_LONGEST_EXPRESSION = 16 << 20
_TRUTH_WORDS = {"yes", "no", "y", "n", "true", "false", "t", "f"}


class Step(NamedTuple):
    name: str
    text: str
    storage: Storage


class SqlWriter(FormulaWriter):
    """Collects steps. A step may use those of lower levels.

    `columns` has the SQL for each input's column. With `inline` there are no steps: each value is
    spelled out where it is used.
    """

    AND, OR, ALWAYS, NEVER = "AND", "OR", "1 = 1", "1 = 0"
    names_rules = False  # in a comment beside each value

    def __init__(
        self,
        model: Model,
        dialect: Dialect,
        columns: Mapping[str, str],
        taken: Iterable[str] = (),
        inline: bool = False,
    ) -> None:
        super().__init__(model)
        self.dialect, self.inline = dialect, inline
        self._namer = Namer(taken, PREFIX)
        self._steps: dict[int, list[Step]] = {}
        self._levels: dict[Variable, int] = {}
        self._raw: dict[Variable, str] = {}
        self._seen: dict[Variable, str] = {}
        self._unnamed: dict[Variable, str] = {}  # calculations that get a step only if compared
        for variable in model.used_variables:
            if variable.derivation is None:
                self._read(variable, columns[variable.name])
            else:
                self._derive(variable)
        self.first_free_level = max(self._levels.values(), default=0) + 1

    def stages(self) -> list[list[Step]]:
        if len(self._steps) > self.dialect.most_stages:
            raise RulebookError(
                f"These rules need {len(self._steps)} stages in one query, and {self.dialect.title}"
                f" takes {self.dialect.most_stages}. Use fewer members, or shorter chains of `let`."
            )
        widths = [len(steps) for steps in self._steps.values()]
        accumulates = self.dialect.layout in ("chained", "correlated")
        if (width := sum(widths) if accumulates else max(widths)) > self.dialect.most_values:
            raise RulebookError(
                f"These rules work out {width:,} values per row, and {self.dialect.title} takes"
                f" {self.dialect.most_values:,}. Use fewer inputs, members or named conditions."
            )
        return [self._steps[level] for level in sorted(self._steps)]

    def define(self, name: str, text: str, storage: Storage, level: int, suffix: str = "") -> str:
        """Adds a step, and returns the SQL that refers to it."""
        if self.inline:
            if len(text) > _LONGEST_EXPRESSION:
                raise RulebookError(
                    "These rules are too large for one expression. Export a SELECT."
                )
            return f"({text})"
        name, text = self._namer.fresh(name, suffix), one_line(text) if level == 0 else text
        name = name if name.isascii() else quoted(name, self.dialect)
        self._steps.setdefault(level, []).append(Step(name, text, storage))
        return name

    def case(self, branches: Choice | str) -> str:
        lines: list[str] = []
        self._write_case(branches, "", "", lines)
        return "\n".join(lines)

    def stand_in_flag(self) -> str:
        """True where `missing as` or `other as` applies to an input."""
        tests = []
        for variable, raw in self._raw.items():
            declared = variable.declared
            if declared.missing_as is not None:
                tests.append(f"WHEN {raw} IS NULL")
            if declared.other_as is not None:
                known = [*declared.labels, *dict(declared.spellings)]
                tests.append(f"WHEN {self._among(raw, declared, known, negated=True)}")
        no, yes = self.dialect.booleans
        return cases([f"{one_line(test)} THEN {yes}" for test in tests], no)

    def seen(self, variable: Variable) -> str:
        if variable not in self._seen:
            self._add_calculation(variable, self._unnamed[variable])
        return self._seen[variable]

    def comparison(self, variable: Variable, operator: str, value: Value) -> str:
        sign = "<>" if operator == "!=" else operator
        return f"{self.seen(variable)} {sign} {self._comparand(variable.declared, value)}"

    def membership(self, variable: Variable, values: Sequence[Value], negated: bool) -> str:
        return self._among(self.seen(variable), variable.declared, values, negated)

    def missing_test(self, variable: Variable, negated: bool) -> str:
        raw = self._raw.get(variable) or self.seen(variable)
        return f"{raw} IS NOT NULL" if negated else f"{raw} IS NULL"

    def double(self, number: float) -> str:
        return literal(float(number), self.dialect)

    def divisor(self, text: str) -> str:
        return f"NULLIF({text}, 0)"

    def function_call(self, source: Calculation) -> str:
        name, dialect, sides = source.operator, self.dialect, (source.left, source.right)
        left, right = map(self.whole_operand, sides)
        if name == "abs":
            return f"ABS({left})"
        if name == "trunc":
            return dialect.function(name, left)
        if name in ("min", "max"):  # engines differ on LEAST and GREATEST of NULL
            low, high = (left, right) if name == "min" else (right, left)
            return f"CASE WHEN {left} <= {right} THEN {low} WHEN {left} > {right} THEN {high} END"
        as_double = f"CAST({{0}} AS {dialect.types[Storage.NUMBER]})".format
        if name != "days":
            return as_double(dialect.function(name, left))
        later, earlier = (
            as_double(dialect.function("microseconds", text))
            if isinstance(side, Variable)
            else text
            for side, text in zip(sides, (left, right), strict=True)
        )
        return f"(({later} - {earlier}) / {self.double(DAY)})"

    def _write_case(self, node: Choice | str, indent: str, lead: str, lines: list[str]) -> None:
        if isinstance(node, str):
            lines.append(lead + node)
            return
        lines.append(f"{lead}CASE")
        inner = indent + "  "
        for guard, then in node.cases:
            condition = hang(self.condition(guard), len(inner))
            self._write_case(then, inner, f"{inner}WHEN {condition} THEN ", lines)
        lines += (f"{inner}ELSE {node.otherwise}", f"{indent}END")

    def _reader(self, variable: Variable, column: str) -> str:
        declared = variable.declared
        if _may_load_as_boolean(declared):
            advice = f"{safe_comment(declared.name)} is BOOLEAN: load its column as VARCHAR"
            column = self.dialect.unless_boolean.format(column, literal(advice, self.dialect))
        reader = self.dialect.reader(storage_of(declared)).format(column)
        if variable.name in self._model.view(flags_of):
            reader = self.dialect.flag.format(column, reader)
        for code in declared.own_missing_codes:
            reader = f"NULLIF({reader}, {self._comparand(declared, code)})"
        return reader

    def _read(self, variable: Variable, column: str) -> None:
        declared, storage = variable.declared, storage_of(variable.declared)
        reader = self._reader(variable, column)
        plain = declared.missing_as is None and declared.other_as is None and not declared.spellings
        raw = self.define(variable.name, reader, storage, 0, "" if plain else "_raw")
        self._raw[variable] = self._seen[variable] = raw
        self._levels[variable] = 0 if plain else 1
        if not plain:
            seen = self._through_stand_ins(declared, raw)
            self._seen[variable] = self.define(variable.name, seen, storage, 1)

    def _through_stand_ins(self, declared: Input, raw: str) -> str:
        def result(value: Value | None) -> str:
            if isinstance(value, str):
                return comparand(value, self.dialect)
            return literal(None if value is None else _typed(declared, value), self.dialect)

        missing = result(stand_in_for_missing(declared))
        if declared.other_as is None and not declared.spellings:
            return f"COALESCE({raw}, {missing})"
        whens = [f"WHEN {raw} IS NULL THEN {missing}"]
        for found, label in declared.spellings:
            whens.append(f"WHEN {raw} = {self._comparand(declared, found)} THEN {result(label)}")
        if declared.other_as is not None:
            unlisted = self._among(raw, declared, declared.labels, negated=True)
            whens.append(f"WHEN {unlisted} THEN {result(declared.other_as)}")
        return cases(whens, raw)

    def _derive(self, variable: Variable) -> None:
        source = variable.derivation
        assert source is not None
        is_arithmetic = isinstance(source, Calculation) and source.operator not in FUNCTIONS
        folded = self._unnamed if is_arithmetic else {}
        sources = with_sources([variable])[:-1]
        level = max((self._levels[one] + (one not in folded) for one in sources), default=0)
        self._levels[variable] = level
        if isinstance(source, Calculation):
            if variable.name:
                self._add_calculation(variable, self.arithmetic(variable))
            else:
                self._unnamed[variable] = self.arithmetic(variable)
            return
        if isinstance(source, Comparison) and isinstance(source.right, str):
            text, pattern = self.seen(source.left), comparand(source.right, self.dialect)
            holds, fails = (
                self.dialect.function(source.operator, text, pattern),
                f"{text} IS NOT NULL",
            )
        elif isinstance(source, Comparison) and isinstance(source.right, Variable):
            left, right = self.seen(source.left), self.seen(source.right)
            signs = source.operator, OPPOSITE_SIGNS[source.operator]
            holds, fails = (f"{left} {sign} {right}" for sign in signs)
        else:
            assert isinstance(source, NamedCondition)
            holds, fails = self.condition(source.holds), self.condition(source.fails)
        no, yes = self.dialect.booleans
        truth = cases([f"WHEN {holds} THEN {yes}", f"WHEN {fails} THEN {no}"], "NULL")
        self._seen[variable] = self.define(variable.name or "test", truth, Storage.BOOLEAN, level)

    def _add_calculation(self, variable: Variable, text: str) -> None:
        number, level = self.dialect.without_nan.format(text), self._levels[variable]
        self._seen[variable] = self.define(variable.name, number, Storage.NUMBER, level)

    def _comparand(self, declared: Input, value: Value) -> str:
        return comparand(_typed(declared, value), self.dialect)

    def _among(self, subject: str, declared: Input, values: Sequence[Value], negated: bool) -> str:
        items = comma_separated([self._comparand(declared, value) for value in values], 2)
        return f"{subject} {'NOT IN' if negated else 'IN'} ({items})"


def _may_load_as_boolean(declared: Input) -> bool:
    """A CSV reader may turn such labels into booleans, whose text then equals none of them."""
    words = {label.lower() for label in declared.codes if isinstance(label, str)}
    return declared.name not in PREDICTED and not words.isdisjoint(_TRUTH_WORDS)


def _typed(declared: Input, value: Value) -> Value:
    """Whole labels are compared as doubles, since their column may hold NaN."""
    if isinstance(value, int) and storage_of(declared) is Storage.NUMBER:
        return float(value)
    return value


def cases(whens: Sequence[str], otherwise: str, subject: str = "") -> str:
    if not whens:
        return otherwise
    lines = "".join(f"\n{line}" for line in (*whens, f"ELSE {otherwise}"))
    return f"CASE {subject}".rstrip() + hang(lines, 2) + "\nEND"
