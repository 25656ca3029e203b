import numpy as np
import pandas as pd
import pytest

import rulebook
from rulebook import RulebookError

FRAME = pd.DataFrame(
    {
        "x": [1.0, 2, 3, 4],
        "label": list("aabb"),
        "number": [0.5, 1.5, -2.5, 9],
        "count": [0, 1, 1, 3],
    }
)


@pytest.mark.parametrize(
    ("target", "options", "named"),
    [
        ("label", {"algorithm": "id3", "missing": "surrogate"}, ["surrogate", "id3"]),
        ("label", {"algorithm": "c45", "criterion": "gini"}, ["gini", "c45"]),
        ("label", {"algorithm": "c45", "label_splits": "one"}, ["label_splits", "c45"]),
        ("label", {"criterion": "gain_ratio"}, ["gain_ratio", "cart"]),
        ("label", {"n_estimators": 5}, ["n_estimators", "cart"]),
        ("label", {"confidence": 0.1}, ["confidence", "cart", "pessimistic"]),
        ("label", {"algorithm": "forest", "prune": "1se"}, ["1se", "forest"]),
        ("label", {"task": "class", "exposure": "x"}, ["exposure", "class"]),
        ("number", {"algorithm": "c45"}, ["c45", "regression"]),
        ("number", {"criterion": "gini"}, ["gini", "regression"]),
        ("number", {"class_weight": "balanced"}, ["class_weight", "regression"]),
        ("number", {"prune": "pessimistic"}, ["pessimistic", "regression"]),
        ("label", {"algorithm": "c4.5"}, ["Did you mean `c45`"]),
        ("label", {"algorithm": "distill"}, ["use `distill`"]),
        ("label", {"max_depth": -1}, ["max_depth", "0 or more"]),
        ("label", {"max_depth": 2.5}, ["max_depth", "whole"]),
        ("label", {"max_depth": True}, ["max_depth"]),
        ("label", {"min_samples_leaf": 1.5}, ["min_samples_leaf", "share"]),
        ("label", {"cp": float("nan")}, ["cp"]),
        ("label", {"folds": 1}, ["folds", "at least 2"]),
        ("label", {"folds": 2.5}, ["folds"]),
        ("label", {"folds": [0, 1]}, ["folds", "4 rows"]),
        ("label", {"folds": [0, 0, 0, 0]}, ["same fold"]),
        ("label", {"folds": [0, 1, None, 1]}, ["no fold"]),
        ("label", {"sample_weight": [1, 1, -1, 1]}, ["row 3", "negative"]),
        ("label", {"sample_weight": [1, np.nan, 1, 1]}, ["row 2", "missing"]),
        ("label", {"sample_weight": [0, 0, 0, 0]}, ["No rows are left"]),
        ("label", {"sample_weight": FRAME["x"][::-1]}, ["sample_weight", "another order"]),
        ("label", {"folds": FRAME["count"][::-1]}, ["folds", "another order"]),
        ("label", {"sample_weight": "label"}, ["target"]),
        ("label", {"class_weight": {"c": 2}}, ["`c`", "`a`, `b`"]),
        ("label", {"class_weight": "heavy"}, ["class_weight", "bad=5"]),
        ("label", {"costs": [[1, 1], [1, 0]]}, ["right answer"]),
        ("label", {"costs": [1, 2, 3]}, ["costs", "matrix"]),
        ("label", {"task": "regression"}, ["`label`", "numbers"]),
        ("number", {"task": "poisson"}, ["row 3", "negative"]),
        ("count", {"time": "x"}, ["row 4", "1 or 0"]),
        ("count", {"task": "survival"}, ["`time=`"]),
        ("lable", {}, ["Did you mean `label`"]),
    ],
)
def test_a_wrong_option_is_refused_by_name(target, options, named):
    with pytest.raises(RulebookError) as refusal:
        rulebook.fit(FRAME, target, **options)
    assert [words for words in named if words not in str(refusal.value)] == []


def test_numpy_scalars_and_huge_limits_are_options_like_any_other():
    options = {
        "max_depth": np.int32(1),
        "min_samples_leaf": np.float32(0.25),
        "max_leaf_nodes": 10**30,
    }
    assert rulebook.fit(FRAME, "label", prune="none", random_state=2**70, **options).n_rules == 2
