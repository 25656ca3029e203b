import pickle

import pytest

from rulebook.language.diagnostics import RuleFileError, render
from rulebook.language.identity import edited_since_fit, fingerprint, with_fit_record
from rulebook.language.parser import MAX_NESTING, read_rules
from rulebook.language.printer import print_model

HEAD = """\
rulebook 1
predict Status: one of ("bad", "good")
input Amount: number
input Home: one of ("owner", "rent")
input opened: date
"""


def book(*lines):
    return HEAD + "\n".join(lines) + '\nelse "good"\n'


# The line, the text under the caret, and words that the message or the fix must hold.
MISTAKES = [
    ('if Amount == 5 then "bad"', "==", "Write `=`"),
    ('if Amount =< 5 then "bad"', "=<", "Write `<=`"),
    ('if Amount <> 5 then "bad"', "<>", "Write `!=`"),
    ('if Amount > 5 && Amount < 9 then "bad"', "&&", "Write `and`"),
    ('if Home = “rent” then "bad"', "“rent”", 'Write "rent"'),
    ("if Home = 'rent' then \"bad\"", "'rent'", 'Write "rent"'),
    ('if Amount ＞＝ 5 then "bad"', "＞＝", "Write `>=`"),
    ('rule a： if Amount > 5 then "bad"', "：", "Write `:`"),
    ('if Amount > 5 "bad"', '"bad"', "`then` is missing"),
    ('if Amount > 1,000 then "bad"', "1,000", "Write 1000"),
    ('if Amount in (1,000) then "bad"', "1,000", "ambiguous"),
    ('if Amount > 2,5 then "bad"', ",", "with a point"),
    ('if Amount > 30% then "bad"', "%", "percent"),
    ('if Amount > 1e999 then "bad"', "1e999", "too large"),
    ('if 1 < Amount < 5 then "bad"', "<", "Join comparisons"),
    ('if Amount is null then "bad"', "null", "Write `missing`"),
    ('if Amount = missing then "bad"', "missing", "`is missing`"),
    ('if amount > 5 then "bad"', "amount", "Did you mean Amount?"),
    ('if Home = "Rent" then "bad"', '"Rent"', 'Did you mean "rent"?'),
    ('if Home = rent then "bad"', "rent", "double quotes"),
    ('if Home < "rent" then "bad"', '"rent"', "no order"),
    ('if Amount > "5" then "bad"', '"5"', "holds numbers"),
    ('if Amount then "bad"', "Amount", "not a condition"),
    ('if Home + 1 > 2 then "bad"', "Home", "needs numbers"),
    ('if Amount / 0 > 2 then "bad"', "0", "divides by 0"),
    ('if opened < 01/02/2024 then "bad"', "01/02/2024", "2024-01-31"),
    ('if opened < 2024-02-30 then "bad"', "2024-02-30", "not a valid date"),
    ('if opened < Amount then "bad"', "opened", "different kinds"),
    ('if Amount > 5 then "bda"', '"bda"', 'Did you mean "bad"?'),
    ("if Amount > 5 then bad", "bad", "double quotes"),
    ('if Amount > 5 then "bad" ("bad": 0.5, "good": 0.6)', "0.5", "sum to 1.1"),
    ('if Amount > 5 then "bad" because "C:\\dir"', '"C:\\dir"', "backslash"),
    ('if Amount > 5 then "bad', '"', "never closed"),
    ('if "Home" = "rent" then "bad"', '"Home"', "backticks"),
    ('if Status = "bad" then "bad"', "Status", "what the rules predict"),
    ('if ref in ("a", "b") then "bad"', "ref", 'input ref: one of ("a", "b")'),
    ('if at <= 2024-06-01 then "bad"\ninput at: timestamp', "2024-06-01", "whole day"),
    ('rul a: if Amount > 5 then "bad"', "rul", "Did you mean `rule`?"),
    ("input Amount: number", "input", "already stands on line 3"),
    ("input Age: number, other as 5", "5", "Only labels"),
    ("let a = b\nlet b = 2", "b", "the lets above it"),
    ('test Amount = 5 gives "good" by r9', "test", "No rule is named r9"),
    ('else "bad"', "else", "not last"),
    ("member t:", "member", "combine"),
]


