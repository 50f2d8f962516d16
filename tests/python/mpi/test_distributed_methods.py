"""The derived methods are those of one process, and take about as many iterations."""

import pytest
from known_problems import CASES

from weakform import *


@pytest.mark.parametrize("case", CASES)
def test_ranks_take_about_as_many_iterations(case):
    problem, sizes, method = CASES[case]
    with ranks.alone():
        alone = problem(sizes[0]).solve()
    together = problem(sizes[0]).solve()
    assert together.method.startswith(method)
    assert together.iterations <= 1.25 * alone.iterations + 3
