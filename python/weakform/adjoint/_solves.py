"""The step that solves an equation."""

import functools
import weakref
from collections.abc import Callable, Container, Hashable, Iterator, Mapping
from typing import Any, TypeAlias

from .. import _core
from .._convert import Reals
from ..fem._assembly import Vector, assembly_options
from ..fem._function import DirichletBC, Function
from ..fem._slip import SlipBC
from ..fem._solving import LinearSolver, NonlinearSolver
from ..language._constant import Constant
from ..language._expr import Expr
from ..language._form import Equation, Form
from ..language._hooks import recording
from ..language._mesh import Mesh
from ._graph import Cache, Contributions, Past, State, Step, Value
from ._inputs import Source, bare, inputs_of, read_obstacles
from ._record import Record

Solver: TypeAlias = LinearSolver | NonlinearSolver
# What each of the user's callables gave.
Samples: TypeAlias = dict[Callable[..., Any], Reals]

MATRIX = "the tape cannot follow a solve with an assembled matrix. Give it the bilinear form instead."
SLIP = "the tape cannot differentiate the values or the normals of a SlipBC."
OWN_BOUNDS = "the tape cannot follow a solve with bounds whose matrix reads the function that it solves for."


def _key(thing: object) -> Hashable:
    if isinstance(thing, Equation):
        return _key([thing.lhs, thing.rhs])
    if isinstance(thing, list | tuple | Mapping):
        return tuple(map(_key, thing.items() if isinstance(thing, Mapping) else thing))
    return bare(thing) if isinstance(thing, Form | str | float | int) else id(thing)


