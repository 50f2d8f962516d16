"""Measures: where a form integrates, and how exactly."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

from .. import _core
from .._convert import Tag, as_tags, instance, integer, wrong
from .._errors import FormError, user_line
from ._expr import Integration, Operand, operand
from ._form import Form
from ._mesh import Mesh

__all__ = ["Measure", "dS", "ds", "dx"]

# In the order of the C++ enumeration.
_SHORT_NAMES = {"cell": "dx", "exterior_facet": "ds", "interior_facet": "dS"}

Subdomain = Tag | Iterable[Tag] | None


class Region(Integration, ABC):
    """What an integrand is multiplied by: a measure, or a sum of them."""

    @abstractmethod
    def _terms(self) -> list["Measure"]: ...

    def __rmul__(self, integrand: Operand) -> Form:
        file, line, text = user_line()
        source = file.encode(errors="backslashreplace"), line, text.encode(errors="backslashreplace")
        first, *others = (Form(_core.integrate(operand(integrand), m._cpp, *source)) for m in self._terms())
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


def _quadrature_degree(metadata: Mapping[str, Any]) -> int | None:
    if unknown := set(metadata) - {"quadrature_degree", "quadrature_rule"}:
        raise FormError(f"a measure has no metadata {unknown.pop()!r}. It takes 'quadrature_degree'.")
    if (rule := metadata.get("quadrature_rule")) not in (None, "default"):
        raise FormError(
            f"the quadrature rule {rule!r} is not supported. Leave it out for Basix's default rule, "
            "whose degree you can choose."
        )
    degree = metadata.get("quadrature_degree")
    return None if degree in (None, "auto") else integer(degree, "a quadrature degree")


class Measure(Region):
    """`dx` over cells, `ds` over exterior facets and `dS` over interior ones.

    Calling a measure gives a changed copy: `dx(2)`, `ds((1, "wall"))` for a union of tags, `dx(degree=4)` for
    Basix's default quadrature of that degree, and `dx(domain=mesh)` for an integrand that names no mesh.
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
    ) -> None:
        kinds = [kind for kind, short in _SHORT_NAMES.items() if integral_type in (kind, short)]
        if not kinds:
            raise FormError(f"integrals of type {integral_type!r} are not supported. Use dx, ds or dS.")
        if subdomain_data is not None:
            raise FormError(
                "a measure takes no subdomain_data, since tags live on the mesh. Read them with read_mesh, "
                "or set them with mesh.mark_cells and mesh.mark_facets."
            )
        self._kind = kinds[0]
        self._mesh = None if domain is None else instance(domain, Mesh, "the domain of a measure")
        everywhere = subdomain_id is None or (isinstance(subdomain_id, str) and subdomain_id == "everywhere")
        self._tags = None if everywhere else as_tags(subdomain_id)
        settings = dict(instance(metadata or {}, dict, "a measure's metadata"))
        self._degree = _quadrature_degree(
            settings if degree is None else settings | {"quadrature_degree": degree}
        )
        entity = list(_SHORT_NAMES).index(self._kind)
        self._cpp = _core.Measure(
            entity, self._tags, self._degree, self._mesh._domain if self._mesh else None
        )

    def __call__(
        self,
        subdomain_id: Subdomain | Mesh = None,
        metadata: Mapping[str, Any] | None = None,
        domain: Mesh | None = None,
        subdomain_data: None = None,
        degree: int | None = None,
        scheme: str | None = None,
    ) -> "Measure":
        if isinstance(subdomain_id, Mesh):
            domain, subdomain_id = subdomain_id, None
        given = instance(metadata or {}, dict, "a measure's metadata")
        return Measure(
            self._kind,
            self._mesh if domain is None else domain,
            self._tags if subdomain_id is None else subdomain_id,
            self.metadata() | given | ({} if scheme is None else {"quadrature_rule": scheme}),
            subdomain_data,
            degree=degree,
        )

    def _terms(self) -> list["Measure"]:
        return [self]

    def integral_type(self) -> str:
        """One of "cell", "exterior_facet" and "interior_facet"."""
        return self._kind

    def ufl_domain(self) -> Mesh | None:
        return self._mesh

    def subdomain_id(self) -> Tag | tuple[Tag, ...]:
        """Its tag, a tuple of several, or "everywhere"."""
        if self._tags is None:
            return "everywhere"
        return self._tags[0] if len(self._tags) == 1 else tuple(self._tags)

    def metadata(self) -> dict[str, Any]:
        return {} if self._degree is None else {"quadrature_degree": self._degree}

    def __repr__(self) -> str:
        details = [] if self._tags is None else [repr(self.subdomain_id())]
        details += [] if self._degree is None else [f"degree={self._degree}"]
        return _SHORT_NAMES[self._kind] + (f"({', '.join(details)})" if details else "")


dx, ds, dS = Measure("dx"), Measure("ds"), Measure("dS")
