"""Columns that a learner works out from others, and that its rule file states as lets."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

import numpy as np

from rulebook.errors import RulebookError
from rulebook.ir.conditions import Compare, Constant, Expression, Name, Not, names_in
from rulebook.ir.guards import Variable, with_sources
from rulebook.ir.model import Let, Model
from rulebook.ir.rewrite import free_name, rewritten, with_conditions
from rulebook.ir.schema import Input, Kind
from rulebook.ir.semantics import SymbolTable
from rulebook.language.printer import print_expression
from rulebook.language.scope import Scope
from rulebook.language.statements import StatementReader
from rulebook.options import option_name
from rulebook.scoring.derived import encode_columns, guard_mask
from rulebook.solver.definitions import variables_in
from rulebook.tables.spelling import shown
from rulebook.tables.table import Column, Table

_NAMED = re.compile(r"\s*(\w+|`[^`]+`)\s*:(.*)", re.DOTALL)
_WORDS = {
    "/": " per ",
    "*": " times ",
    "+": " plus ",
    "-": " minus ",
    "!=": " is not ",
    "=": " is ",
    ">": " above ",
    "<": " below ",
}


def read_derivations(texts: Iterable[str], columns: Sequence[str]) -> tuple[Let, ...]:
    """From `EXPR` or `NAME: EXPR`. So may `NAME = EXPR` be, if no column has that name."""
    lets: list[Let] = []
    for text in texts:
        name, formula = None, text
        head, sign, rest = text.partition("=")
        if named := _NAMED.fullmatch(text):
            name, formula = named[1].strip("`"), named[2]
        elif (
            sign
            and head.strip().isidentifier()
            and head.strip() not in (*columns, *(one.name for one in lets))
        ):
            name, formula = head.strip(), rest
        reader = StatementReader(f"let x = {formula}")
        statements = list(reader)
        if reader.errors or len(statements) != 1:
            why = (
                f"{reader.errors[0].message} {reader.errors[0].fix}"
                if reader.errors
                else "Give one expression."
            )
            raise RulebookError(f"{option_name('derive')} cannot read {shown(text)}. {why}")
        taken = {*columns, *(one.name for one in lets)}
        if name in taken:
            raise RulebookError(
                f"{option_name('derive')}: there is a {shown(name)} already. Choose another name."
            )
        expression = statements[0].tree.children[1]
        lets.append(Let(name or name_for(expression, taken), expression))
    return tuple(lets)


def name_for(expression: Expression, taken: Container[str]) -> str:
    spoken = re.sub(r"!=|[-/*+=<>]", lambda sign: _WORDS[sign[0]], print_expression(expression))
    return free_name("_".join(re.findall(r"\w+", spoken))[:60], taken)


def with_derived(table: Table, inputs: Sequence[Input], lets: Sequence[Let]) -> Table:
    """The table with a column for each let, as a file with these declarations works it out."""
    scope = Scope(inputs, {let.name for let in lets}, set(), None)
    symbols, columns = SymbolTable(inputs), dict(table.columns)
    for let in lets:
        for error in scope.define(let.name, let.expression):
            raise RulebookError(
                f"{option_name('derive')} `{print_expression(let.expression)}`: {error.message} "
                f"{error.fix}"
            )
        symbols.define(let.name, let.expression)
        if symbols.is_condition(let.name):
            guards = [symbols.guard(Name(let.name), truth) for truth in (True, False)]
            encoded = encode_columns(variables_in(guards), table)
            holds, fails = (guard_mask(guard, encoded, table.n_rows) for guard in guards)
            columns[let.name] = Column(
                Input(let.name, Kind.BOOLEAN), np.where(holds | fails, holds, np.nan)
            )
        elif isinstance(term := symbols.terms[let.name], Variable) and term.derivation:
            values = encode_columns(with_sources([term]), table)[term]
            columns[let.name] = Column(Input(let.name, term.kind), values)
        else:
            raise RulebookError(
                f"{option_name('derive')} `{print_expression(let.expression)}` works out nothing "
                "new."
            )
    return replace(table, columns=columns)


def plainly(condition: Expression, derived: Container[str]) -> Expression:
    """`mismatch` reads better than `mismatch = true`."""

    def plain(node: Expression) -> Expression | None:
        match node:
            case Compare(Name(name) as flag, "=", Constant(bool() as truth)) if name in derived:
                return flag if truth else Not(flag)
        return None

    result: Expression = rewritten(condition, plain)
    return result


def with_lets(model: Model, lets: Sequence[Let], sources: Sequence[Input]) -> Model:
    """The derived inputs that the rules use become lets, so that the file runs on the raw table."""
    derived = {let.name for let in lets}
    if derived.isdisjoint(one.name for one in model.inputs):
        return model
    model = with_conditions(model, lambda condition: plainly(condition, derived))
    needed, kept = set().union(*map(names_in, model.expressions())), []
    for let in reversed(lets):
        if let.name in needed:
            kept.append(let)
            needed |= names_in(let.expression)
    inputs = {one.name: one for one in model.inputs if one.name not in derived}
    inputs |= {one.name: one for one in sources if one.name in needed and one.name not in inputs}
    return replace(model, inputs=tuple(inputs.values()), lets=(*reversed(kept), *model.lets))
