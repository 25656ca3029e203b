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

from rulebook.edit.cutoffs import with_threshold
from rulebook.edit.event import with_event
from rulebook.errors import RulebookError
from rulebook.files import PathLike, read_bytes, read_text
from rulebook.importers.agreement import compare_on_data, compare_on_probes
from rulebook.importers.assembly import assemble
from rulebook.importers.catboost_json import read_catboost, read_catboost_object
from rulebook.importers.features import Feature, Recoding
from rulebook.importers.lightgbm_text import read_lightgbm, read_lightgbm_object
from rulebook.importers.options import ImportOptions, labels_of
from rulebook.importers.pipeline import gives_sparse, split_pipeline, trace
from rulebook.importers.scikit import read_scikit
from rulebook.importers.source import APPROXIMATELY, Categories, SourceModel, library_of, refusal
from rulebook.importers.stated import as_stated
from rulebook.importers.ubjson import decoded
from rulebook.importers.wrappers import calibrated, threshold_of
from rulebook.importers.xgboost_json import read_xgboost, read_xgboost_object
from rulebook.ir.model import Model
from rulebook.ir.rules import Link
from rulebook.ir.schema import Label, TargetKind, kind_of
from rulebook.language.identity import with_fit_record
from rulebook.options import option_name, refuse_unknown, tell
from rulebook.tables.io.open import open_table
from rulebook.tables.options import ReadOptions

_MOST_BYTES = 1 << 30
_MOST_FEATURES = 1_000_000
_ABSENT_ZEROS = Recoding({0: None}, keeps=True)


def import_model(
    model: Any, data: Any = None, reading: ReadOptions | None = None, **given: Any
) -> Model:
    """The rules of a fitted model, or of the model file at a path. See `ImportOptions`."""
    refuse_unknown(given, ImportOptions)
    options = ImportOptions(**given)
    steps, estimator, wrappers = split_pipeline(model)
    path = model if isinstance(model, str | os.PathLike) else None
    sparse = gives_sparse(steps)
    with _blaming(path):
        source = _read_object(estimator, sparse, data) if path is None else _read_file(path)
        source = calibrated(source, wrappers)
        own_threshold = threshold_of(source, wrappers)
        if not 0 < source.n_features <= _MOST_FEATURES:
            raise ValueError(f"it has {source.n_features} features")
        names, features = _raw_columns(source, steps, options.feature_names)
        for tree in source.trees:
            tree.validate(source.n_features)
    if library_of(estimator) == "xgboost" and sparse:
        features = [feature.then(_ABSENT_ZEROS) for feature in features]
    if steps and options.categories:
        raise RulebookError("A Pipeline's encoders give its labels. Leave out `categories`.")
    if any(names[feature.column] == options.target for feature in features):
        raise RulebookError(
            f"The target {options.target} is also an input. Give the target another name."
        )
    classes = source.classes if options.classes is None else options.classes
    source = replace(source, classes=_labels("classes", classes, len(source.classes)))
    source = as_stated(source, options, names, is_piped=bool(steps))
    categories = _by_position(options.categories or {}, names)
    with _blaming(path):
        recodings = source.recodings(categories) | {
            i: Recoding.by_position(categories[i]) for i in categories
        }
        features = [f.then(recodings[i]) if i in recodings else f for i, f in enumerate(features)]
        rules = assemble(source, names, features, options.target)
    if options.exposure is not None:
        rules = replace(
            rules, target=replace(rules.target, kind=TargetKind.RATE, exposure=options.exposure)
        )
    is_as_it_answers = path is None and (options.missing, options.exposure) == (None, None)
    if is_as_it_answers and not (options.categories and source.names is None):
        own = getattr(steps[0], "feature_names_in_", None) if steps else source.names
        compare_on_probes(rules, model, names, own, options.precision)
    if data is not None:
        live = model if is_as_it_answers else None
        compare_on_data(rules, open_table(data, reading), options.predictions, live, data, names)
    event, threshold = own_threshold or (1, None)
    threshold = threshold if options.threshold is None else options.threshold
    if threshold is not None and len(rules.target.classes) == 2:
        rules = with_event(rules, rules.target.classes[event])
    rules = with_fit_record(rules, {"imported_from": source.origin}, None)
    if threshold is None:
        return rules
    if own_threshold:
        tell(
            [
                'The model\'s threshold is the `decide` list: `action` is "decline" where it '
                f"predicts {rules.event_label!r}."
            ]
        )
    if len(rules.target.classes) != 2:
        raise RulebookError(f"{option_name('threshold')} needs a model of two classes.")
    # The source has its own way with every blank, which is no invention of ours.
    return with_threshold(rules, threshold, [one.name for one in rules.inputs])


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
    if _start_of(path).startswith(b"{L"):
        with suppress(RecursionError):
            return read_xgboost(decoded(read_bytes(path, _MOST_BYTES)))
    text = "" if _is_binary(path) else read_text(path, _MOST_BYTES).lstrip()
    if text.startswith(("tree\n", "tree\r\n")):
        return read_lightgbm(text)
    if text.startswith("{") and '"features_info"' in text:
        with suppress(RecursionError):
            return read_catboost(json.loads(text))
    if text.startswith("{") and '"learner"' in text:
        with suppress(RecursionError):
            return read_xgboost(json.loads(text))
    raise RulebookError(
        f"{path} is neither a LightGBM text model nor the JSON of XGBoost or CatBoost. Write one "
        "with save_model('model.txt') or save_model('model.json'). Pickles are never opened, "
        "because they can run code: load one that you trust in Python, and call "
        "rulebook.from_model."
    )


def _is_binary(path: PathLike) -> bool:
    """Whether the file starts like a pickle, an archive or XGBoost's old binary format."""
    start = _start_of(path)
    return b"\0" in start or start.startswith((b"\x80", b"\x78"))


def _start_of(path: PathLike) -> bytes:
    with suppress(OSError):  # reading the whole file reports it
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(4096)
    return b""


def _read_object(estimator: Any, sparse: bool, data: Any) -> SourceModel:
    library = library_of(estimator)
    if library == "catboost":
        return read_catboost_object(estimator, data)
    if library == "sklearn":
        return read_scikit(estimator)
    if library == "lightgbm":
        source = read_lightgbm_object(estimator, sparse)
    elif library == "xgboost":
        source = read_xgboost_object(estimator)
    else:
        raise refusal(
            type(estimator).__name__,
            "only the tree models of scikit-learn, LightGBM, XGBoost and CatBoost are exact. "
            + APPROXIMATELY,
        )
    if not hasattr(estimator, "get_params"):  # a bare Booster
        return source
    classes = np.asarray(getattr(estimator, "classes_", ())).tolist()
    if not classes and source.link is Link.LOGISTIC:  # a regressor of a share
        trees = [replace(tree, score=None) for tree in source.trees]
        return replace(source, classes=(), trees=trees, start=source.start and source.start[1:])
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


def _by_position(categories: Mapping[str, Any] | Sequence[str], names: list[str]) -> Categories:
    if not isinstance(categories, Mapping):
        pairs = [text.partition("=")[::2] for text in categories]
        for name, labels in pairs:
            if not labels:
                raise RulebookError(
                    f"{option_name('categories')} cannot be `{name}`. Write it as in "
                    "Home=owner,rent."
                )
        categories = {name: labels_of(labels) for name, labels in pairs}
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
