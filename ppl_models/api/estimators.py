"""scikit-learn estimators. They take DataFrames with text and blanks as they are."""

from typing import Any, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from ppl_models.api.result import Result
from ppl_models.arrays import Array
from ppl_models.errors import InputError
from ppl_models.files.reading import as_pandas
from ppl_models.files.text import listed, tidy
from ppl_models.fitting.running import run_fit
from ppl_models.options import Options, documented
from ppl_models.outcomes.forecast import prefixes
from ppl_models.runtime.workers import one_thread
from ppl_models.saving.record import FitRecord
from ppl_models.saving.store import from_bytes, to_bytes
from ppl_models.tables.targets import positive_position


def _row_weights(sample_weight: Any, rows: int) -> Array:
    """Return scikit-learn's `sample_weight`, which may be None or one number, as a weight for each row."""
    if sample_weight is None or np.isscalar(sample_weight):
        return np.full(rows, 1 if sample_weight is None else sample_weight, float)
    weights = check_array(sample_weight, dtype=float, ensure_2d=False, input_name="sample_weight")
    if weights.shape != (rows,):
        raise InputError(
            f"sample_weight needs one weight for each of the {rows} rows; got shape {weights.shape}."
        )
    if not weights.any():
        raise InputError("Every sample weight is zero, so there is nothing to fit.")
    return weights


