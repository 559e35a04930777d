from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from ppa_arrays.grouping import find, number
from ppa_arrays.partitions import Partitions
from ppa_solvers import active_set, gradient, hull, mirror, solve
from ppa_solvers.problem import BINARY, Observations, Projection
from ppa_solvers.solve import project

seeds = st.integers(0, 10**6)


def binary_tree(depth):
    inner = 2**depth - 1
    rank = np.log2(np.arange(1, 2 * inner + 2)).astype(int)
    return Partitions(np.arange(inner), np.full(inner, 2), np.arange(1, 2 * inner + 1), rank)


@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
@given(seeds, st.integers(1, 8), st.sampled_from([0, 0.3]))
def test_a_projection_meets_its_optimality_conditions(solver, seed, depth, missing):
    rng, tree, runs = np.random.default_rng(seed), binary_tree(depth), 3
    left = rng.uniform(0.02, 0.98, (len(tree), runs))
    mix = np.stack([left, 1 - left], axis=1).reshape(-1, runs)
    estimate = np.clip(rng.normal(0.5, 0.5, (tree.nodes, 1, runs)), 0, 1)
    weight = rng.uniform(0.5, 2, (tree.nodes, runs)) * (rng.random((tree.nodes, runs)) >= missing)
    cells = (tree.ways == 0)[:, None, None]
    x, solved = project(
        Projection(tree, mix, estimate, weight, np.where(cells, 0, -np.inf), np.where(cells, 1, np.inf)), solver
    )
    assert solved.all()
    assert x[tree.parent, 0] == approx(tree.sum(mix * x[tree.child, 0]), abs=1e-10)
    slope = weight * (x - estimate)[:, 0]
    for edge, (child, parent) in enumerate(zip(tree.child, tree.spread(tree.parent))):
        slope[child] += mix[edge] * slope[parent]
    leaves = x[tree.ways == 0, 0]
    assert np.clip(leaves - slope[tree.ways == 0], 0, 1) == approx(leaves, abs=1e-7)


def test_an_infeasible_problem_is_not_called_solved():
    bounds = np.array([0.9, 0.1, 0.1])[:, None, None]
    assert not project(
        Projection(binary_tree(1), np.full((2, 1), 0.5), bounds, np.ones((3, 1)), bounds, bounds)
    ).solved.any()


@given(seeds, st.booleans(), st.booleans())
def test_the_hulls_formulas_agree_with_its_linear_program(seed, cumulative, two_corners):
    rng = np.random.default_rng(seed)
    goal, fixed, one, other = rng.dirichlet([0.5] * 5, (4, 20))
    known = rng.random((20, 1))
    free, corners = (
        (1 - known[:, 0]) * (not two_corners),
        np.stack([one, other], axis=1) * (1 - known[:, None]) * two_corners,
    )
    usable = np.full((20, 2), two_corners)
    nearest = hull.nearest_mixture(goal, fixed * known, free, corners, usable, np.full(5, cumulative))
    # A repeated corner changes nothing, but leaves only the linear program.
    again = hull.nearest_mixture(
        goal, fixed * known, free, corners[:, [0, 1, 1]], np.ones((20, 3), bool), np.full(5, cumulative)
    )
    gaps = [
        np.abs(np.cumsum(goal - each, axis=1) if cumulative else goal - each).sum(axis=1) for each in (nearest, again)
    ]
    assert gaps[0] == approx(gaps[1], abs=1e-8)


@given(st.lists(st.tuples(*[st.sampled_from([-1, 0, 7, 2**30])] * 4), min_size=1))
def test_rows_are_numbered_in_order_of_appearance(rows):
    distinct = list(dict.fromkeys(rows))
    assert number(*np.array(rows).T)[0].tolist() == [distinct.index(row) for row in rows]
    assert find(np.array(rows), np.array([rows[-1], (1, 1, 1, 1)])).tolist() == [rows.index(rows[-1]), -1]


def batch(runs, channels=1):
    rng, tree = np.random.default_rng(0), binary_tree(3)
    mix = np.repeat(rng.uniform(0.1, 0.9, (len(tree), runs)), 2, axis=0)
    mix[1::2] = 1 - mix[1::2]
    estimate = rng.dirichlet([0.3] * 3, (tree.nodes, runs)).transpose(0, 2, 1)[:, :channels].copy()
    cells = (tree.ways == 0)[:, None, None]
    bounds = np.where(cells, 0.0, -np.inf), np.where(cells, 1.0, np.inf)
    return Projection(
        tree, mix, estimate, np.ones((tree.nodes, runs)), *bounds, sums_to_one=cells[:, 0] if channels > 1 else None
    )


@pytest.mark.parametrize("channels", [1, 3])
def test_gradient_steps_stop_within_their_error_bound(channels):
    problem = batch(40, channels)
    assert gradient.suits(problem).all()
    x, solved = gradient.descend(problem, 200)
    assert solved.all()
    assert np.abs(x - project(problem, "cvxpy").x).max() <= gradient.ERROR


