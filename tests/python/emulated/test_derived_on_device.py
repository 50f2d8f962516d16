"""The derived methods run where the forms are assembled, and converge there as on the host."""

import pytest
from known_problems import CASES


@pytest.mark.parametrize("case", ["P1", "P2", "elasticity P1", "drift P2", "N1curl", "Darcy"])
def test_the_device_takes_as_many_iterations(case):
    problem, sizes, _ = CASES[case]
    known = problem(sizes[0])
    on_host, on_device = known.solve(), known.set_up(backend="cuda").solve()
    assert on_device.method == on_host.method and on_device.stages["linear solver"] == "device"
    assert abs(on_device.iterations - on_host.iterations) <= 2
