// The functions that make expressions.
#include <weakform/compiler/language/operators.hpp>
#include <weakform/compiler/language/transform.hpp>

#include "bindings.hpp"

namespace weakform::python {

void bind_operators(py::module_& m) {
  using E = const Expr&;
  // clang-format off
  define<Expr(const Space&)>(m, {
      {"TestFunction", TestFunction}, {"TrialFunction", TrialFunction}, {"Coefficient", Coefficient}});
  define<Expr(const Domain&)>(m, {
      {"SpatialCoordinate", SpatialCoordinate}, {"FacetNormal", FacetNormal}, {"CellDiameter", CellDiameter},
      {"CellVolume", CellVolume}, {"Circumradius", Circumradius}, {"FacetArea", FacetArea},
      {"MinCellEdgeLength", MinCellEdgeLength}, {"MaxCellEdgeLength", MaxCellEdgeLength},
      {"MinFacetEdgeLength", MinFacetEdgeLength}, {"MaxFacetEdgeLength", MaxFacetEdgeLength},
      {"CellNormal", CellNormal}, {"Jacobian", CellJacobian}, {"JacobianInverse", JacobianInverse},
      {"JacobianDeterminant", JacobianDeterminant}, {"FacetJacobian", FacetJacobian},
      {"FacetJacobianInverse", FacetJacobianInverse}, {"FacetJacobianDeterminant", FacetJacobianDeterminant},
      {"CellVertices", CellVertices}, {"CellEdgeVectors", CellEdgeVectors},
      {"FacetEdgeVectors", FacetEdgeVectors}});
  define<Expr(E)>(m, {
      {"negate", [](E a) { return -a; }}, {"abs", abs}, {"sign", sign}, {"sqrt", sqrt}, {"exp", exp},
      {"ln", ln}, {"erf", erf}, {"sin", sin}, {"cos", cos}, {"tan", tan}, {"asin", asin}, {"acos", acos},
      {"atan", atan}, {"sinh", sinh}, {"cosh", cosh}, {"tanh", tanh}, {"Not", Not}, {"perp", perp},
      {"transpose", transpose}, {"sym", sym}, {"skew", skew}, {"dev", dev}, {"tr", tr}, {"det", det},
      {"cofac", cofac}, {"inv", inv}, {"diag", diag}, {"diag_vector", diag_vector}, {"grad", grad},
      {"nabla_grad", nabla_grad}, {"div", div}, {"nabla_div", nabla_div}, {"curl", curl}, {"Dn", Dn},
      {"variable", variable}, {"jump", jump}, {"avg", avg}, {"real", real}, {"imag", imag}, {"conj", conj},
      {"cell_avg", cell_avg}, {"facet_avg", facet_avg}});
  define<Expr(E, E)>(m, {
      {"add", [](E a, E b) { return a + b; }}, {"subtract", [](E a, E b) { return a - b; }},
      {"multiply", [](E a, E b) { return a * b; }}, {"divide", [](E a, E b) { return a / b; }},
      {"elem_mult", elem_mult}, {"elem_div", elem_div}, {"elem_pow", elem_pow},
      {"product", [](E a, E b) { return apply(Op::multiply, a, b); }},
      {"power", pow}, {"atan2", atan2}, {"min_value", min_value}, {"max_value", max_value},
      {"lt", lt}, {"le", le}, {"gt", gt}, {"ge", ge}, {"eq", eq}, {"ne", ne}, {"And", And}, {"Or", Or},
      {"inner", inner}, {"dot", dot}, {"outer", outer}, {"cross", cross}, {"diff", diff},
      {"normal_jump", jump}, {"bessel_J", bessel_J}, {"bessel_Y", bessel_Y}, {"bessel_I", bessel_I},
      {"bessel_K", bessel_K}});
  // clang-format on
  m.def("AbstractConstant", &AbstractConstant);
  m.def("Identity", &Identity);
  m.def("zero", &zero);
  m.def("split", [](E function) { return split(function); });
  m.def("conditional", &conditional);
  m.def("stack", py::overload_cast<const std::vector<Expr>&>(&as_tensor));
  m.def("as_tensor", py::overload_cast<E, const std::vector<FreeIndex>&>(&as_tensor));
}

}  // namespace weakform::python