def test_pinned_distributions_stay_under_gradient_steps():
    problem = batch(40, 3)
    pinned = (np.arange(15) == 9)[:, None, None]
    lower, upper = (np.where(pinned, problem.estimate, bound) for bound in (problem.lower, problem.upper))
    assert gradient.descend(replace(problem, lower=lower, upper=upper), 200).x[9] == approx(problem.estimate[9])


def varied(problem, change):
    rng, (nodes, _, runs) = np.random.default_rng(1), problem.estimate.shape
    if change == "weights":
        stated = (rng.random((nodes, runs)) > 0.3) | (np.arange(nodes) >= 7)[:, None]
        return replace(problem, weight=10 ** rng.uniform(-1, 1, (nodes, runs)) * stated)
    if change == "a cell without an estimate":
        return replace(problem, weight=problem.weight * (np.arange(nodes) != 9)[:, None])
    if change == "pins":
        pinned = (rng.random((nodes, 1, runs)) < 0.3) & (np.arange(nodes) >= 7)[:, None, None]
        lower, upper = (np.where(pinned, problem.estimate, bound) for bound in (problem.lower, problem.upper))
        return replace(problem, lower=lower, upper=upper)
    if change == "offsets and negative mixes":
        sign = rng.choice([-1, 1], problem.mix.shape)
        return replace(problem, mix=problem.mix * sign, offset=rng.normal(0, 0.3, (7, runs)))
    return problem


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    "change", ["none", "weights", "a cell without an estimate", "pins", "offsets and negative mixes"]
)
def test_active_sets_agree_with_cvxpy(channels, change):
    problem = varied(batch(60, channels), change)
    assert gradient.suits(problem).all()
    (x, solved), expected = active_set.active_set(problem), project(problem, "cvxpy")
    assert expected.solved.all()
    assert solved.mean() > 0.9
    assert (x[7:, :, solved] == 0).any()
    assert np.abs(x - expected.x)[..., solved].max() <= gradient.ERROR


def test_active_sets_leave_open_cells_to_another_method():
    problem = batch(200)
    problem.weight[7:9, ::2] = 0
    assert active_set.active_set(problem).solved.tolist() == [False, True] * 100
    assert project(problem).solved.all()


def test_active_sets_that_run_out_of_steps_prove_only_what_is_optimal(monkeypatch):
    monkeypatch.setattr(active_set, "_STEPS", 1)
    problem = batch(60)
    x, solved = active_set.active_set(problem)
    is_optimal = np.abs(x - project(problem, "cvxpy").x).max(axis=(0, 1)) <= gradient.ERROR
    assert 0 < solved.sum() < 60
    assert is_optimal[solved].all()


def test_only_a_column_that_is_not_proved_goes_to_cvxpy(monkeypatch):
    problem, expected, sizes = batch(200), project(batch(200)).x, []
    descend, newton, conic = solve.descend, solve.newton, solve.conic

    def all_but_one(*arguments):
        x, solved = descend(arguments[0], 200)
        x[..., 7], solved[7] = 0, False
        return x, solved

    monkeypatch.setattr(solve, "MOST_CELLS", 0)
    monkeypatch.setattr(solve, "descend", all_but_one)
    monkeypatch.setattr(
        solve,
        "newton",
        lambda program, start: newton(program, start) if sizes else (newton(program)[0], np.zeros(1, bool)),
    )
    monkeypatch.setattr(solve, "conic", lambda program: sizes.append(program.estimate.shape[1]) or conic(program))
    x, solved = project(problem)
    assert (sizes, solved.all()) == ([1], True)
    assert x == approx(expected, abs=1e-7)


@given(seeds, st.booleans())
def test_mirror_descent_agrees_with_newtons_method(seed, of_shares):
    rng, tree = np.random.default_rng(seed), binary_tree(4)
    cells = (tree.ways == 0)[:, None, None]
    with_ends, rare = np.clip(rng.normal(0.5, 0.4, cells.shape), 0, 1), 10 ** rng.uniform(-8, 0, cells.shape)
    estimate = with_ends if seed % 2 else rare
    left, weight = rng.uniform(0.05, 0.95, (len(tree), 1)), rng.uniform(0.5, 2, (tree.nodes, 1))
    mix, lower, upper = (
        np.hstack([left, 1 - left]).reshape(-1, 1),
        np.where(cells, 0, -np.inf),
        np.where(cells, 1, np.inf),
    )
    if of_shares:
        mix, estimate = np.ones(mix.shape), estimate / 2.0 ** tree.rank[:, None, None]
        lower[0], upper[0], weight[0] = 1, 1, 0
    seen = Observations(np.arange(tree.nodes), estimate, weight, np.full(tree.nodes, BINARY), 1e-3)
    problem = Projection(
        tree, mix, estimate, weight, lower, upper, total=0 if of_shares else None, distance="kl", observations=seen
    )
    assert mirror.suits(problem, seen).all()
    found, expected = mirror.mirror_descent(problem, seen), project(problem)
    assert found.solved.all() and expected.solved.all()
    assert found.x == approx(expected.x, rel=1e-6, abs=1e-17)
