"""Translates forms that were written with FEniCS's `ufl` package, node by node."""

import functools
import weakref
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from numpy.typing import DTypeLike

from .. import _core
from .._convert import instance, is_complex, optional_module
from .._errors import FormError
from . import _operators, _terminals
from ._constant import Constant
from ._expr import Expr, Index, Operand, as_tensor, as_ufl
from ._form import Form
from ._measure import METADATA, Measure
from ._mesh import Mesh
from ._space import FunctionSpace
from ._terminals import Argument, Coefficient, Identity, PermutationSymbol, zero
from ._transform import derivative, diff, replace
from ._ufl_elements import element_from_ufl

__all__ = ["from_ufl"]

# fmt: off
_GEOMETRY = (
    "SpatialCoordinate", "FacetNormal", "CellDiameter", "CellVolume", "Circumradius", "FacetArea",
    "MinCellEdgeLength", "MaxCellEdgeLength", "MinFacetEdgeLength", "MaxFacetEdgeLength", "CellNormal",
    "CellVertices", "CellEdgeVectors", "FacetEdgeVectors", "Jacobian", "JacobianInverse",
    "JacobianDeterminant", "FacetJacobian", "FacetJacobianInverse", "FacetJacobianDeterminant",
)
_SPELLED_ALIKE = (
    "Sqrt", "Exp", "Ln", "Erf", "Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Atan2", "Sinh", "Cosh", "Tanh",
    "LT", "LE", "GT", "GE", "EQ", "NE", "Conditional", "Inner", "Dot", "Outer", "Cross", "Perp", "Sym",
    "Skew", "Grad", "Div", "Curl", "Conj", "Real", "Imag",
)
# What each of UFL's classes does to its translated operands.
_OPERATORS: dict[str, Callable[..., Any]] = {
    **{name: getattr(_operators, name.lower()) for name in _SPELLED_ALIKE},
    **{f"Bessel{kind}": getattr(_operators, f"bessel_{kind}") for kind in "JYIK"},
    "CellAvg": _operators.cell_avg, "FacetAvg": _operators.facet_avg,
    "Sum": Expr.__add__, "Division": Expr.__truediv__, "Power": Expr.__pow__, "Abs": abs,
    "MinValue": _operators.min_value, "MaxValue": _operators.max_value, "AndCondition": _operators.And,
    "OrCondition": _operators.Or, "NotCondition": _operators.Not, "Transposed": _operators.transpose,
    "Trace": _operators.tr, "Determinant": _operators.det, "Inverse": _operators.inv,
    "Cofactor": _operators.cofac, "Deviatoric": _operators.dev, "NablaGrad": _operators.nabla_grad,
    "NablaDiv": _operators.nabla_div, "VariableDerivative": diff, "ComponentTensor": as_tensor,
    "PositiveRestricted": lambda f: f("+"), "NegativeRestricted": lambda f: f("-"),
    "ListTensor": lambda *rows: as_tensor(rows), "ExprList": lambda *items: items,
    "ExprMapping": lambda *items: items,
}
# fmt: on

# One abstract mesh, coefficient or constant for each of UFL's, so that forms translated apart still agree.
_abstract: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()


def _product(a: Expr, b: Expr) -> Expr:
    """UFL's Product leaves a repeated index free, for an IndexSum to close."""
    return Expr(_core.product(a._expr, b._expr))


def _index_sum(e: Expr, indices: tuple[Index]) -> Expr:
    return functools.reduce(Expr.__add__, as_tensor(e, indices))


def _derivative(subject: Any, coefficients: Any, directions: Any, given_derivatives: Any) -> Any:
    if given_derivatives:
        raise FormError("the coefficient_derivatives of `derivative` are not supported. Use replace first.")
    return derivative(subject, coefficients, directions)


_OPERATORS |= {"Product": _product, "IndexSum": _index_sum, "CoefficientDerivative": _derivative}


# For a form on several meshes, ours for each of UFL's.
Meshes = Mesh | Mapping[Any, Mesh] | None


