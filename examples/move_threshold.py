"""Stands in for your editor in `make demo`: moves one threshold in every rule that holds it.

python examples/move_threshold.py [BOOK EDITED_BOOK]
"""

import re
import sys
from pathlib import Path

import rulebook

DATA = Path(__file__).parent / "credit_data.csv"

book = rulebook.load(sys.argv[1]) if sys.argv[1:] else rulebook.fit(DATA, target="Status")
cut = re.findall(r"Income <= (\d+)", str(book))[0]
edited = rulebook.parse(re.sub(rf"(Income (?:<=|>)) {cut}\b", rf"\1 {int(cut) + 5}", str(book)))

print(f"Moved the Income threshold from {cut} to {int(cut) + 5}.\n")
print(rulebook.diff(book, edited, data=DATA))
if sys.argv[2:]:
    edited.save(sys.argv[2])
