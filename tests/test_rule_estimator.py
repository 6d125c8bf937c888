"""scikit-learn's own checks of an estimator, on a rule learner that first draws each row of numbers as a picture."""

import numpy as np
import pytest
from sklearn.utils import estimator_checks

import srpr

WITHOUT_DATA = [
    "check_estimator_cloneable",
    "check_estimator_repr",
    "check_estimator_tags_renamed",
    "check_valid_tag_types",
    "check_mixin_order",
    "check_parameters_default_constructible",
    "check_no_attributes_set_in_init",
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_get_params_invariance",
    "check_set_params",
    "check_estimators_unfitted",
]
WITH_DATA = [
    "check_fit_score_takes_y",
    "check_estimators_fit_returns_self",
    "check_estimators_overwrite_params",
    "check_dont_overwrite_parameters",
    "check_dict_unchanged",
    "check_estimators_pickle",
    "check_fit_idempotent",
    "check_fit_check_is_fitted",
    "check_pipeline_consistency",
    "check_methods_subset_invariance",
    "check_methods_sample_order_invariance",
    "check_classifiers_classes",
    "check_classifiers_one_label",
    "check_requires_y_none",
]


def drawn(rows):
    """A square, at the place that a row's first two numbers give."""
    pictures = np.zeros((len(rows), 72, 72, 3), np.uint8)
    for picture, (x, y) in zip(pictures, (34 + 30 * np.tanh(np.asarray(rows)[:, :2] / 3)).astype(int), strict=True):
        picture[y : y + 4, x : x + 4] = 255
    return pictures


class Drawing(srpr.RuleLearner):
    def fit(self, X, y=None):
        return super().fit(drawn(X), y)

    def predict(self, X):
        return super().predict(drawn(X) if np.ndim(X) == 2 else X)

    def predict_proba(self, X):
        return super().predict_proba(drawn(X))

    def score(self, X, y=None):
        return super().score(drawn(X), y)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        return tags


@pytest.mark.parametrize("check", WITHOUT_DATA)
def test_checks_that_need_no_data(check):
    getattr(estimator_checks, check)("RuleLearner", srpr.RuleLearner())


@pytest.mark.filterwarnings("ignore:No rule was found")
@pytest.mark.parametrize("check", WITH_DATA)
def test_checks_on_drawn_numbers(check):
    getattr(estimator_checks, check)("Drawing", Drawing())
