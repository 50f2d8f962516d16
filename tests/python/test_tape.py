"""What a tape cannot follow is an error, and never a wrong gradient. What is harmless is let through."""

import gc
import math
import threading
import weakref

import numpy as np
import pytest
from differences import noisy
from pytest import approx

from weakform import *


class Run:
    """u = k^2 depends on the control k, and J is the integral of u f."""

    def __init__(self):
        self.mesh = UnitSquareMesh(2, 2)
        self.V = V = FunctionSpace(self.mesh, "P", 1)
        self.k, self.u, self.f = noisy(V, mean=1), Function(V), noisy(V, 1, mean=1)
        self.c, self.pair = Constant(self.mesh, 1.0), Constant(self.mesh, (1.0, 2.0))
        self.v = TestFunction(V)
        self.mass = self.u * TrialFunction(V) * self.v * dx

    def gradient(self, meddle=lambda run: None, control=None):
        with Tape() as tape:
            self.u.interpolate(self.k**2)
            meddle(self)
            J = self.J()
        return tape.gradient(J, control or self.k)

    def J(self):
        return assemble(self.u * self.f * dx)


def fill(array, values):
    array[...] = values


def in_a_thread(work):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


def while_paused(work):
    with Tape.paused():
        work()


def through_a_matrix(r):
    A, b = assemble_system(r.mass, r.v * dx)
    solve(A, r.f, b)


def through_another_mesh(r):
    r.f.interpolate(Function(FunctionSpace(UnitSquareMesh(3, 3), "P", 1)).interpolate(r.u))


UNFOLLOWED = {
    "array": (lambda r: fill(r.f.array, r.u.array), "cannot follow `array`"),
    "array in place": (lambda r: fill(r.u.array, 2.0), "cannot follow `array`"),
    "the control's array": (lambda r: fill(r.f.array, r.k.array), "cannot follow `array`"),
    "DLPack": (lambda r: fill(r.f.array, np.from_dlpack(r.u)), "cannot follow DLPack"),
    "at": (lambda r: r.f.assign(r.u.at([0.5, 0.5]).item()), "cannot follow `at`"),
    "a callable": (lambda r: r.f.interpolate(lambda x: r.u.at(x.T)), "`at` within a callable"),
    "float": (lambda r: r.f.assign(float(r.J())), "made a float"),
    "math": (lambda r: r.c.assign(math.sqrt(r.J())), "made a float"),
    "a number in an expression": (lambda r: r.f.interpolate(r.J() * r.f), "made a float"),
    "numbers in an array": (lambda r: r.pair.assign([r.J(), 1.0]), "made a float"),
    "a constant's float": (lambda r: r.f.assign(float(r.c.assign(r.J()))), "made a float"),
    "a constant's view": (lambda r: r.f.assign(r.pair.assign(r.J()).value[0]), "cannot follow `value`"),
    "a vector": (lambda r: fill(r.f.array, assemble(r.u * r.v * dx)), "cannot follow `array`"),
    "a matrix": (lambda r: fill(r.f.array, assemble(r.mass) @ r.f), "an assembled matrix"),
    "a system": (through_a_matrix, "`assemble_system`"),
    "an operator": (lambda r: operator(r.mass).apply(r.f.copy(), out=r.f), "`operator`"),
    "eigensolve": (lambda r: eigensolve(r.mass, r.mass, n=1), "`eigensolve`"),
    "a transposed solve": (
        lambda r: LinearSolver(r.mass == r.v * dx, r.f).solve_transposed(assemble(r.v * dx), r.f),
        "`solve_transposed`",
    ),
    "an assembled matrix's load": (
        lambda r: solve(assemble(replace(r.mass, {r.u: r.f})), r.f, assemble(r.u * r.v * dx)),
        "a solve with an assembled matrix",
    ),
    "bounds": (lambda r: solve(r.mass == r.v * dx, r.f, bounds=(r.u, None)), "by its `bounds`"),
    "element tensors": (lambda r: element_tensors(r.u * r.v * dx), "`element_tensors`"),
    "a condition's values": (lambda r: DirichletBC(r.V, r.u, "on_boundary").values(), "`values`"),
    "a mesh that moves with it": (lambda r: r.mesh.move(lambda x: x * r.u.array.max()), "within a callable"),
    "another mesh": (through_another_mesh, "from one mesh to another"),
    "a thread": (lambda r: in_a_thread(lambda: r.f.assign(r.u)), "`assign` in another thread"),
    "a paused write": (lambda r: while_paused(lambda: fill(r.u.array, 2.0)), "changed in a way"),
    "a second value of the control": (lambda r: r.f.assign(r.k.assign(2.0)), "gets new values here"),
}


