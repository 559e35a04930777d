"""The promises of repair, on generated populations."""

from unittest.mock import patch

import cvxpy as cp
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import ppa_lang as ppa
from support import OUTCOMES, assert_consistent, share_styles, values, worlds

policies = st.sampled_from(["equal", "leaves", "level=1", "root", "levels", "samples"])
losses = st.sampled_from([0, 0.2])


@given(worlds, share_styles, policies, losses)
def test_the_result_passes_and_is_a_fixed_point(made, style, trust, dropped):
    result = ppa.repair(made.spec, made.noisy(style, dropped=dropped), trust=trust)
    assert set(result.left_out["reason"]) <= {"it lacks shares"} and (dropped or result.complete)
    assert_consistent(made.spec, result.estimates)
    again = ppa.repair(made.spec, result.estimates, trust=trust)
    assert again.complete
    assert again.estimates["change"].abs().max() <= 1e-6


@given(worlds, share_styles, policies)
def test_consistent_input_comes_back_unchanged(made, style, trust):
    result = ppa.repair(made.spec, made.exact(style), trust=trust)
    assert result.complete
    assert result.estimates["change"].abs().max() == 0


@given(worlds, share_styles, policies, losses)
def test_row_order_other_runs_and_the_solver_change_nothing(made, style, trust, dropped):
    one, other = (made.noisy(style, "pom", dropped=dropped).with_columns(model=pl.lit(name)) for name in "uv")
    one = one.filter(pl.col("outcome") != "sd")
    alone = ppa.repair(made.spec, one, trust=trust, solver="cvxpy").estimates
    together = ppa.repair(
        made.spec, pl.concat([other, one]).sample(fraction=1, shuffle=True, seed=0), trust=trust
    ).estimates
    assert values(together.filter(model="u")) == approx(values(alone), abs=1e-6, rel=1e-6)


@given(worlds, share_styles, policies, losses)
def test_gradient_steps_agree_with_cvxpy(made, style, trust, dropped):
    frame = made.noisy(style, dropped=dropped)
    with patch("ppa_solvers.solve._TINY", 0):
        fast = ppa.repair(made.spec, frame, trust=trust).estimates
    reference = ppa.repair(made.spec, frame, trust=trust, solver="cvxpy").estimates
    # An sd near 0 is the square root of a solver's last digits, so compare the variances.
    squared = pl.when(outcome="sd").then(pl.col("value") ** 2 / 100).otherwise("value")
    assert values(fast.with_columns(value=squared)) == approx(
        values(reference.with_columns(value=squared)), abs=1e-6, rel=1e-6
    )


@given(worlds, share_styles)
def test_with_the_true_shares_repair_never_moves_away_from_the_truth(made, style):
    truth, noisy = values(made.exact(style)), made.noisy(style, "pmr", shares_too=False, dropped=0.2)
    frame = ppa.repair(made.spec, noisy, distance="l2").estimates.filter(pl.col("outcome") != "sd")
    for target in "pmr":
        rows = frame.filter(target=target)
        true = np.array([truth[key] for key in values(rows)])
        assert ((rows["value"].to_numpy() - true) ** 2).sum() <= (
            (rows["elicited"].to_numpy() - true) ** 2
        ).sum() + 1e-12


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@given(worlds, losses)
def test_the_result_is_the_nearest_that_a_population_can_have(made, dropped):
    """Against a projection over the joint masses of all cells, written out from the definition."""
    frame = ppa.repair(made.spec, made.noisy("whole", "po", shares_too=False, dropped=dropped), distance="l2").estimates
    held = np.array([made.cells(wording) for wording in made.wordings], float)
    for target, names in (("p", ["", "not"]), ("o", list(OUTCOMES))):
        rows = frame.filter(target=target)
        joint = cp.Variable((len(made.mass), len(names)), nonneg=True)
        member = np.array([made.cells_of(given) for given in rows["given"]], float).reshape(-1, len(made.mass))
        picked = np.array([[outcome == name for name in names] for outcome in rows["outcome"]]).reshape(-1, len(names))
        stated = rows["elicited"].to_numpy()
        if target == "o":
            stated = stated / rows.select(pl.sum("elicited").over("given"))["elicited"].to_numpy()
        if rows.height:
            fitted = cp.sum(cp.multiply((member / (member @ made.mass)[:, None]) @ joint, picked), axis=1)
            problem = cp.Problem(
                cp.Minimize(cp.sum_squares(fitted - stated)), [held @ cp.sum(joint, axis=1) == held @ made.mass]
            )
            problem.solve(cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-10)
            assert rows["value"].to_numpy() == approx(fitted.value, abs=2e-5 if problem.status == "optimal" else 1e-3)


@given(worlds)
def test_repaired_shares_are_a_stationary_point(made):
    """No cell can gain mass, nor lose what it has, so as to bring the conditional shares nearer."""
    shares = ppa.repair(made.spec, made.noisy("conditional", ""), distance="l2").estimates
    base = np.array([made.cells_of(given) for given in shares["given"]], float)
    part = base * np.array([made.cells_of(outcome) for outcome in shares["outcome"]])
    value = shares["value"].to_numpy()
    stated = (
        shares.select(pl.col("elicited") / pl.sum("elicited").over("given", pl.col("outcome").str.head(1)))
        .to_series()
        .to_numpy()
    )
    mass = cp.Variable(len(made.mass), nonneg=True)
    cp.Problem(
        cp.Minimize(cp.sum_squares(mass - made.mass)), [(part - value[:, None] * base) @ mass == 0, cp.sum(mass) == 1]
    ).solve(cp.CLARABEL)
    size = base @ mass.value
    alive = size > 1e-6
    gradient = ((value - stated)[alive] / size[alive]) @ (part - value[:, None] * base)[alive]
    assert np.abs(gradient[mass.value > 1e-4]).max() < 1e-4
    assert not alive.all() or gradient.min() > -1e-4
