import numpy as np
import pytest
from pytest import approx
from scipy import sparse

from ppa_solvers import highs
from ppa_solvers.highs import Infeasible, LinearProgram, Optimum, is_optimal, minimise


def diet(unit=1.0, most=np.inf):
    """Minimise 2x + 3y with x + y ≥ 4 and x - y ≤ 1, where y is measured in `unit`."""
    matrix = sparse.csr_array([[1.0, 1 / unit], [1.0, -1 / unit]])
    bounds = np.array([4, -np.inf]), np.array([np.inf, 1]), np.zeros(2), np.array([most, most * unit])
    return LinearProgram(np.array([2, 3 / unit]), matrix, *bounds, size=np.array([1, unit]))


@pytest.mark.parametrize("unit", [1, 1e-14, 1e14])
def test_the_optimum_and_its_prices_do_not_depend_on_units(unit):
    found = minimise(diet(unit))
    assert found.x == approx([2.5, 1.5 * unit], rel=1e-12, abs=0)
    assert found.duals == approx([2.5, -0.5])
    assert minimise(diet(unit), found.basis).x == approx(found.x, rel=1e-12, abs=0)


def test_an_infeasible_program_is_told_from_a_failure():
    assert isinstance(minimise(diet(most=1)), Infeasible)


@pytest.mark.parametrize(
    ("x", "duals"),
    [([2, 1], [2.5, -0.5]), ([3, 2], [2.5, -0.5]), ([0, 4], [3, 0])],
    ids=["infeasible", "a priced row is slack", "a variable should enter"],
)
def test_a_wrong_answer_is_not_believed(x, duals, monkeypatch):
    assert not is_optimal(diet(), np.array(x, float), np.array(duals, float))
    monkeypatch.setattr(highs, "_run", lambda *_: Optimum(np.array(x, float), np.array(duals, float), None))
    assert minimise(diet()) is None
