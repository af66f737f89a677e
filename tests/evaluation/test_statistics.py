import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.multitest import multipletests

from surprise_cli.core.statistics import at_equal, holm, of_everyone, partly_paired, rank_correlations


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_holm_is_statsmodels_and_skips_what_was_not_tested(p):
    np.testing.assert_allclose(holm([np.nan, *p]), [np.nan, *multipletests(p, method="holm")[1]])


def test_rank_correlations_are_spearmans():
    first, second = np.random.default_rng(0).integers(5, size=(2, 4, 30)).astype(float)
    first[0, 3] = np.nan
    expected = [stats.spearmanr(a, b, nan_policy="omit").statistic for a, b in zip(first, second, strict=True)]
    np.testing.assert_allclose(rank_correlations(first, second), expected)


def samples(rng, common, before_only, after_only, correlation=0.7, change=0.0):
    size = common + before_only + after_only
    first, second = rng.multivariate_normal([0, change], [[1, correlation], [correlation, 1]], size).T
    return pd.Series(first)[: before_only + common], pd.Series(second)[before_only:]


def test_with_all_or_none_in_common_it_is_the_paired_test_or_welchs():
    rng = np.random.default_rng(0)
    before, after = samples(rng, 20, 0, 0)
    assert partly_paired(before, after).p == pytest.approx(stats.ttest_rel(after, before).pvalue)
    before, after = samples(rng, 0, 9, 14)
    assert partly_paired(before, after).p == pytest.approx(stats.ttest_ind(after, before, equal_var=False).pvalue)


def test_two_users_in_common_do_not_hide_what_the_rest_show():
    rng = np.random.default_rng(0)
    before = pd.Series(rng.normal(0.5, 0.05, 101))
    after = pd.Series(rng.normal(0.01, 0.005, 101), index=range(99, 200))
    after[[99, 100]] = before[[99, 100]]  # These two have not changed at all.
    found = partly_paired(before, after)
    assert found.users == 2 and found.mean < -0.45 and found.p < 1e-6


@pytest.mark.parametrize("sizes", [(2, 99, 99), (5, 10, 40), (100, 2, 2), (50, 50, 50), (30, 0, 50)])
@pytest.mark.parametrize("correlation", [0, 0.95])
def test_the_partly_paired_interval_covers_the_truth(sizes, correlation):
    rng = np.random.default_rng(1)
    found = [partly_paired(*samples(rng, *sizes, correlation, change=0.3)) for _ in range(500)]
    assert 0.925 <= np.mean([each.ci_low <= 0.3 <= each.ci_high for each in found]) <= 0.98


def test_a_gap_at_equal_sizes_is_a_regression_with_whites_variance():
    rng = np.random.default_rng(0)
    sizes = rng.permutation(400)
    inside = rng.random(400) < sizes / 400
    values = sizes / 100 + 0.3 * inside + rng.normal(size=400) * (1 + inside)
    fit = OLS(values, np.column_stack([inside, np.eye(20)[sizes // 20]])).fit(cov_type="HC1")
    found = at_equal(sizes, values, inside)
    assert found.mean == pytest.approx(fit.params[0])
    assert found.margin == pytest.approx(stats.t.ppf(0.975, found.users - 1) * fit.bse[0])


def test_a_change_of_everyone_is_paired_for_the_same_users_and_welchs_for_others():
    first, second = np.random.default_rng(0).normal(size=(2, 50))
    same = of_everyone(pd.DataFrame({"first": first, "second": second}), [1, -1])
    assert same.p == pytest.approx(stats.ttest_rel(first, second).pvalue)
    others = of_everyone(pd.concat([pd.Series(first), pd.Series(second, range(50, 100))], axis=1), [1, -1])
    assert others.margin / stats.t.ppf(0.975, 49) == pytest.approx(np.hypot(stats.sem(first), stats.sem(second)))
