"""How small `simplify` makes trees, and how logic and parsing scale with the number of rules."""

from __future__ import annotations

import random
import tempfile
from functools import partial
from pathlib import Path

import rulebook
from benchmarks.harness import (
    ROOT,
    TARGET,
    make_table,
    process_seconds,
    rulebook_command,
    seconds,
)
from rulebook.language.parser import read_rules
from tests.datasets import DATASETS, SCORED, load

TREES = {
    "CART, 40 leaves": {"prune": "none", "max_leaf_nodes": 40},
    "C4.5": {"algorithm": "c45"},
}


def sizes() -> None:
    print(
        f"{'Conditions over the scored sets':<32}{'fitted':>8}{'simplify':>16}{'--decisions':>16}"
    )
    for title, options in TREES.items():
        books = [rulebook.fit(load(name), DATASETS[name]["target"], **options) for name in SCORED]
        fitted = sum(book.n_conditions for book in books)
        line = f"{title:<32}{fitted:>8}"
        for decisions in (False, True):
            left = sum(book.simplify(decisions).n_conditions for book in books)
            line += f"{left:>8} ({left / fitted:.1%})"
        print(line, flush=True)
    print(f"{'Target':<40}{'65%':>16}{'30%':>16}\n")


def tree_text(shape: str, leaves: int, **options: object) -> str:
    table = make_table(shape, 15 * leaves)
    return str(rulebook.fit(table, TARGET, prune="none", max_leaf_nodes=leaves, **options))


def list_text(rules: int, conditions: int, width: int | None, joiner: str = "and") -> str:
    """Overlapping rules on 20 inputs: one-sided cuts, or bands of a given width in 100."""
    pick = random.Random(0)

    def test(column: int) -> str:
        cut = pick.randrange(100)
        if width is None:
            return f"x{column} {pick.choice(['<=', '>'])} {cut}"
        return f"x{column} > {cut} and x{column} <= {cut + width}"

    lines = ["rulebook 1", 'predict y: one of ("a", "b", "c")']
    lines += (f"input x{column}: number" for column in range(20))
    for number in range(rules):
        first, second, *rest = map(test, pick.sample(range(20), conditions))
        condition = " and ".join([f"({first} {joiner} {second})", *rest])
        lines.append(f'rule r{number}: if {condition} then "{pick.choice("abc")}"')
    return "\n".join([*lines, 'else "a"\n'])


def thousand_rules() -> None:
    texts = {
        "tree": tree_text("numbers", 1000),
        "tree with blanks": tree_text("gaps", 1000),
        "tree with up to 1,000 labels": tree_text("labels", 1000),
        "tree with surrogates": tree_text("gaps", 1000, missing="surrogate"),
        "list of 3 cuts a rule": list_text(1000, 3, None),
        "list of 6 cuts a rule": list_text(1000, 6, None),
        "list of 3 bands a rule": list_text(1000, 3, 10),
        "list of bands with `or`": list_text(1000, 4, 10, "or"),
    }
    header = ("load", "check", "simplify", "--decisions", "diff")
    print(f"{'Seconds for 1,000 rules':<32}" + "".join(f"{title:>12}" for title in header))
    for title, text in texts.items():
        book, short = rulebook.parse(text), rulebook.parse(text).simplify()
        jobs = (
            partial(rulebook.parse, text),
            book.check,
            book.simplify,
            partial(book.simplify, True),
            partial(rulebook.diff, book, short),
        )
        times = "".join(f"{seconds(job, 0, warm=False):>12.2f}" for job in jobs)
        print(f"{title:<32}{times}  {rulebook.diff(book, short).verdict}", flush=True)
    print()


def growth() -> None:
    print(f"{'Microseconds per condition':<32}{'parse':>12}{'load':>12}")
    for leaves in (100, 1000, 10_000):
        text = tree_text("gaps", leaves)
        count = rulebook.parse(text).n_conditions
        times = (seconds(partial(read, text), warm=False) for read in (read_rules, rulebook.parse))
        cells = "".join(f"{1e6 * elapsed / count:>12.1f}" for elapsed in times)
        print(f"{f'partition of {leaves:,} rules':<32}{cells}", flush=True)
    print()


def small_commands() -> None:
    policy = ROOT / "examples" / "policy.rules"
    with tempfile.TemporaryDirectory() as folder:
        edited = Path(folder) / "edited.rules"
        edited.write_text(policy.read_text("utf-8").replace("> 15", "> 14"), "utf-8")
        for name, *rest in (["check"], ["fmt", "--check"], ["simplify"], ["diff", edited]):
            elapsed = process_seconds(rulebook_command(name, policy, *rest), 1.0)
            print(f"{f'rulebook {name}, whole process':<32}{elapsed:>10.2f} s", flush=True)


def main() -> None:
    sizes()
    thousand_rules()
    growth()
    small_commands()


if __name__ == "__main__":
    main()
