"""Measures: where a form integrates, and how exactly."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

from numpy.typing import ArrayLike

from .. import _core
from .._convert import Reals, Tag, as_tags, instance, integer, reals, wrong
from .._errors import FormError, user_line
from ._expr import Integration, Operand, operand
from ._form import Form
from ._mesh import Mesh
from ._scheme import as_scheme

__all__ = ["Measure", "dP", "dS", "ds", "dx"]

# The first three are in the order of the C++ enumeration.
_SHORT_NAMES = {"cell": "dx", "exterior_facet": "ds", "interior_facet": "dS", "vertex": "dP"}
_RULE = "quadrature_rule", "quadrature_points", "quadrature_weights"
METADATA = "quadrature_degree", "max_quadrature_degree", *_RULE

Subdomain = Tag | Iterable[Tag] | None


class Region(Integration, ABC):
    """What an integrand is multiplied by: a measure, or a sum of them."""

    @abstractmethod
    def _terms(self) -> list["Measure"]: ...

    def __rmul__(self, integrand: Operand) -> Form:
        file, line, text = user_line()
        source = file.encode(errors="backslashreplace"), line, text.encode(errors="backslashreplace")
        first, *others = (measure._integrate(operand(integrand), source) for measure in self._terms())
        return sum(others, first)

    def __mul__(self, other: object) -> Form:
        raise FormError("a measure comes last in its term. Write f * v * dx.")

    def __add__(self, other: "Region") -> "Region":
        if not isinstance(other, Region):
            advice = "Multiply each measure by its integrand first."
            raise wrong("what is added to a measure", "a measure", other, advice=advice)
        return MeasureSum(self._terms() + other._terms())

    def __radd__(self, other: Any) -> "Region":
        return self if isinstance(other, int) and other == 0 else self + other


class MeasureSum(Region):
    def __init__(self, measures: list["Measure"]) -> None:
        self._measures = measures

    def _terms(self) -> list["Measure"]:
        return self._measures

    def __repr__(self) -> str:
        return f"({' + '.join(map(repr, self._measures))})"


def _degree(value: object) -> int | None:
    return None if value in (None, "auto") else integer(value, "a quadrature degree")


class Measure(Region):
    """`dx` over cells, `ds` over exterior facets and `dS` over interior ones; `dP(points)` sums over points.

    Calling a measure gives a changed copy: `dx(2)`, `ds((1, "wall"))` for a union of tags, `dx(degree=4)` for
    Basix's default quadrature of that degree, and `dx(domain=mesh)` for an integrand that names no mesh.
    A `scheme` is "vertex", "GLL", "Gauss-Jacobi" or "Xiao-Gimbutas". In `metadata`, "max_quadrature_degree"
    caps the compiler's choice, and "quadrature_points" with "quadrature_weights" give a rule of your own.
    """

    def __init__(
        self,
        integral_type: str,
        domain: Mesh | None = None,
        subdomain_id: Subdomain = "everywhere",
        metadata: Mapping[str, Any] | None = None,
        subdomain_data: None = None,
        *,
        degree: int | None = None,
        points: ArrayLike | None = None,
    ) -> None:
        kinds = [kind for kind, short in _SHORT_NAMES.items() if integral_type in (kind, short)]
        if not kinds:
            raise FormError(f"integrals of type {integral_type!r} are not supported. Use dx, ds, dS or dP.")
        if subdomain_data is not None:
            raise FormError(
                "a measure takes no subdomain_data, since tags live on the mesh. Read them with read_mesh, "
                "or set them with mesh.mark_cells and mesh.mark_facets."
            )
        self._kind = kinds[0]
        self._mesh = None if domain is None else instance(domain, Mesh, "the domain of a measure")
        everywhere = subdomain_id is None or (isinstance(subdomain_id, str) and subdomain_id == "everywhere")
        self._tags = None if everywhere else as_tags(subdomain_id)
        given = instance(metadata or {}, dict, "a measure's metadata")
        if unknown := given.keys() - METADATA:
            raise FormError(f"a measure has no metadata {unknown.pop()!r}. It takes {', '.join(METADATA)}.")
        given = given if degree is None else given | {"quadrature_degree": degree}
        self._metadata = {key: value for key, value in given.items() if value is not None}
        self._points: Reals | None = None if points is None else reals(points, "the points of dP").copy()
        if self._kind != "vertex":
            plain = _core.Measure(list(_SHORT_NAMES).index(self._kind))
        elif self._tags is None:
            plain = _core.dP(self._points)
        else:
            raise FormError("vertices have no tags. Give dP their coordinates: dP(points).")
        self._cpp = plain.changed(
            self._tags,
            _degree(given.get("quadrature_degree")),
            self._mesh._domain if self._mesh else None,
            as_scheme(*map(given.get, _RULE)),
            _degree(given.get("max_quadrature_degree")),
        )

    def _integrate(self, integrand: _core.Expr, source: tuple[bytes, int, bytes]) -> Form:
        form = Form(_core.integrate(integrand, self._cpp, *source))
        if (x := self._points) is not None and x.size > 0:
            gdim = form.ufl_domain().gdim
            if x.shape[-1:] != (gdim,) and (gdim > 1 or x.ndim > 1):
                raise FormError(f"the points of dP on this mesh have shape (n, {gdim}), not {x.shape}.")
        return form

    def __call__(
        self,
        subdomain_id: Any = None,
        metadata: Mapping[str, Any] | None = None,
        domain: Mesh | None = None,
        subdomain_data: None = None,
        degree: int | None = None,
        scheme: str | None = None,
    ) -> "Measure":
        if isinstance(subdomain_id, Mesh):
            domain, subdomain_id = subdomain_id, None
        points = self._points
        if self._kind == "vertex" and subdomain_id is not None and not isinstance(subdomain_id, int | str):
            points, subdomain_id = subdomain_id, None
        given = instance(metadata or {}, dict, "a measure's metadata")
        return Measure(
            self._kind,
            self._mesh if domain is None else domain,
            self._tags if subdomain_id is None else subdomain_id,
            self.metadata() | given | ({} if scheme is None else {"quadrature_rule": scheme}),
            subdomain_data,
            degree=degree,
            points=points,
        )

    def _terms(self) -> list["Measure"]:
        return [self]

    def integral_type(self) -> str:
        """One of "cell", "exterior_facet", "interior_facet" and "vertex"."""
        return self._kind

    def ufl_domain(self) -> Mesh | None:
        return self._mesh

    def subdomain_id(self) -> Tag | tuple[Tag, ...]:
        """Its tag, a tuple of several, or "everywhere"."""
        if self._tags is None:
            return "everywhere"
        return self._tags[0] if len(self._tags) == 1 else tuple(self._tags)

    def metadata(self) -> dict[str, Any]:
        return dict(self._metadata)

    def __repr__(self) -> str:
        details = [] if self._tags is None else [repr(self.subdomain_id())]
        details += [] if self._points is None else ["points"]
        for name, key in ("degree", "quadrature_degree"), ("scheme", "quadrature_rule"):
            details += [f"{name}={self._metadata[key]!r}"] if key in self._metadata else []
        return _SHORT_NAMES[self._kind] + (f"({', '.join(details)})" if details else "")


dx, ds, dS, dP = Measure("dx"), Measure("ds"), Measure("dS"), Measure("dP")