class _Network(BaseEstimator):
    """What the regressor and the classifier share."""

    def __init__(
        self,
        *,
        method: str = "nuts",
        hidden: Any = "auto",
        likelihood: str = "auto",
        noise: str | float = "auto",
        ignore: Any = (),
        categorical: Any = (),
        keep: Any = (),
        groups: Any = None,
        time: str | None = None,
        holidays: str | None = None,
        bounds: Any = None,
        order: Any = None,
        positive: Any = None,
        trials: str | None = None,
        exposure: str | None = None,
        row_weights: str | None = None,
        event: Any = None,
        censored: str | None = None,
        effort: str = "standard",
        chains: int | None = None,
        draws: int | None = None,
        tune: int | None = None,
        start: str = "auto",
        priors: Any = None,
        monotone: Any = None,
        regularisation: str = "ard",
        direct: str = "none",
        weight_power: float = 2.0,
        flexible: bool | None = None,
        basis: str | None = None,
        backend: str = "numba",
        cores: int | None = None,
        scheduler: Any = None,
        progress: bool | None = False,
        resume: Any = None,
        seed: int = 0,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_clone__(self) -> Self:
        """Return a clone that shares any Dask client, which cannot be copied."""
        bare = type(self).__new__(type(self))
        bare.__dict__.update(self.__dict__, scheduler=None)
        return BaseEstimator.__sklearn_clone__(bare).set_params(scheduler=self.__dict__["scheduler"])

    def __getstate__(self) -> dict[str, Any]:
        """Return the state with the fit as a saved model's bytes, so it holds no rows and lasts as that file
        does.
        """
        state = dict(super().__getstate__())
        if not isinstance(state["scheduler"], str | None):
            state["scheduler"] = state["scheduler"].scheduler.address
        if "result_" in state:
            with one_thread():
                state["result_"] = to_bytes(state["result_"].record)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        type(self).__init__(self)  # Options that are newer than the pickle take their defaults.
        super().__setstate__(state)
        if "result_" in state:
            self.result_ = Result(cast(FitRecord, from_bytes(state["result_"], "The pickled estimator")))

    def _table(self, X: Any, y: Any = "no_validation", reset: bool = False) -> pd.DataFrame:
        if not isinstance(X := as_pandas(X), pd.DataFrame):
            X = check_array(X, dtype=float, ensure_all_finite="allow-nan", estimator=self)
        validate_data(self, X, y, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", [f"x{index}" for index in range(X.shape[1])])
        return pd.DataFrame(X).set_axis(list(names), axis=1).reset_index(drop=True)

    def _fit(
        self, table: pd.DataFrame, targets: pd.DataFrame, task: str, sample_weight: Any, **options: Any
    ) -> Self:
        options = self.get_params(deep=False) | options
        if sample_weight is not None:
            if self.row_weights is not None:
                raise InputError("Give sample_weight or row_weights, not both.")
            weights = _row_weights(sample_weight, len(table))
            taken = sum(name.startswith("sample_weight") for name in table)
            options["row_weights"] = "sample_weight" + "_" * taken
            table = table.assign(**{options["row_weights"]: weights})
        while set(targets.columns) & set(table.columns):
            targets = targets.add_suffix("_")
        result = Result(run_fit(table, targets, Options(task=task, **options)))
        if result.partial:  # Ctrl-C must end a search or a pipeline, and not pass for a fit.
            raise KeyboardInterrupt
        self.result_ = result
        return self

    def _predict(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        if isinstance(X := as_pandas(X), pd.DataFrame) and hasattr(self, "feature_names_in_"):
            # Columns such as the event and the weights served only the fit.
            spare = self.result_.fitted.encoder.observing.training_only - set(self.result_.inputs)
            names = list(self.feature_names_in_)
            if list(X.columns) == [name for name in names if name in X or tidy(name) not in spare]:
                X = X.reindex(columns=names)
        return self.result_.predict(self._table(X))


@documented()
class BNNRegressor(RegressorMixin, _Network):
    """A scikit-learn regressor. After fitting, `result_` is the `Result`, with its verdict and report.

    Its parameters are the options of `fit`.

    Examples
    --------
    >>> X, y = table.drop(columns="progression"), table["progression"]
    >>> regressor = pp.BNNRegressor(method="laplace", hidden=()).fit(X, y)
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit and check the model.

        Parameters
        ----------
        X
            A DataFrame, with text and blanks as they are, or an array.
        y
            The targets, paired with the rows by position.
        sample_weight
            The number of times that each row counts. Weights that are not whole are relative.

        Examples
        --------
        >>> regressor.fit(X, y, sample_weight=table["sex"]).result_.verdict
        """
        table = self._table(X, y, reset=True)
        values = check_array(y, dtype=float, ensure_2d=False, input_name="y")
        self._flat = values.ndim == 1
        targets = pd.DataFrame({"y": values}) if self._flat else pd.DataFrame(values).add_prefix("y")
        return self._fit(table, targets, "regression", sample_weight)

    def predict(self, X: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Each row's mean.

        Parameters
        ----------
        X
            A DataFrame, with text and blanks as they are, or an array.
        return_std
            Also return the sd of a new observation.

        Examples
        --------
        >>> mean, sd = regressor.predict(X, return_std=True)
        """
        predicted = self._predict(X)
        columns = (
            predicted[[prefix + name for prefix in prefixes(self.result_.targets)]].to_numpy(copy=True)
            for name in ("mean", "sd")
        )
        mean, sd = (values[:, 0] if self._flat else values for values in columns)
        return (mean, sd) if return_std else mean


@documented()
class BNNClassifier(ClassifierMixin, _Network):
    """A scikit-learn classifier. After fitting, `result_` is the `Result`, with its verdict and report.

    Its parameters are the options of `fit`.

    Examples
    --------
    >>> X, y = table.drop(columns="progression"), table["progression"]
    >>> classifier = pp.BNNClassifier(method="laplace", hidden=()).fit(X, y > 200)
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit and check the model.

        Parameters
        ----------
        X
            A DataFrame, with text and blanks as they are, or an array.
        y
            The targets, paired with the rows by position.
        sample_weight
            The number of times that each row counts. Weights that are not whole are relative.

        Examples
        --------
        >>> classifier.fit(X, y > 150).result_.verdict
        """
        table = self._table(X, y, reset=True)
        labels = column_or_1d(check_array(y, dtype=None, ensure_2d=False, input_name="y"), warn=True)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        # To scikit-learn "NA" is a class like any other, so the fit sees numbers.
        coded = {"order": self._coded_order(y), "positive": self._coded_positive(codes, sample_weight)}
        return self._fit(table, pd.DataFrame({"y": codes}), "classification", sample_weight, **coded)

    def _coded_positive(self, codes: Array, sample_weight: Any) -> int | None:
        counts = np.bincount(codes, _row_weights(sample_weight, len(codes)))
        present = np.flatnonzero(counts)
        if len(present) != 2 and self.positive is None:
            return None
        labels = tuple(map(tidy, self.classes_[present]))
        return int(present[positive_position(labels, counts[present], self.positive)])

    def _coded_order(self, y: Any) -> list[int] | None:
        order, classes = self.order, self.classes_.tolist()
        if (
            order is None
            and isinstance(dtype := getattr(y, "dtype", None), pd.CategoricalDtype)
            and dtype.ordered
        ):
            order = dtype.categories
        if order is None:
            if self.likelihood == "ordinal" and isinstance(classes[0], str):
                raise InputError(f"Give order: the classes, lowest first. They are {listed(classes)}.")
            return None
        if missing := [label for label in classes if label not in list(order)]:
            raise InputError(f"order leaves out the class {listed(missing)}.")
        return [classes.index(level) for level in order if level in classes]

    def predict_proba(self, X: Any) -> Array:
        """Probabilities as (row, class), in the order of `classes_`.

        Parameters
        ----------
        X
            A DataFrame, with text and blanks as they are, or an array.

        Examples
        --------
        >>> classifier.predict_proba(X)
        """
        # A class whose rows all have a weight of 0 is unknown to the fit.
        return (
            self._predict(X)
            .reindex(columns=[f"p_{code}" for code in range(len(self.classes_))], fill_value=0.0)
            .to_numpy(copy=True)
        )

    def predict(self, X: Any) -> Array:
        """Each row's likeliest class.

        Parameters
        ----------
        X
            A DataFrame, with text and blanks as they are, or an array.

        Examples
        --------
        >>> classifier.predict(X)
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


# Pickles then name only what is public, and survive a move of this module.
BNNRegressor.__module__ = BNNClassifier.__module__ = "ppl_models"
