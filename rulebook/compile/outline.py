"""A model as numbered nodes to draw: the tree that its rules came from, or a ladder of rules."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from rulebook.compile.plan import Cases, Plan, plan_rules
from rulebook.compile.ungrouping import standing_alone
from rulebook.display import counted, decimals, percent
from rulebook.errors import RulebookError, did_you_mean
from rulebook.ir.conditions import Expression
from rulebook.ir.flat import member_tree
from rulebook.ir.guards import Atom, Variable
from rulebook.ir.model import Model, names_of_rules
from rulebook.ir.rules import Ensemble, Member, Outcome, Rule, RuleList
from rulebook.ir.schema import Kind, Label
from rulebook.ir.semantics import SymbolTable
from rulebook.ir.valuesets import EVERYTHING, ValueSet
from rulebook.language.words import quoted
from rulebook.options import option_name
from rulebook.solver.boxes import Box, box_of, guard_of
from rulebook.solver.regions import blocks_of
from rulebook.solver.search import Search
from rulebook.solver.to_condition import condition_of


@dataclass(eq=False)
class Node:
    """A split on `variable`, a leaf with a `rule`, or else a ladder.

    The children of a split exclude each other. Those of a ladder are tried in turn, and the last
    has no condition.
    """

    parent: Node | None = None
    condition: Expression | None = None
    depth: int = 0  # splits or rungs above it; overrides do not count
    variable: Variable | None = None
    rule: int | None = None  # an index into `Outline.names`
    children: list[Node] = field(default_factory=list)
    number: int = 0

    def add(self, condition: Expression | None, steps: int = 1, rule: int | None = None) -> Node:
        self.children.append(child := Node(self, condition, self.depth + steps, rule=rule))
        return child

    def walk(self, max_depth: int | None = None) -> Iterator[Node]:
        """This node and those below it, depth first."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.shown(max_depth))

    def shown(self, max_depth: int | None) -> list[Node]:
        if max_depth is not None and max_depth < 0:
            raise RulebookError(f"{option_name('max_depth')} must be 0 or more.")
        return [child for child in self.children if max_depth is None or child.depth <= max_depth]

    def hidden_rules(self, max_depth: int | None) -> list[int]:
        """The rules under the children that lie too deep to be shown."""
        hidden = self.children[len(self.shown(max_depth)) :]
        return [node.rule for child in hidden for node in child.walk() if node.rule is not None]


class Support(NamedTuple):
    """Some rows of a table, the weight of those with a known outcome, and that of the events."""

    rows: int
    known: float = 0.0
    events: float = 0.0

    @staticmethod
    def of_all(parts: Sequence[Support]) -> Support:
        return Support(*map(sum, zip(*parts, strict=True))) if parts else Support(0)

    def lines(self, whole: Support, event: Label | None) -> list[str]:
        """The rows, then the event's rate, its lift and its share of all events."""
        rows = counted(self.rows, "row")
        if not (self.known and whole.events):
            return [rows]
        rate, share = self.events / self.known, self.events / whole.events
        lift = decimals(rate * whole.known / whole.events, 2)
        return [
            f"{rows}, {percent(rate)} {quoted(event)}",
            f"lift {lift}, {percent(share)} of events",
        ]


class Counts(NamedTuple):
    """The fields of `Support` for each rule."""

    rows: Sequence[int]
    known: Sequence[float] = ()
    events: Sequence[float] = ()

    def of(self, rule: int) -> Support:
        return Support(*(part[rule] for part in self if part))  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Outline:
    root: Node
    names: Sequence[str]
    outcomes: Sequence[Outcome]

    @cached_property
    def nodes(self) -> list[Node]:
        return list(self.root.walk())

    def support(self, counts: Counts) -> dict[Node, Support]:
        """What reaches each node."""
        found: dict[Node, Support] = {}
        for node in reversed(self.nodes):
            parts = (
                [found[child] for child in node.children]
                if node.rule is None
                else [counts.of(node.rule)]
            )
            found[node] = Support.of_all(parts)
        return found

    def path_to(self, wanted: str | int) -> list[Node]:
        """From the root to a node, given by its number or by the name of its rule."""
        known = {self.names[node.rule]: node for node in self.nodes if node.rule is not None}
        known |= {str(node.number): node for node in self.nodes}
        if str(wanted) not in known:
            raise RulebookError(
                f"There is no node `{wanted}`. Give a rule's name, or a node's number "
                f"from 1 to {len(self.nodes)} as the text tree shows it."
            )
        path = [known[str(wanted)]]
        while (parent := path[-1].parent) is not None:
            path.append(parent)
        return path[::-1]


