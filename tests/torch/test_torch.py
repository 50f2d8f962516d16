"""weakform.torch with the real PyTorch, which `tests/torch/run` installs."""

import pytest
import torch

from weakform import *
from weakform.torch import differentiable


class Heat:
    def __init__(self):
        self.mesh = UnitSquareMesh(2, 2)
        self.V = V = FunctionSpace(self.mesh, "P", 1)
        self.k, self.u, self.wall, v = Function(V), Function(V), Constant(self.mesh, 0.0), TestFunction(V)
        a = (TrialFunction(V) * v + exp(self.k) * inner(grad(TrialFunction(V)), grad(v))) * dx
        self.solver = LinearSolver(
            a == self.u * v * dx, self.u, DirichletBC(V, self.wall, lambda x: x[0] == 0)
        )
        self.u.assign(1.0)

    def run(self):
        for _ in range(2):
            self.solver.solve()
        return self.u, assemble(self.u**2 * dx)


def random(*shape, scale=1.0):
    generator = torch.Generator().manual_seed(sum(shape))
    return (scale * torch.rand(shape, dtype=torch.float64, generator=generator)).requires_grad_()


def test_pytorch_accepts_the_whole_jacobian():
    p = Heat()
    layer = differentiable(p.run, [p.k, p.wall, p.mesh])
    inputs = random(9), random(), random(18, scale=0.05)
    assert torch.autograd.gradcheck(layer, inputs, eps=1e-4, atol=1e-6, rtol=1e-5, nondet_tol=1e-9)


def test_each_call_of_a_batch_has_its_own_tape():
    p = Heat()
    layer, batch = differentiable(p.run, p.k), random(3, 9)
    sum(layer(row)[1] for row in batch).backward()
    for row, gradient in zip(batch, batch.grad, strict=True):
        p.k.array, p.u.array = row.detach().numpy(), 1.0
        with Tape() as tape:
            _, J = p.run()
        assert gradient.numpy() == pytest.approx(tape.gradient(J, p.k).array)


def test_a_network_learns_through_the_solver():
    p = Heat()
    torch.manual_seed(0)
    layer, x = (
        differentiable(lambda: p.run()[0], p.k),
        torch.tensor(p.V.dof_coordinates(), dtype=torch.float32),
    )
    measured, network = layer(x[:, 0] - 1), torch.nn.Linear(2, 1)
    optimiser = torch.optim.LBFGS(network.parameters(), max_iter=60, line_search_fn="strong_wolfe")

    def loss():
        optimiser.zero_grad()
        value = 1e3 * (layer(network(x)[:, 0]) - measured).square().sum()
        value.backward()
        return value

    optimiser.step(loss)
    assert measured.dtype == torch.float32
    assert [*network.weight[0].tolist(), network.bias.item()] == pytest.approx([1, 0, -1], abs=0.02)


def test_arrays_are_shared_and_a_tape_knows_it():
    p = Heat()
    shared = torch.from_dlpack(p.k)
    shared += 2
    assert (p.k.array == 2).all()
    with pytest.raises(FormError, match="is being kept"):
        differentiable(p.run, p.k)(random(9))[1].backward()


def test_misuse():
    p = Heat()
    layer = differentiable(p.run, p.k)
    for arguments, words in [
        ([random(8)], r"must have shape \(9,\)"),
        ([torch.arange(9)], "a tensor of floats"),
        ([random(9), random(9)], "for each of 1 controls"),
    ]:
        with pytest.raises(FormError, match=words):
            layer(*arguments)
    with pytest.raises(FormError, match="a number that it assembled"):
        differentiable(lambda: float(p.run()[1]), p.k)(random(9))
    k = random(9)
    (gradient,) = torch.autograd.grad(layer(k)[1] ** 2, k, create_graph=True)
    with pytest.raises(RuntimeError, match="twice"):
        gradient.sum().backward()