def _moving(value: object, mesh: Mesh) -> Iterator[_core.Tracked]:
    """What the dofs of these values move with. Those of a function or a constant stay as its mesh moves."""
    if isinstance(value, list | tuple | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _moving(item, mesh)
    elif isinstance(value, Function | Constant) and value.ufl_domain() in (mesh, None):
        yield _core.Tracked(value._cpp)
    elif isinstance(value, Expr) or callable(value):
        yield from inputs_of(value, mesh)


class Problem:
    """What solves with the same arguments share. Their solver is made again if it has been let go of."""

    def __init__(self, kind: type[Solver], arguments: Mapping[str, Any]) -> None:
        self._kind, self._arguments = kind, bare(arguments)
        self._solver: Callable[[], Solver | None] = lambda: None
        self.samples: Samples = {}
        equation, u = arguments["equation"], arguments["u"]
        mesh = u.function_space.mesh
        self.target = _core.Tracked(u._cpp)
        self.nonlinear, self.assembled = issubclass(kind, NonlinearSolver), not isinstance(equation, Equation)
        self.bounded = arguments.get("bounds") is not None

        sides = [] if self.assembled else [equation.lhs, equation.rhs]
        self.loads = inputs_of([side for side in sides if isinstance(side, Vector)])
        self.inputs = inputs_of([side for side in sides if isinstance(side, Form)], mesh)
        self.setting = inputs_of(arguments.get("J"), arguments.get("preconditioner"))
        if self.nonlinear:
            self.inputs, self.setting = map(self._without_target, (self.inputs, self.setting))
        self.bcs: list[DirichletBC] = [] if self.assembled else arguments["bcs"]
        self.conditions = [
            Source.refused(SLIP, bc)
            if isinstance(bc, SlipBC)
            else Source.of(bc._value, bc.function_space.mesh)
            for bc in self.bcs
        ]
        self.obstacles = [obstacle for source in self.conditions for obstacle in source.obstacles]
        for name in "nullspace", "bounds":
            reason = f"the tape cannot differentiate a solve by its `{name}`."
            self.obstacles += [(tracked, reason) for tracked in _moving(arguments.get(name), mesh)]
        if self.assembled:
            self.obstacles += Source.refused(MATRIX, arguments["bcs"], mesh).obstacles
        elif self.bounded and not self.nonlinear and u in equation.lhs.coefficients():
            self.obstacles += Source.refused(OWN_BOUNDS, equation, self.bcs).obstacles

    @staticmethod
    def of(record: Record, solver: Solver) -> "Problem":
        if solver not in record.problems:
            make = functools.partial(Problem, type(solver), solver._arguments)
            record.problems[solver] = record.derived.get(_key(solver._arguments), make)
        return record.problems[solver]

    def _make(self, **changes: Any) -> Solver:
        return self._kind(**bare(self._arguments | changes))

    def _without_target(self, inputs: list[_core.Tracked]) -> list[_core.Tracked]:
        return [tracked for tracked in inputs if tracked.identity() != self.target.identity()]

    def adopt(self, solver: Solver, solvers: Cache) -> None:
        self._solver = weakref.ref(solver)
        solvers.put(self, solver)

    def solver(self, past: Past) -> Solver:
        solver = self._solver() or self._make()
        self.adopt(solver, past.solvers)
        return solver

    def exact_solver(self, past: Past) -> Solver:
        """The user's Jacobian may be only good enough for Newton's method."""
        if self._arguments.get("J") is None:
            return self.solver(past)
        return past.solvers.get((self, "exact"), lambda: self._make(J=None))

    def adjoint(self) -> _core.EquationAdjoint:
        equation, settings = self._arguments["equation"], self._arguments
        return _core.EquationAdjoint(
            equation.lhs._cpp,
            equation.rhs._cpp if isinstance(equation.rhs, Form) else _core.Form(),
            settings["u"]._cpp,
            [f._cpp for f in settings.get("nullspace", ())],
            assembly_options(settings.get("backend"), settings.get("strategy")),
        )


class Solve(Step):
    def __init__(self, record: Record, problem: Problem) -> None:
        self._problem = problem
        self._inputs, self._loads = record.read(problem.inputs), record.read(problem.loads)
        self._conditions = [record.read(source.inputs) for source in problem.conditions]
        self._guess = record.present(problem.target) if problem.nonlinear else None
        super().__init__(
            [*self._inputs, *self._loads, *(state for states in self._conditions for state in states)],
            read_obstacles(record, problem.obstacles),
            [*map(record.present, problem.setting), *filter(None, [self._guess])],
        )
        self.repeatable = not problem.assembled
        self.note_tags()
        self._samples: Samples = {}

    def keep(self, samples: Samples) -> None:
        """A condition's callable may give something else the next time, so it is never called again."""
        last = self._problem.samples
        if samples.keys() != last.keys() or any(samples[f].tobytes() != last[f].tobytes() for f in samples):
            self._problem.samples = samples
        self._samples = self._problem.samples

    def needed_to_pull(self) -> list[State]:
        assert isinstance(self.result, State)
        states = [state for state in self.needed_to_run() if state is not self._guess or state in self.reads]
        return [self.result, *states]

    def _as_before(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        return self._samples[function] if function in self._samples else function(*args, **kwargs)

    def run(self, past: Past) -> None:
        with recording(self._as_before):
            self._problem.solver(past).solve()

    def pull(self, by_result: _core.Sensitivity, wanted: Container[Value], past: Past) -> Contributions:
        assert isinstance(self.result, State)
        problem = self._problem
        adjoint = past.derived.get(problem, problem.adjoint)
        _core.Tracked(adjoint.solution()).restore(past.snapshot(self.result))
        if problem.nonlinear or problem.bounded:
            past.place(self.result)
        with recording(self._as_before):
            load = by_result.as_vector(problem.target)
            problem.exact_solver(past)._cpp.solve_transposed(load, adjoint.multiplier())
        for state in self._inputs:
            past.place(state)
        for state in self._inputs:
            if state in wanted:
                yield state, adjoint.by(state.tracked, by_result)
        for state in self._loads:
            if state in wanted:
                yield state, adjoint.by_load()
        if any(state in wanted for states in self._conditions for state in states):
            yield from self._pull_conditions(adjoint.by_fixed_values(by_result), wanted, past)

    def _pull_conditions(
        self, by_fixed: _core.Sensitivity, wanted: Container[Value], past: Past
    ) -> Contributions:
        # From the last, which holds where they overlap.
        conditions = zip(self._problem.bcs, self._problem.conditions, self._conditions, strict=True)
        for bc, source, states in reversed(list(conditions)):
            if isinstance(bc, SlipBC):
                continue
            e = _core.Expr(0.0) if source.expression is None else source.expression._expr
            adjoint = past.derived.get(bc, functools.partial(_core.InterpolationAdjoint, e, bc._cpp))
            for state in states:
                past.place(state)
            for state in states:
                if state in wanted:
                    yield state, adjoint.by(state.tracked, by_fixed)
            adjoint.clear(by_fixed)