@pytest.mark.parametrize(("line", "marked", "words"), MISTAKES)
def test_a_mistake_gets_one_error_with_a_caret_and_a_fix(line, marked, words):
    (found,) = read_rules(book(line)).diagnostics
    number, column, width = found.span
    assert (number, line[column - 1 : column - 1 + width]) == (6, marked)
    assert words in f"{found.message} {found.fix}"


def test_all_mistakes_are_found_in_one_run():
    lines = [line for line, _, _ in MISTAKES[:34]]
    found = read_rules(book(*lines)).diagnostics
    assert {d.span.line for d in found} == set(range(6, 6 + len(lines)))


def test_an_unfinished_rule_does_not_swallow_the_next():
    found = read_rules(book("rule a: if Amount >", 'rule b: if Amont > 5 then "bad"')).diagnostics
    assert [(d.span.line, d.code) for d in found] == [(6, "syntax"), (7, "unknown-name")]


def test_a_broken_declaration_is_not_reported_again_at_each_use():
    assert len(read_rules(book("input Age: numbr", 'if Age > 5 then "bad"')).diagnostics) == 1


def test_a_syntax_error_shows_line_column_and_what_was_expected():
    text = book('if Amount > then "bad"')
    error = RuleFileError(read_rules(text).diagnostics, text, "a.rules")
    assert str(pickle.loads(pickle.dumps(error))).splitlines()[:3] == [
        "a.rules, line 6, column 13: error: Expected `(`, a name, a number or quoted text, "
        "but found `then`.",
        '  6 | if Amount > then "bad"',
        "    |             ^^^^",
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "starts every rule file"),
        ("a,b\n1,2\n", "starts every rule file"),
        ("rulebook 2\nsomething new", "reads format 1, not 2"),
        (HEAD, "no `else`"),
        (book(f'if {"not " * 5000} Amount > 1 then "bad"'), f"limit of {MAX_NESTING}"),
        (book(f"let a = {'Amount + ' * 5000} 1"), f"limit of {MAX_NESTING}"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_a_model_gets_one_message(text, words):
    assert words in render(read_rules(text).diagnostics)
    assert len(read_rules(text).diagnostics) == 1


def test_the_deepest_nesting_allowed_works_throughout():
    condition = "Amount > 0"
    for level in range(MAX_NESTING - 5):
        condition = f"opened is missing {('and', 'or')[level % 2]} ({condition})"
    model = read_rules(book(f'if {condition} then "bad"')).model
    assert read_rules(print_model(model)).model == model
    assert len(model.used_inputs) == 2


def test_layout_case_and_line_ends_do_not_matter():
    plain = book('rule a: if Amount > 5 and Home in ("rent") then "bad"')
    loose = book('RULE a:\n If Amount>5\n\tAND\u00a0Home IN("rent")\nThen "bad"')
    assert read_rules("\ufeff" + loose.replace("\n", "\r\n")).model == read_rules(plain).model


def test_an_accent_means_the_same_however_it_is_typed():
    declaration = 'input city: one of ("Z\u00fcrich"), "Zu\\u0308rich" as "Z\u00fcrich"'
    model = read_rules(book(declaration, 'if city = "Zu\u0308rich" then "bad"')).model
    assert model.body.rules[0].condition.right.value == "Z\u00fcrich"
    assert model.inputs[-1].spellings == (("Zu\u0308rich", "Z\u00fcrich"),)
    assert declaration in print_model(model)


def test_every_comment_survives_printing():
    text = "# top\n" + book("# above", "if Amount > 5  # inside", 'then "bad"  # beside') + "# end"
    printed = print_model(read_rules(text).model)
    assert printed.startswith("# top\nrulebook 1\n")
    assert printed.endswith(
        '# above\n# inside\nif Amount > 5 then "bad"  # beside\nelse "good"\n\n# end\n'
    )


def test_the_fit_record_tells_an_edit_from_a_comment():
    model = read_rules(book('if Amount > 5 then "bad"')).model
    text = print_model(with_fit_record(model, {"weights": {"bad": 2.5}, "skip": None}, "abc"))
    commented = read_rules(text.replace("if Amount", "# why\nif Amount")).model
    assert commented.fitted.options == (("weights", (("bad", 2.5),)),)
    assert fingerprint(commented) == fingerprint(model)
    assert edited_since_fit(commented) is False
    assert edited_since_fit(read_rules(text.replace("> 5", "> 6")).model) is True
    assert edited_since_fit(model) is None