class Translator:
    """Of one form. It visits each node once, and does not recurse."""

    def __init__(self, mesh: Meshes, values: Mapping[Any, Operand], dtype: DTypeLike = float) -> None:
        self._mesh, self._values, self._dtype = mesh, values, dtype
        self._domain = None
        self._done: dict[int, Any] = {}
        self._indices: dict[int, Index] = defaultdict(Index)
        self._variables: dict[tuple[Expr, int], Expr] = {}

    def integral(self, integral: Any) -> Form:
        where = integral.subdomain_id()
        rule = {key: value for key, value in integral.metadata().items() if key in METADATA}
        if rule.get("quadrature_degree") == -1:  # FFCx's way to leave the choice to the compiler
            del rule["quadrature_degree"]
        measure = Measure(
            integral.integral_type(),
            self.mesh(integral.ufl_domain()),
            None if where == "otherwise" else where,
            rule,
            integral.subdomain_data(),
        )
        # Derivatives are taken of the form where they can be, since it passes its quadrature rule on to them.
        integrand, variations = integral.integrand(), []
        while type(integrand).__name__ == "CoefficientDerivative":
            integrand, *variation = integrand.ufl_operands
            variations.append(variation)
        form = self.expression(integrand) * measure
        for variation in reversed(variations):
            form = _derivative(form, *map(self.expression, variation))
        return form

    def mesh(self, domain: Any) -> Mesh:
        if type(domain).__name__ in ("MeshSequence", "MeshView"):
            raise FormError(f"UFL's {type(domain).__name__} is not supported. Use our MixedFunctionSpace.")
        if isinstance(self._mesh, Mapping):
            given: Mesh | None = instance(
                self._mesh.get(domain), Mesh, f"the mesh that is given for {domain}"
            )
        elif self._domain not in (None, domain):
            raise FormError(
                "this form is on several meshes. Map each to a submesh: from_ufl(form, {domain: mesh, ...})."
            )
        else:
            self._domain, given = domain, self._mesh
        if domain not in _abstract:
            _abstract[domain] = Mesh(element_from_ufl(domain.ufl_coordinate_element()))
        own = _abstract[domain]
        if given and (given.cell, given.gdim) != (own.cell, own.gdim):
            raise FormError(f"the form is written for {own.cell} cells in {own.gdim}D, not for {given!r}.")
        return given or own

    def expression(self, root: Any) -> Any:
        stack = [root]
        while stack:
            node = stack[-1]
            if waiting := [operand for operand in node.ufl_operands if id(operand) not in self._done]:
                stack += waiting
                continue
            stack.pop()
            if id(node) not in self._done:
                operands = [self._done[id(operand)] for operand in node.ufl_operands]
                terminal = node._ufl_is_terminal_
                self._done[id(node)] = self.terminal(node) if terminal else self._operator(node, operands)
        return self._done[id(root)]

    def terminal(self, node: Any) -> Any:
        match node._ufl_class_.__name__:
            case "FloatValue" | "IntValue" | "ComplexValue":
                return as_ufl(node.value())
            case "Zero":
                free = [self._indices[count] for count in node.ufl_free_indices]
                return zero(node.ufl_shape + node.ufl_index_dimensions)[..., *free]
            case "Identity":
                return Identity(node.ufl_shape[0])
            case "PermutationSymbol":
                return PermutationSymbol(node.ufl_shape[0])
            case "MultiIndex":
                return tuple(self._indices[i.count()] if hasattr(i, "count") else int(i) for i in node)
            case "Label":
                return node.count()
            case "Argument" if node.part() is not None:
                raise FormError(
                    "UFL's MixedFunctionSpace is not supported. Use basix.ufl.mixed_element, or ours."
                )
            case "Argument":
                return Argument(self._space(node), node.number())
            case "Coefficient":
                return self._data(node, lambda: Coefficient(self._space(node)))
            case "Constant":
                return self._data(
                    node,
                    lambda: Constant(self.mesh(node.ufl_domain()), shape=node.ufl_shape, dtype=self._dtype),
                )
            case name if name in _GEOMETRY:
                return getattr(_terminals, name)(self.mesh(*node.ufl_domains()))
            case name:
                raise FormError(f"UFL's {name} is not supported.")

    def _space(self, node: Any) -> FunctionSpace:
        space = node.ufl_function_space()
        return FunctionSpace(
            self.mesh(space.ufl_domain()), element_from_ufl(space.ufl_element()), dtype=self._dtype
        )

    def _data(self, node: Any, make: Callable[[], Expr]) -> Expr:
        fresh = make()
        if not self._mesh:
            return _abstract.setdefault(node, {}).setdefault(is_complex(self._dtype), fresh)
        if node not in self._values:
            raise FormError(
                f"from_ufl has no value for `{node}`, of shape {node.ufl_shape}. Put one in `values`."
            )
        # A plain number must still name the mesh, for `grad` to know its dimension.
        value = as_ufl(self._values[node])
        if value.ufl_shape != node.ufl_shape:
            raise FormError(
                f"`{node}` has shape {node.ufl_shape}, but its value has shape {value.ufl_shape}."
            )
        return value if value.ufl_domain() else value + 0 * fresh

    def _operator(self, node: Any, operands: list[Any]) -> Any:
        match node._ufl_class_.__name__:
            case "Variable":
                return self._variables.setdefault(
                    (operands[0], operands[1]), _operators.variable(operands[0])
                )
            case "Indexed":
                return self._indexed(node, *operands)
            case name if name in _OPERATORS:
                return _OPERATORS[name](*operands)
            case name:
                raise FormError(f"UFL's {name} is not supported.")

    def _indexed(self, node: Any, tensor: Expr, subscripts: tuple[Index | int, ...]) -> Expr:
        """UFL's Indexed leaves a repeated index free too, so each repeat is a new index tied to the first."""
        seen = {self._indices[count] for count in node.ufl_operands[0].ufl_free_indices}
        distinct, ties = list(subscripts), []
        for axis, index in enumerate(subscripts):
            if index in seen:
                distinct[axis] = copy = Index()
                ties.append((Identity(tensor.ufl_shape[axis])[index, copy], copy))
            elif isinstance(index, Index):
                seen.add(index)
        result = tensor[tuple(distinct)]
        for delta, copy in ties:
            result = _index_sum(_product(result, delta), (copy,))
        return result


