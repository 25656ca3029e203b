"""Importing a fitted model or a model file, without importing the library that made it."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from rulebook.errors import RulebookError
from rulebook.files import PathLike, read_text
from rulebook.importers.assembly import assemble
from rulebook.importers.features import Feature, Recoding
from rulebook.importers.lightgbm_text import read_lightgbm, read_lightgbm_object
from rulebook.importers.pipeline import gives_sparse, split_pipeline, trace
from rulebook.importers.scikit import read_scikit
from rulebook.importers.source import Categories, SourceModel, library_of, refusal
from rulebook.importers.xgboost_json import read_xgboost, read_xgboost_object
from rulebook.ir.model import Model
from rulebook.ir.schema import Label, kind_of
from rulebook.language.identity import with_fit_record

_MOST_BYTES = 1 << 30
_MOST_FEATURES = 1_000_000
_ABSENT_ZEROS = Recoding({0: None}, keeps=True)


def import_model(
    model: Any,
    *,
    target: str | None = None,
    feature_names: Sequence[str] | None = None,
    classes: Sequence[Label] | None = None,
    categories: Mapping[str, Sequence[Label]] | None = None,
) -> Model:
    """The rules of a fitted model, or of the model file at a path.

    The options supply what the source does not record: the name of the predicted column, the
    names of the columns it reads, the classes in its order, and by column the labels that its
    category codes stand for.
    """
    steps, estimator = split_pipeline(model)
    path = model if isinstance(model, str | os.PathLike) else None
    sparse = gives_sparse(steps)
    with _blaming(path):
        source = _read_object(estimator, sparse) if path is None else _read_file(path)
        if not 0 < source.n_features <= _MOST_FEATURES:
            raise ValueError(f"it has {source.n_features} features")
        names, features = _raw_columns(source, steps, feature_names)
    if library_of(estimator) == "xgboost" and sparse:
        features = [feature.then(_ABSENT_ZEROS) for feature in features]
    if steps and categories:
        raise RulebookError("A Pipeline's encoders give its labels. Leave out `categories`.")
    if any(names[feature.column] == target for feature in features):
        raise RulebookError(f"The target {target} is also an input. Give the target another name.")
    classes = source.classes if classes is None else classes
    source = replace(source, classes=_labels("classes", classes, len(source.classes)))
    given = _by_position(categories or {}, names)
    with _blaming(path):
        for tree in source.trees:
            tree.validate(source.n_features)
        recodings = source.recodings(given) | {i: Recoding.by_position(given[i]) for i in given}
        features = [f.then(recodings[i]) if i in recodings else f for i, f in enumerate(features)]
        rules = assemble(source, names, features, target)
    return with_fit_record(rules, {"imported_from": source.origin}, None)


@contextmanager
def _blaming(path: PathLike | None) -> Iterator[None]:
    """A file can be damaged in any field, so whatever goes wrong in reading it is its fault."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        if path is None or isinstance(error, RulebookError):
            raise
        detail = f"the field {error} is absent" if isinstance(error, KeyError) else error
        raise RulebookError(
            f"{path} is damaged or is not a whole model ({detail}). Save the model again."
        ) from None


def _read_file(path: PathLike) -> SourceModel:
    text = "" if _is_binary(path) else read_text(path, _MOST_BYTES).lstrip()
    if text.startswith(("tree\n", "tree\r\n")):
        return read_lightgbm(text)
    if text.startswith("{") and '"learner"' in text:
        with suppress(RecursionError):
            return read_xgboost(json.loads(text))
    raise RulebookError(
        f"{path} is neither a LightGBM text model nor an XGBoost JSON model. Write one with "
        "save_model('model.txt') or save_model('model.json'). Pickles are never opened, because "
        "they can run code: load one that you trust in Python, and call rulebook.from_model."
    )


def _is_binary(path: PathLike) -> bool:
    """Whether the file starts like a pickle, an archive or one of XGBoost's binary formats."""
    with suppress(OSError):  # reading the text reports it
        if os.path.isfile(path):
            with open(path, "rb") as file:
                start = file.read(4096)
            return b"\0" in start or start.startswith((b"\x80", b"\x78"))
    return False


def _read_object(estimator: Any, sparse: bool) -> SourceModel:
    library = library_of(estimator)
    if library == "sklearn":
        return read_scikit(estimator)
    if library == "lightgbm":
        source = read_lightgbm_object(estimator, sparse)
    elif library == "xgboost":
        source = read_xgboost_object(estimator)
    else:
        raise refusal(
            type(estimator).__name__,
            "only the tree models of scikit-learn, LightGBM and XGBoost can be imported. To "
            "approximate another model, use rulebook.distill",
        )
    if not hasattr(estimator, "get_params"):  # a bare Booster
        return source
    classes = np.asarray(getattr(estimator, "classes_", ())).tolist()
    if len(classes) != len(source.classes):
        raise refusal(
            f"{type(estimator).__name__} with the objective {estimator.objective}",
            f"it has {len(classes)} classes, but that objective gives {len(source.classes)}. "
            "Import its Booster to get the objective's own output",
        )
    return replace(source, classes=classes)


def _raw_columns(
    source: SourceModel, steps: Sequence[Any], given: Sequence[str] | None
) -> tuple[list[str], list[Feature]]:
    """The names of the columns that a user passes, and the source's features in their terms."""
    count = getattr(steps[0], "n_features_in_", source.n_features) if steps else source.n_features
    features = trace(steps, list(map(Feature, range(count))))
    if len(features) != source.n_features:
        raise refusal(
            "this Pipeline",
            f"its steps give {len(features)} columns, but its model reads {source.n_features}",
        )
    names = getattr(steps[0], "feature_names_in_", None) if steps else source.names
    if given is None and names is None:
        return [f"x{i}" for i in range(count)], features
    labels = _labels("feature_names", names if given is None else given, count)
    return list(map(str, labels)), features


def _by_position(categories: Mapping[str, Sequence[Label]], names: list[str]) -> Categories:
    for name in categories:
        if name not in names:
            raise RulebookError(
                f"`categories` names {name}, but the model's columns are {', '.join(names)}."
            )
    return {names.index(name): _labels("categories", given) for name, given in categories.items()}


def _labels(option: str, given: Any, count: int | None = None) -> list[Label]:
    """A list of distinct labels of one kind."""
    labels = [value.item() if isinstance(value, np.generic) else value for value in given]
    plain = all(isinstance(label, Label) and label == label for label in labels)
    if isinstance(given, str) or not plain or len(set(map(kind_of, labels))) > 1:
        raise RulebookError(f"`{option}` must be a list of texts or a list of numbers.")
    if count is not None and len(labels) != count:
        raise RulebookError(f"`{option}` has {len(labels)} entries, but the model has {count}.")
    for label, times in Counter(labels).most_common(1):
        if times > 1:
            raise RulebookError(f"`{option}` lists {label!r} twice. Each must be distinct.")
    return labels