@pytest.mark.parametrize("case", UNFOLLOWED)
def test_what_cannot_be_followed_is_refused(case):
    meddle, words = UNFOLLOWED[case]
    with pytest.raises(FormError, match=f"(?s)test_tape.py:\\d+: there is no gradient by <Function.*{words}"):
        Run().gradient(meddle)


@pytest.mark.parametrize("name", ["k", "u"])
@pytest.mark.parametrize("view_of", [lambda f: f.array[1:], np.from_dlpack])
def test_a_view_from_before_is_refused(name, view_of):
    run = Run()
    view = view_of(getattr(run, name))
    with pytest.raises(FormError, match="view .* is being kept"):
        run.gradient()
    del view
    assert run.gradient().array.all()


def test_views_of_controls_that_the_tape_never_sees():
    run = Run()
    other, views = Function(run.V), [run.pair.value[1:]]
    views.append(other.array)
    for control in other, run.pair:
        with pytest.raises(FormError, match="view .* is being kept"):
            run.gradient(control=control)
    views.clear()
    with pytest.warns(UserWarning, match="never reads"):
        assert not np.any(run.gradient(control=other)) and not run.gradient(control=run.pair).any()
    with pytest.raises(FormError, match="cannot follow `array`"):
        run.gradient(lambda r: fill(r.f.array, other.array), other)


BY_THE_MESH = {
    "points": (lambda r: r.mesh.points, "cannot follow `points`"),
    "dof_coordinates": (lambda r: r.V.dof_coordinates(), "`dof_coordinates`"),
    "move": (lambda r: r.mesh.move(lambda x: 2 * x), "cannot follow `move`"),
    "a callable": (lambda r: r.f.interpolate(lambda x: x[0]), "a Python callable"),
    "a callable condition": (
        lambda r: solve(r.mass == r.v * dx, r.f, DirichletBC(r.V, lambda x: x[0], "on_boundary")),
        "a Python callable",
    ),
}


@pytest.mark.parametrize("case", BY_THE_MESH)
def test_what_reads_coordinates_stops_only_a_shape_gradient(case):
    meddle, words = BY_THE_MESH[case]
    run = Run()
    with pytest.raises(FormError, match=f"(?s)no gradient by the mesh.*{words}"):
        run.gradient(meddle, run.mesh)
    assert Run().gradient(meddle).array.any()


def test_a_checkpoint_is_refused_only_once_it_is_loaded(tmp_path):
    def store(r):
        save(tmp_path / "u.h5", r.mesh, r.u.copy("u"))

    try:
        assert Run().gradient(store).array.all()
    except BackendError as error:
        pytest.skip(str(error))
    with pytest.raises(FormError, match="through a checkpoint"):
        Run().gradient(lambda r: (store(r), r.f.assign(load(tmp_path / "u.h5", r.mesh).functions["u"])))


def test_tags_must_stay():
    run = Run()
    with Tape() as tape:
        J = run.J()
    run.mesh.mark_cells(1, [0])
    with pytest.raises(FormError, match="marked since"):
        tape.gradient(J, run.f)


def test_looking_and_feeding_data_are_harmless():
    expected = Run().gradient().array

    def look(r):
        J = r.J()
        assert f"{J:.1f}" == str(round(10 * J) / 10) and 0 < J < np.inf and J != 0 and np.isfinite(J)
        with Tape.paused():
            assert r.u.array.max() > 0 and float(J) > 0
        r.f.array[:] *= 2
        r.J()
        r.f.array = r.f.array / 2

    assert Run().gradient(look).array == approx(expected)


