// Whatever the bytes, the Gmsh parser refuses them or gives tables that can be indexed without a check.
#include <cstdlib>

#include <weakform/runtime/io/formats/gmsh_file.hpp>

using namespace weakform;

namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

void check(const MeshFile& file) {
  require(file.points.size() % 3 == 0);
  const auto num_nodes = std::ssize(file.points) / 3;
  for (const auto& [type, list] : file.elements) {
    require(list.nodes.size() == list.numbers.size() * list.width());
    for (const Index node : list.nodes) require(node >= 0 && node < num_nodes);
    for (const auto& [group, members] : list.groups)
      for (const std::int64_t member : members) require(member >= 0 && member < std::ssize(list.numbers));
  }
  for (const auto& [name, view] : file.views) {
    require(view.values.size() == view.rows.size() * size_of(view.shape));
    for (const std::int64_t row : view.rows) require(!view.per_node || row < num_nodes);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    check(gmsh::parse("input", {data, size}));
  } catch (const MeshError& error) {
    require(std::string_view(error.what()).starts_with("input"));
  }
  return 0;
}