def has_complex_numbers(expression: Any) -> bool:
    traversal = optional_module("ufl.corealg.traversal", "from_ufl", "fenics-ufl")
    return any(
        type(node).__name__ == "ComplexValue" for node in traversal.traverse_unique_terminals(expression)
    )


def from_ufl(
    form: Any,
    mesh: Meshes = None,
    values: Mapping[Any, Operand] | None = None,
    dtype: DTypeLike | None = None,
) -> Form:
    """A form that was built with `ufl` and `basix.ufl`, as one of ours.

    Alone, it gives a form on an abstract mesh, as in a form file. To assemble it, give the `mesh`, and in
    `values` a Function, Constant or number for each of its coefficients and constants. For a form on several
    meshes, `mesh` is a dict that gives one of our submeshes for each. The spaces are complex if any number or
    value is, unless `dtype` says otherwise.
    """
    ufl = optional_module("ufl", "from_ufl", "fenics-ufl")
    if not isinstance(form, ufl.Form):
        raise FormError(f"from_ufl takes a Form of the ufl package, not {type(form).__name__}.")
    if values and mesh is None:
        raise FormError(
            "from_ufl needs the mesh that these values live on. Write from_ufl(form, mesh, values)."
        )
    if not isinstance(mesh, Mapping | None):
        instance(mesh, Mesh, "the second argument of from_ufl")
    values = values or {}
    if dtype is None:
        written = any(has_complex_numbers(integral.integrand()) for integral in form.integrals())
        given = any(
            as_ufl(values[f])._expr.is_complex()
            for f in (*form.coefficients(), *form.constants())
            if f in values
        )
        dtype = complex if written or given else float
    ours = sum(map(Translator(mesh, values, dtype).integral, form.integrals()), Form(_core.Form()))
    match ours.arguments():
        case [only] if only.number() == 1:  # FFCx takes a lone trial function for a test function.
            return replace(ours, {only: Argument(only.function_space, 0)})
    return ours
