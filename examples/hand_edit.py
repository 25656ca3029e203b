"""The loop of editing by hand: change a policy, check it, see who flips, measure it again."""

from pathlib import Path

import rulebook

HERE = Path(__file__).parent
loans = rulebook.read_table(HERE / "credit_data.csv")
policy = rulebook.load(HERE / "policy.rules")

print("1. A new rule, put in too low\n")
rule = 'rule overstretched: if newcomer and burden > 25 then "bad" because "Far too large a loan"\n'
misplaced = rulebook.parse(str(policy).replace('else "good"', rule + 'else "good"'))
for error in misplaced.check().errors:
    print(error)

print("\n2. Three years in a job, not two, before an applicant counts as settled\n")
stricter = rulebook.parse(str(policy).replace("min_years = 2", "min_years = 3"))
print(f"Checks and tests pass: {stricter.check(loans).ok}\n")
print(rulebook.diff(policy, stricter, data=loans))

print("\n3. The stricter policy with its shares measured\n")
print(stricter.refit(loans))