def outline(model: Model, member: Member | None = None) -> Outline:
    """The overrides and the one list of a model, or one member of an ensemble."""
    listed = member.body if member else model.body
    assert isinstance(listed, RuleList)
    overrides = () if member else model.overrides
    root = Node()
    for number, override in enumerate(overrides):
        root.add(override.condition, 0, number)
    alone = standing_alone(listed, model.symbols, is_member=bool(member))
    plan = _tree_plan(alone, model.symbols) if member or alone.partition else None
    if plan is None:
        _add_ladder(root, listed.rules, len(overrides))
    else:
        _add_tree(root.add(None, 0) if overrides else root, plan, len(overrides))
    for number, node in enumerate(root.walk(), 1):
        node.number = number
    if member is None:
        return Outline(root, model.rule_names, model.outcomes)
    return Outline(root, names_of_rules((), listed), listed.outcomes)


def member_named(model: Model, name: str | None) -> Member | None:
    """A member of an ensemble, by default its first; None for a single list."""
    if not isinstance(model.body, Ensemble):
        if name is not None:
            raise RulebookError(
                f"This rule file is one list and has no members. Drop {option_name('member')}."
            )
        return None
    members = {member.name: member for member in model.body.members}
    first = next(iter(members))
    if name is not None and name not in members:
        raise RulebookError(
            f"There is no member `{name}`. Try `{did_you_mean(name, members) or first}`."
        )
    return members[name or first]


def _tree_plan(listed: RuleList, symbols: SymbolTable) -> Plan | None:
    """A plan in which each case tests one variable and no rule is reached in two ways, if any."""
    rules = listed.rules
    if listed.partition is None and not member_tree(listed):
        last_leaf = condition_of(guard_of(_left_over(rules, symbols)))
        rules = [*rules, Rule(None, last_leaf, listed.otherwise.outcome)]
    parts = [plan_rules(rules, symbols)]
    for part in parts:
        if isinstance(part, Cases):
            if not all(isinstance(guard, Atom) for guard, _ in part.cases):
                return None
            parts += [*(then for _, then in part.cases), part.otherwise]
    unmatched = -1 if member_tree(listed) else len(rules)
    is_each_reached_once = len(set(parts)) == len(parts)
    return parts[0] if is_each_reached_once and unmatched not in parts else None


def _left_over(rules: Sequence[Rule], symbols: SymbolTable) -> Box:
    """A box around the rows that no rule matches. A member's last leaf is its else, and this."""
    search, left = Search(), Box()
    for block in blocks_of(enumerate(symbols.guard(rule.condition) for rule in rules), search):
        box = box_of(block.guard) or {}
        cut = [v for v in box if not (left.get(v) or search.possible(v)).within(box[v])]
        if len(cut) == 1:
            left[cut[0]] = (left.get(cut[0]) or search.possible(cut[0])) - box[cut[0]]
    return left


def _add_ladder(node: Node, rules: Sequence[Rule], first_rule: int) -> None:
    if not rules and not node.children:
        node.rule = first_rule
        return
    for rung, rule in enumerate(rules):
        node.add(rule.condition, rung + 1, first_rule + rung)
    node.add(None, len(rules), first_rule + len(rules))


def _add_tree(root: Node, plan: Plan, first_rule: int) -> None:
    pending: list[tuple[Node, Plan, dict[Variable, ValueSet]]] = [(root, plan, {})]
    search = Search()
    while pending:
        node, plan, region = pending.pop()
        if isinstance(plan, int):
            node.rule = first_rule + plan
            continue
        node.variable = variable = _first_test(plan).variable
        reaching = region.get(variable) or search.possible(variable)
        for values, then in _branches(plan, reaching):
            child = node.add(condition_of(Atom(variable, _as_shown(variable, values, reaching))))
            pending.append((child, then, region | {variable: values & reaching}))


def _first_test(plan: Cases) -> Atom:
    test = plan.cases[0][0]
    assert isinstance(test, Atom)
    return test


def _branches(plan: Cases, reaching: ValueSet) -> list[tuple[ValueSet, Plan]]:
    """The two sides of the first test; further tests of the same labels join it as one split."""
    variable = _first_test(plan).variable
    branches: list[tuple[ValueSet, Plan]] = []
    pending: list[tuple[ValueSet, Plan]] = [(EVERYTHING, plan)]
    while pending:
        values, then = pending.pop()
        if isinstance(then, Cases) and (
            then is plan
            or (variable.kind is Kind.LABELS and _first_test(then).variable is variable)
        ):
            inside = _first_test(then).values
            rest = Cases(then.cases[1:], then.otherwise) if then.cases[1:] else then.otherwise
            pending += [(values - inside, rest), (values & inside, then.cases[0][1])]
        elif not (values & reaching).is_empty:
            branches.append((values, then))
    return branches


def _as_shown(variable: Variable, values: ValueSet, reaching: ValueSet) -> ValueSet:
    """A branch's values, with no mention of labels or blanks that cannot get this far."""
    declared = variable.declared
    if declared.kind is Kind.LABELS:
        values &= reaching
    if reaching.missing:
        return values
    return values.as_compared(declared)
