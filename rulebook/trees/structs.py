"""The records and constants that the tree kernels share."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulebook.arrays import Floats, Integers, Records, Rows
from rulebook.kernels import record_type
from rulebook.references import by_reference

# A set of rows is summed into one vector: how many, their weight, an extra sum, then the amounts.
# Amounts are each class's weight, or the one weighted sum of the target. The extra sum is that of
# squares or, for rates, of exposures.
COUNT, WEIGHT, EXTRA, AMOUNT = range(4)
ROW = record_type([("y", "f8"), ("weight", "f8"), ("amount", "f8"), ("extra", "f8")])

# The forms of a split. EACH_LABEL has a branch for each label.
LEAF, CUT, SUBSET, EACH_LABEL = range(4)
UNDECIDED = -1  # the branch of a value that a split cannot place
# Records have no padding, so that numpy copies them whole and not field by field.
SPLIT = record_type(
    [
        ("form", "i2"),
        ("flipped", "i2"),  # a surrogate whose low values take the second branch
        ("branches", "i4"),
        ("column", "i8"),
        ("default_branch", "i8"),  # for rows left undecided; if UNDECIDED, they take every branch
        ("labels", "i8"),  # where a SUBSET's branches start in the tree's `label_branch`
        ("cut", "f8"),  # first branch if value <= cut; inf parts present from missing values
        ("below", "f8"),  # the training values on each side of the cut; equal if it is settled
        ("above", "f8"),
        ("gain", "f8"),  # the fall in weight x impurity
        ("middle", "f8"),  # halfway between the two sides' means, if the tree is constrained
        ("split_info", "f8"),  # weight x split information, by which C4.5 divides the gain
    ],
    align=True,
)
NO_GAIN = -1.0

NEW, SEARCHED, DONE, DEFERRED = range(4)
NODE = record_type(
    [
        ("state", "i4"),
        ("depth", "i4"),
        ("parent", "i4"),
        ("first_child", "i4"),  # children are consecutive
        ("start", "i8"),  # its rows are a slice of the searcher's lists
        ("end", "i8"),
        ("priority", "f8"),
        ("lowest", "f8"),  # the bounds on its mean that monotone splits above it have set
        ("highest", "f8"),
        ("histogram", "i8"),  # a slot, or 0
        ("owed", "i8"),  # a sibling whose rows are still counted in that histogram, or 0
        ("marker", "i8"),  # a leaf marks its rows with the first of them
    ],
    align=True,
)

# Gini impurity is the squared error of class indicators, so both are SQUARES.
SQUARES, ENTROPY, TWOING, DEVIANCE = range(4)
# Rows without the split's value: tried on each side, sent by surrogates, or shared out.
LEARN, SURROGATES, FRACTIONS = range(3)
LOWEST, HIGHEST, CENTER, DIRECTION = range(4)
UNLIMITED = 2**31 - 1


@by_reference
class GrowthParams(NamedTuple):
    """How to grow, in the numbers that kernels read."""

    criterion: int = SQUARES
    amounts: int = 1  # two classes in a binary tree need only one: the second class's weight
    classes: bool = False
    missing: int = LEARN
    multiway: bool = False
    one_label: bool = False
    free_labels: int = 2**31 - 1  # a set out of more labels is charged its gain by chance
    c45: bool = False  # as C4.5: a least weight beside a cut, a penalty for many cuts, gain above 0
    by_ratio: bool = False
    n_rows: int = 0  # of the whole tree
    max_depth: int = UNLIMITED
    max_leaves: int = UNLIMITED
    max_columns: int = UNLIMITED
    min_split_rows: int = 2
    min_leaf_rows: int = 1
    min_split_weight: float = 0.0
    min_leaf_weight: float = 0.0
    min_gain: float = 0.0
    l2: float = 0.0
    tolerance: float = 0.0  # gains closer than this, per unit of weight, tie
    monotone: bool = False  # whether any column has a direction
    min_events: float = 0.0  # the least weight of events on each side
    event: int = 1  # of two classes
    edges_only: bool = False  # cut large nodes only between bins: faster, and not exact


@by_reference
class Response(NamedTuple):
    """The target of every row. Weights and exposures are empty where all are 1 or unused."""

    y: Floats
    weight: Floats
    exposure: Floats


@by_reference
class Search(NamedTuple):
    """The scratch space of one split search."""

    total: Floats  # sums: of the node,
    missing: Floats  # its rows without a value,
    scored: Floats  # the rows that a split is scored on,
    before: Floats  # those left of the stretch being searched,
    left: Floats  # and those left of the cut being tried
    class_unit: Floats  # what each class's squared deviation counts for
    left_of_bin: Floats  # for each bin of a histogram, the sums before it
    reach: Floats  # and the most that a cut before or inside it could gain
    groups: Floats  # sums for each label that the node has
    group_label: Integers
    group_side: Integers
    keys: Floats
    ranking: Rows
    sorter: Rows
    found: Records  # each column's best split
    columns: Integers  # in the order of the draw
    n_labels: Integers  # of each column; 0 where it is cut
    random: NDArray[np.unsignedinteger]  # the state of the column draws
    xlogx: Floats
    directions: Integers  # of each column: +1 or -1 if the mean is monotone in it
    bounds: Floats  # the open node's LOWEST and HIGHEST mean, its CENTER, the column's DIRECTION
