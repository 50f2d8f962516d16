#include <weakform/runtime/space/function_space.hpp>

#include <weakform/core/error.hpp>
#include <weakform/runtime/comm/halo.hpp>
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
};

FunctionSpace::FunctionSpace(const Mesh& mesh, const Element& element) {
  std::vector<int> dofs(element.num_dofs());
  std::iota(dofs.begin(), dofs.end(), 0);
  state_ = std::make_shared<const State>(State{mesh, element, dofmap_of(mesh, element), std::move(dofs)});
}

FunctionSpace::FunctionSpace(const Mesh& mesh, std::string_view family, int degree, const Shape& shape)
    : FunctionSpace(mesh, Element(family, mesh.cell(), degree, shape)) {}

const Mesh& FunctionSpace::mesh() const { return state_->mesh; }
const Element& FunctionSpace::element() const { return state_->element; }
const std::vector<int>& FunctionSpace::path() const { return state_->path; }
const DofMap& FunctionSpace::dofmap() const { return *state_->dofmap; }
const std::vector<int>& FunctionSpace::dofs_in_whole() const { return state_->dofs_in_whole; }
FunctionSpace FunctionSpace::whole() const { return state_->whole ? FunctionSpace(state_->whole) : *this; }

Offset FunctionSpace::dim() const {
  return state_->whole ? collapse().dim() : dofmap().halo->total() * dofmap().block_size;
}

FunctionSpace FunctionSpace::sub(int i) const {
  State part{mesh(), element().part(i), state_->dofmap, element().part_dofs(i), path(), whole().state_};
  for (int& dof : part.dofs_in_whole) dof = dofs_in_whole()[dof];
  part.path.push_back(i);
  return FunctionSpace(std::make_shared<const State>(std::move(part)));
}

std::vector<double> FunctionSpace::dof_coordinates() const {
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
