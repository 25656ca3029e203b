"""Rule files that strain an export: awkward text, every kind of input, and sheer size."""

import random

from rulebook.language.literals import print_name, print_value
from rulebook.logic.check.run import load_rules

CREDIT = """rulebook 1
predict Status: one of ("bad", "good")
input Amount: number, missing as 1000
input Income: number
input `Job Years`: number, missing as 5
input Home: one of ("owner", "parents", "rent"), "Owner" as "owner", other as "owner"
input Records: one of ("no", "yes"), missing as "no"
let burden = Amount / Income
override prior_record: if Records = "yes" and burden > 12 then "bad" because "Adverse record"
rule r1: if `Job Years` <= 2 and (Income <= 100.1 or Income is missing)
  then "bad" ("bad": 0.7125, "good": 0.2875)
rule r2: if Home in ("parents", "rent") and Amount > 1400 then "bad" ("bad": 0.5812, "good": 0.4188)
else "good" ("bad": 0.1604, "good": 0.8396)
"""

NAMES = [
    "plan=gold", "and", "3rd visit", "order", 'pipe 2"', "年龄", "fee %", "fee $", "a`b", "a.b",
    "back\\slash", "two\nlines", "{{ x }}", "t", "user", "rb_rule", "row", "class", "]",
]  # fmt: skip
LABELS = [
    "baker's", "nuts, salted", "R&D <new>", "end\\", "a|b", "a", "A", "a ", "á", "ß", "s", "", "😀",
    "😁", "${env:HOME}", "{{ x }}", "{# x", "50%", " :x", "?", "$1", "a\r\nb", "\u00a0", "\u3000",
    "'; DROP TABLE t; --", "/* x", '"""', "01", "1", "NULL",
]  # fmt: skip
NUMBERS = [
    2e-9, 6e-9, 1.0000000000000002, 1.2e308, 605.975797, 0.1, 16777217, 2**53, -1e-300, 5e-324,
    0.30000000000000004, -123456789.12345679,
]  # fmt: skip


def book(*lines, target="y: number"):
    return load_rules("\n".join(["rulebook 1", f"predict {target}", *lines]))


def credit():
    return load_rules(CREDIT)


def awkward_names(names=NAMES):
    inputs = [f"input {print_name(name)}: number" for name in names]
    rules = [f"if {print_name(name)} < {-i} then {i}" for i, name in enumerate(names)]
    return book(*inputs, *rules, "else -1")


def awkward_labels():
    """Each label is a value of the input, a class and a reason."""
    labels = list(map(print_value, LABELS))
    rules = [f"if x = {label} then {label} because {label}" for label in labels]
    listed = ", ".join(labels)
    return book(f"input x: one of ({listed})", *rules, 'else "a"', target=f"y: one of ({listed})")


def awkward_numbers():
    """Each number is a threshold and a prediction."""
    numbers = list(map(print_value, sorted(NUMBERS)))
    return book("input x: number", *(f"if x <= {n} then {n}" for n in numbers), "else 0")


def every_kind():
    return book(
        "input day: date, missing as 1960-01-01",
        "input at: timestamp, missing as 2024-01-01",
        "input vip: boolean",
        'input size: ordered ("low", "mid", "high")',
        "input account: one of (9100000000000001, 9100000000000000, 7)",
        "input due: date",
        "if day < 1965-06-01 and vip then true",
        "if at > 2024-03-01T09:30:00.000001 then false",
        'if size >= "mid" and account = 9100000000000001 then true',
        "if due > day then true",
        "else false",
        target="y: one of (false, true)",
    )


def numbers(count):
    return [f"input x{i}: number" for i in range(count)]


def long_list(n_rules):
    pick = random.Random(0).randrange
    rules = (f"if x0 = {i} and x{1 + pick(3)} > {pick(50)} then {i}" for i in range(n_rules))
    return book(*numbers(4), *rules, "else -1")


def deep_tree(depth):
    """Each level splits off one leaf, by turns on the low and the high side."""
    path, rules = {}, []
    for level in range(depth):
        name, cut = f"x{level % 6}", (level + 1) * (-1) ** (level % 2)
        leaf, rest = ("<=", ">") if cut > 0 else (">", "<=")
        rules.append(f"if {' and '.join([*path.values(), f'{name} {leaf} {cut}'])} then {level}")
        path[name] = f"{name} {rest} {cut}"
    return book(*numbers(6), *rules, f"if {' and '.join(path.values())} then {depth}", "else -1")


def leaf_rules(columns, pick, answer):
    """The rules of a full tree with one level per column."""
    paths = [[]]
    for column in columns:
        cuts = [pick(-99, 99) / 10 for _ in paths]
        paths = [
            [*path, f"x{column} {sign} {cut}"]
            for path, cut in zip(paths, cuts, strict=True)
            for sign in ("<=", ">")
        ]
    return [f"if {' and '.join(path)} then {answer()}" for path in paths]


def full_tree(depth):
    source = random.Random(0)
    return book(*numbers(depth), *leaf_rules(range(depth), source.randint, source.random), "else 0")


def forest(n_members, depth):
    source, lines = random.Random(0), ["combine vote"]
    for i in range(n_members):
        columns = source.sample(range(8), depth)
        rules = leaf_rules(columns, source.randint, lambda: source.randint(1, 3))
        lines += (f"member t{i}:", *rules, "else 1")
    return book(*numbers(8), *lines, target="y: one of (1, 2, 3)")


def boosted(n_members, depth):
    source, lines = random.Random(0), ['combine sum start ("b": 0.3) link logistic']
    for i in range(n_members):
        rules = leaf_rules(source.sample(range(8), depth), source.randint, source.gauss)
        lines += (f'member t{i} weight 0.1 for "b":', *rules, "else 0")
    return book(*numbers(8), *lines, target='y: one of ("a", "b")')
