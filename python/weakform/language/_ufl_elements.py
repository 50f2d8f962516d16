"""The elements of `basix.ufl` as ours."""

import contextlib
import itertools
from typing import Any

from .._convert import Shape, optional_module
from .._errors import FormError
from ._element import Element, EnrichedElement, FiniteElement, MixedElement

# What an enriched element may have been made of.
_FAMILIES = ("P", "bubble", "DG", "CR", "serendipity", "DPC", "RT", "BDM", "N1E", "N2E", "Regge", "HHJ")


def element_from_ufl(element: Any, shape: Shape = (), symmetry: bool = False) -> Element:
    if not hasattr(element, "basix_hash"):
        raise FormError(f"the element {element} is not supported. Make elements with basix.ufl.")
    if element.is_mixed:
        return MixedElement([element_from_ufl(part) for part in element.sub_elements])
    if element.is_real:
        return FiniteElement("Real", element.cell_type.name, 0, element.reference_value_shape)
    if element.sub_elements:
        return element_from_ufl(element.sub_elements[0], element.reference_value_shape, element.is_symmetric)
    if element.is_quadrature:
        points, weights = element.custom_quadrature()
        cell = element.cell_type.name
        return FiniteElement(
            "Quadrature", cell, element.degree, shape, symmetry=symmetry, points=points, weights=weights
        )
    if element.is_custom_element:
        return EnrichedElement([element_from_ufl(part, shape, symmetry) for part in _summands(element)])
    basis = element.basix_element
    return FiniteElement(
        basis.family.name,
        basis.cell_type.name,
        basis.degree,
        shape,
        symmetry=symmetry,
        discontinuous=basis.discontinuous,
        lagrange_variant=basis.lagrange_variant.name,
        dpc_variant=basis.dpc_variant.name,
    )


def _summands(element: Any) -> tuple[Any, Any]:
    """Basix keeps no record of what it enriched, so this looks for the pair that gives the same element."""
    basix = optional_module("basix.ufl", "a form of UFL's", "fenics-basix")
    shape = element.reference_value_shape if element.map_type.name == "identity" else None
    candidates = []
    for family, degree in itertools.product(_FAMILIES, range(element.embedded_superdegree + 1)):
        with contextlib.suppress(
            RuntimeError, ValueError
        ):  # Not every family has this cell, degree and shape.
            candidates.append(basix.element(family, element.cell_type, degree, shape=shape or None))
    for a, b in itertools.permutations([c for c in candidates if c.map_type == element.map_type], 2):
        with contextlib.suppress(RuntimeError, ValueError):  # Nor is every pair independent.
            if a.dim + b.dim == element.dim and basix.enriched_element([a, b]) == element:
                return a, b
    raise FormError(
        "custom elements are not supported. An enriched one must be the sum of two elements, each of a "
        "family's default variant."
    )
