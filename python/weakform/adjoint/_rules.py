"""What a tape makes of each call that it sees. One that has no rule here is a read that it cannot follow."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from .. import _core
from ..fem._assembly import Vector, assemble
from ..fem._displacement import at_nodes
from ..fem._function import DirichletBC, Function
from ..fem._norms import errornorm, norm, project
from ..fem._petsc import any_is_kept
from ..fem._solving import LinearSolver, NonlinearSolver
from ..language._constant import Constant, mesh_and_value
from ..language._expr import Expr
from ..language._form import Form
from ..language._measure import dx
from ..language._mesh import Mesh
from ..language._operators import inner, sqrt
from ..language._terminals import TestFunction, TrialFunction
from ._call import GET_VALUE, SET_ARRAY, SET_VALUE, Call, unfollowed
from ._graph import Step
from ._inputs import Source, inputs_of, read_obstacles
from ._number import TapedNumber
from ._record import KEPT_PETSC, Record
from ._solves import Problem, Solve
from ._steps import Assembly, Copy, Interpolation, Move, Transfer

COMPLEX_CONSTANT = "the tape cannot follow a complex Constant. Write a + 1j * b, with two real ones."

Rule: TypeAlias = Callable[[Call], Any]
R = TypeVar("R", bound=Rule)
_RULES: dict[object, Rule] = {}


def _rule(*calls: Any) -> Callable[[R], R]:
    """Each is a recorded function, or the name of one from a higher layer."""

    def register(rule: R) -> R:
        _RULES.update({call if isinstance(call, str) else call.__wrapped__: rule for call in calls})
        return rule

    return register


def intercept(record: Record, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    rule = _RULES.get(function) or _RULES.get(function.__qualname__, unfollowed)
    return rule(Call(record, function, args, kwargs))


@_rule(*SET_ARRAY)
def _overwrite(call: Call) -> None:
    target, values = call.args
    if isinstance(values, Vector):
        call.record.glimpse(_core.Tracked(values._cpp), "`array`")
    call.run()
    call.record.write(_core.Tracked(target._cpp), Step())


@_rule(GET_VALUE)
def _get_constant(call: Call) -> Any:
    (constant,) = call.args
    if constant.ufl_shape or constant._expr.is_complex():
        return unfollowed(call)
    number = float(call.run())
    return call.number(number, Transfer(call.record.read([_core.Tracked(constant._cpp)])[0], spread=False))


@_rule(SET_VALUE, Constant.__init__)
def _set_constant(call: Call) -> None:
    constant, (_, value) = call.args[0], mesh_and_value(call.named.get("mesh"), call.named["value"])
    step = Step()
    if isinstance(value, TapedNumber) and value._record() is call.record:
        step = Transfer(value._value, spread=True)
        call.args = [value._float if x is value else x for x in call.args]
        call.kwargs = {name: value._float if x is value else x for name, x in call.kwargs.items()}
    elif isinstance(value, Constant):
        step = Transfer(call.record.read([_core.Tracked(value._cpp)])[0], spread=not value.ufl_shape)
    call.run()
    if constant._expr.is_complex():
        step = Step(obstacles=dict.fromkeys(step.reads, COMPLEX_CONSTANT))
    if _core.constant_of(constant._expr):
        call.record.write(_core.Tracked(constant._cpp), step)


@_rule(Function.interpolate, Function.assign)
def _interpolate(call: Call) -> Function:
    target, value = list(call.named.values())[:2]
    V, cells = target.function_space, call.named.get("cells")
    if isinstance(value, Function) and value.function_space == V and not V._path and cells is None:
        step: Step = Copy(call.record, value, target)
    elif "cells" not in call.named and not isinstance(value, Function):
        return target.interpolate(value)
    else:
        step = Interpolation(call.record, value, target, call.named.get("backend"), cells)
    call.watch()
    call.record.write(_core.Tracked(target._cpp), step)
    return target


@_rule(Mesh.move)
def _move(call: Call) -> Any:
    mesh, displacement = call.named.values()
    # A gradient by a periodic mesh is periodic, which a displacement need not be.
    if not isinstance(displacement, Expr) or mesh._cpp.is_periodic():
        return unfollowed(call)
    steps = at_nodes(displacement, mesh)
    step = Move(call.record.read(inputs_of(steps)))
    _core.displace(mesh._cpp, steps._cpp)
    call.record.write(_core.Tracked(mesh._cpp), step)
    return None


@_rule(assemble)
def _assemble(call: Call) -> Any:
    form = call.named["form"]
    if not isinstance(form, Form) or form.empty() or form._cpp.rank() > 1:
        return unfollowed(call)
    step = Assembly(call.record, form, call.named["backend"], call.named["strategy"])
    result = call.run()
    if isinstance(result, complex):
        for value in step.reads:
            value.escapes(len(call.record.steps), "a complex number. Integrate its real part or its modulus")
        return result
    if not isinstance(result, Vector):
        return call.number(result, step)
    step.out = result
    call.record.write(_core.Tracked(result._cpp), step)
    return result


def _root(call: Call, square: _core.Form) -> Any:
    return sqrt(abs(assemble(Form(square), backend=call.named["backend"])))


@_rule(norm)
def _norm(call: Call) -> Any:
    e = call.named["e"]
    if not isinstance(e, Expr):
        return call.run()
    return _root(call, _core.squared_norm(e._expr, str(call.named["norm_type"])))


@_rule(errornorm)
def _errornorm(call: Call) -> Any:
    f, other, rise = call.named["uh"], call.named["exact"], call.named["degree_rise"]
    if not isinstance(f, Function):
        f, other = other, f
    if not isinstance(f, Function) or not isinstance(rise, int):
        return unfollowed(call)
    source = Source.of(other, f.function_space.mesh)
    if source.expression is not None:
        written = other._cpp if isinstance(other, Function) else source.expression._expr
        square = _core.squared_error(f._cpp, written, str(call.named["norm_type"]), rise)
        # The core may have had to copy a side.
        if {x.identity() for x in inputs_of(f, other)} <= {x.identity() for x in _core.inputs_of(square)}:
            return _root(call, square)
    reason = source.obstacles[0][1] if source.obstacles else "`errornorm` reads a copy. Use norm(a - b)."
    obstacles = read_obstacles(call.record, Source.refused(reason, f, other).obstacles)
    return call.number(call.watch(), Step(obstacles=obstacles))


@_rule(project)
def _project(call: Call) -> Function:
    result = call.watch()
    V, bcs = result.function_space, call.named["bcs"]
    bcs = [bcs] if isinstance(bcs, DirichletBC) else list(bcs or ())
    source = Source.of(call.named["value"], V.mesh)
    if (e := source.expression) is None:
        refused = Source.refused(source.obstacles[0][1], call.named["value"], bcs, V)
        call.record.write(
            _core.Tracked(result._cpp), Step(obstacles=read_obstacles(call.record, refused.obstacles))
        )
        return result
    u, v = TrialFunction(V), TestFunction(V)
    load = inner(e if e.ufl_shape == V.value_shape else e * np.ones(V.value_shape), v) * dx
    settings = {"options": call.named["options"], "backend": call.named["backend"]}
    arguments = {"equation": inner(u, v) * dx == load, "u": result, "bcs": bcs, **settings}
    step = Solve(call.record, Problem(LinearSolver, arguments))
    step.keep(call.samples)
    call.record.write(_core.Tracked(result._cpp), step)
    return result


@_rule(LinearSolver.solve, NonlinearSolver.solve)
def _solve(call: Call) -> Any:
    (solver,) = call.args
    problem = Problem.of(call.record, solver)
    step = Solve(call.record, problem)
    report = call.watch()
    step.keep(call.samples)
    problem.adopt(solver, call.record.solvers)
    call.record.write(problem.target, step)
    if any_is_kept(solver._views):
        step.result.escapes(len(call.record.steps), KEPT_PETSC)
    return report


@_rule("save", "write", "TimeSeries.write")
def _write_file(call: Call) -> Any:
    for tracked in inputs_of(call.args, call.kwargs):
        call.record.file(tracked)
    return call.run()


@_rule("load", "read_mesh")
def _read_file(call: Call) -> Any:
    kind = "a checkpoint" if call.function.__name__ == "load" else "a file"
    call.record.read_file(f"values through {kind}")
    return call.run()