def test_each_step_has_the_data_that_it_read_and_nothing_is_left_changed():
    run = Run()
    data = run.f.array
    with Tape() as tape:
        J = 0
        for value in 1.0, 2.0:
            data[:] = value
            J += run.J()
        float(J)
    data[:] = 7.0
    run.u.assign(5.0)
    assert tape.gradient(J, run.u).array.sum() == approx(3)
    assert (data == 7).all() and (run.u.array == 5).all()


def test_a_control_may_be_set_or_computed_on_the_tape():
    run = Run()
    with Tape() as tape:
        run.k.array = 3.0
        run.f.assign(1.0)
        run.u.interpolate(run.k**2)
        J = run.J()
    by_k, by_u, again = tape.gradient(2 * J, [run.k, run.u, run.k])
    assert [g.array.sum() for g in (by_k, by_u, again)] == approx([12, 2, 12])


def test_a_solve_that_fails_leaves_no_trace():
    def fail(r):
        with pytest.raises(ConvergenceError):
            solve((r.u**2 + 1) * r.v * dx == 0, r.u, options={"snes_max_it": 2})

    assert Run().gradient(fail).array == approx(Run().gradient().array)


def test_numbers_do_not_keep_their_tape():
    run = Run()
    with Tape() as tape:
        J = run.J() + 1
    record = weakref.ref(tape._record)
    gc.disable()
    try:
        del tape
        assert record() is None
    finally:
        gc.enable()
    assert type(2 * J) is float and type(run.J()) is float


def test_misuse():
    run = Run()
    with Tape() as tape:
        J = run.J()
        with pytest.raises(FormError, match="do not nest"), Tape():
            pass
        gradient = tape.gradient(J, run.u)
        with pytest.raises(FormError, match="no second derivatives"):
            tape.gradient(J * gradient.array[0], run.u)
    for wrong in float(J), run.J(), run.u:
        with pytest.raises(FormError, match="a number that this tape recorded"):
            tape.gradient(wrong, run.u)
    with pytest.raises(FormError, match="a number that this tape recorded"):
        Tape().gradient(J, run.u)
    with pytest.raises(FormError, match="a Function, a Constant or a Mesh"):
        tape.gradient(J, 2 * run.u)
    with pytest.raises(FormError, match="a part of a function"):
        tape.gradient(J, Function(FunctionSpace(run.mesh, "P", 1, shape=(2,))).sub(0))
    with pytest.raises(FormError, match="a number of bytes"):
        Tape(memory=-1)


@pytest.mark.parametrize("series", [False, True])
def test_values_that_come_back_from_a_file_are_refused(series, tmp_path):
    def out(r):
        named = r.u.copy("u")
        TimeSeries(tmp_path / "u.pvd").write(0, named) if series else write(tmp_path / "u.vtu", named)

    def out_and_in(r):
        out(r)
        (path,) = tmp_path.rglob("*.vtu")
        r.f.interpolate(read_mesh(path).fields["u"])

    assert Run().gradient(out).array == approx(Run().gradient().array)
    with pytest.raises(FormError, match="cannot follow values through a file"):
        Run().gradient(out_and_in)
    assert (
        Run().gradient(lambda r: (write(tmp_path / "f.vtu", r.f), read_mesh(tmp_path / "f.vtu"))).array.any()
    )


def test_what_petsc4py_may_read_is_refused():
    pytest.importorskip("petsc4py")
    run = Run()
    solver = LinearSolver(run.mass == run.v * dx, run.f)
    plain = run.gradient(lambda r: solver.solve()).array
    try:
        ksp = solver.ksp
    except BackendError:
        pytest.skip("the solvers do not use petsc4py's PETSc")
    ksp.setType("cg")
    with pytest.raises(FormError, match="`ksp` or `snes` is being kept"):
        run.gradient(lambda r: solver.solve())
    del ksp
    assert run.gradient(lambda r: solver.solve()).array == approx(plain)
    with pytest.raises(FormError, match="cannot follow petsc4py's objects"):
        run.gradient(lambda r: r.f.assign(solver.ksp.getOperators()[0].norm()))
