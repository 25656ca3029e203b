"""Fit on three quarters of the loans, add a policy override, and write the audit report.

python examples/audit_report.py [OUTPUT.md | OUTPUT.html]
"""

import sys
from pathlib import Path

import rulebook

OVERRIDE = """\
override large_loan: if Records = "yes" and Amount > 1800 then "bad" because "Adverse record"
"""

loans = rulebook.read_table(Path(__file__).parent / "credit_data.csv")
held_out = loans.index % 4 == 3
train, test = loans[~held_out], loans[held_out]

fitted = rulebook.fit(train, target="Status")
book = rulebook.parse(str(fitted).replace("rules partition", OVERRIDE + "rules partition"))

report = book.report(train, test, baseline=fitted, by="Home", stability=20)
for path in report.save(sys.argv[1] if sys.argv[1:] else "credit.html"):
    print("Wrote", path)

print()
print(book.explain(test, fixed=["Records"])[1])
