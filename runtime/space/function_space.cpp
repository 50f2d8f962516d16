#include <weakform/runtime/space/function_space.hpp>

#include <weakform/core/error.hpp>
#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/space/cell_dofs.hpp>
#include <weakform/runtime/space/samples.hpp>

namespace weakform {

struct FunctionSpace::State {
  Mesh mesh;
  Element element;
  std::shared_ptr<const DofMap> dofmap;
  std::vector<int> dofs_in_whole;
  std::vector<int> path = {};
  /// Null for a whole space.
  std::shared_ptr<const State> whole = {};
  /// Of one that spans meshes: what it was made from, and the maps of the whole and of those.
  std::vector<FunctionSpace> parts = {};
  std::shared_ptr<const std::vector<DofMap>> maps = {};
};

namespace {

std::vector<int> all_dofs_of(const Element& element) {
  std::vector<int> dofs(element.num_dofs());
  std::iota(dofs.begin(), dofs.end(), 0);
  return dofs;
}

}  // namespace

FunctionSpace::FunctionSpace(const Mesh& mesh, const Element& element) {
  for (const Field& field : element.fields())
    if (field.basis->cell != element.cell())
      throw FormError("the parts of ", element.name(),
                      " are on different meshes. Make its space with MixedFunctionSpace.");
  state_ =
      std::make_shared<const State>(State{mesh, element, dofmap_of(mesh, element), all_dofs_of(element)});
}

FunctionSpace FunctionSpace::mixed(const std::vector<FunctionSpace>& given) {
  std::vector<FunctionSpace> parts;
  std::vector<Element> elements;
  std::vector<const DofMap*> maps;
  for (const FunctionSpace& part : given) {
    if (part.spans_meshes() || part.mesh().root() != given[0].mesh().root())
      throw FormError(
          "each part of a MixedFunctionSpace lies on one mesh, and all those are submeshes of the same.");
    maps.push_back(&parts.emplace_back(part.collapse()).dofmap());
    elements.push_back(part.element());
  }
  if (std::ranges::all_of(parts, [&](const FunctionSpace& part) { return part.mesh() == parts[0].mesh(); })) {
    const Element element = Element::mixed(elements);
    return {parts[0].mesh(), element};
  }
  const Mesh& root = parts[0].mesh().root();
  const Element element = Element::spanning(elements);
  const auto joined = dofmaps_side_by_side(root, maps, element.block_size());
  return FunctionSpace(std::make_shared<const State>(
      State{root, element, {joined, joined->data()}, {}, {}, {}, parts, joined}));
}

bool FunctionSpace::spans_meshes() const { return state_->maps != nullptr; }

FunctionSpace::FunctionSpace(const Mesh& mesh, std::string_view family, int degree, const Shape& shape)
    : FunctionSpace(mesh, Element(family, mesh.cell(), degree, shape)) {}

const Mesh& FunctionSpace::mesh() const { return state_->mesh; }
const Element& FunctionSpace::element() const { return state_->element; }
const std::vector<int>& FunctionSpace::path() const { return state_->path; }
const DofMap& FunctionSpace::dofmap() const { return *state_->dofmap; }
FunctionSpace FunctionSpace::whole() const { return state_->whole ? FunctionSpace(state_->whole) : *this; }

const std::vector<int>& FunctionSpace::dofs_in_whole() const {
  if (!spans_meshes()) return state_->dofs_in_whole;
  throw FormError("the parts of the space ", element().name(),
                  " lie on different meshes, so this works on one part at a time. Select it with sub(i).");
}

Offset FunctionSpace::dim() const {
  return state_->whole ? collapse().dim() : dofmap().halo->total() * dofmap().block_size;
}

FunctionSpace FunctionSpace::sub(int i) const {
  if (spans_meshes()) {
    const Element own = element().part(i);
    return FunctionSpace(std::make_shared<const State>(State{state_->parts[i].mesh(),
                                                             own,
                                                             {state_->maps, &(*state_->maps)[i + 1]},
                                                             all_dofs_of(own),
                                                             {i},
                                                             state_}));
  }
  State part{mesh(), element().part(i), state_->dofmap, element().part_dofs(i), path(), whole().state_};
  for (int& dof : part.dofs_in_whole) dof = dofs_in_whole()[dof];
  part.path.push_back(i);
  return FunctionSpace(std::make_shared<const State>(std::move(part)));
}

FunctionSpace FunctionSpace::field(int number) const {
  FunctionSpace part = *this;
  for (const int i : element().path_to(number)) part = part.sub(i);
  return part;
}

FunctionSpace FunctionSpace::half(int step) const {
  if (!element().is_complex())
    throw FormError("the space ", element().name(), " is real, so it has no real and imaginary parts.");
  State part{mesh(), element().real(), state_->dofmap, {}, path(), whole().state_};
  for (int k = 0; k < part.element.num_dofs(); ++k)
    part.dofs_in_whole.push_back(dofs_in_whole()[2 * k + (step == real_step ? 0 : 1)]);
  part.path.push_back(step);
  return FunctionSpace(std::make_shared<const State>(std::move(part)));
}

std::vector<Index> FunctionSpace::collapse_map() const {
  const FunctionSpace own = collapse();
  std::vector<Index> places(own.dofmap().owned_size());
  std::iota(places.begin(), places.end(), 0);
  if (path().empty()) return places;
  const CellDofs from(own), to(*this);
  for (Index cell = 0; cell < mesh().layers().owned; ++cell)
    for (int k = 0; k < from.size(); ++k)
      if (from.dof(cell, k) < std::ssize(places)) places[from.dof(cell, k)] = to.dof(cell, k);
  return places;
}

std::vector<double> FunctionSpace::dof_coordinates() const {
  if (element().is_complex()) return FunctionSpace(mesh(), element().real()).dof_coordinates();
  if (element().is_mixed())
    throw FormError("the parts of the space ", element().name(),
                    " have nodes of their own. Ask a part for its coordinates: V.sub(0).");
  if (!element().fields()[0].basis->nodal)
    throw FormError("the dofs of ", element().name(),
                    " are not values at points, so they have no coordinates.");

  const FunctionSpace nodes(mesh(), element().num_parts() > 0 ? element().part(0) : element());
  const auto plan = interpolation_plan(nodes);
  const std::vector<double> by_axis = Samples(nodes, *plan).coordinates();
  const Points x{by_axis, mesh().gdim()};
  std::vector<double> coordinates(by_axis.size());
  std::size_t sample = 0;
  for (const Index node : plan->targets.read()) {
    if (node < 0) continue;
    for (int axis = 0; axis < x.gdim; ++axis) coordinates[Offset{node} * x.gdim + axis] = x[axis][sample];
    ++sample;
  }
  coordinates.resize(static_cast<std::size_t>(nodes.dofmap().owned_size()) * x.gdim);
  return coordinates;
}

bool operator==(const FunctionSpace& a, const FunctionSpace& b) {
  return a.state_->dofmap == b.state_->dofmap && a.path() == b.path();
}

}  // namespace weakform
