#include <weakform/core/activity.hpp>
#include <weakform/runtime/comm/directory.hpp>
#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/io/checkpoint.hpp>
#include <weakform/runtime/io/checkpoint/checkpoint_reader.hpp>
#include <weakform/runtime/io/checkpoint/element_signature.hpp>
#include <weakform/runtime/io/owned.hpp>
#include <weakform/runtime/mesh/distribute.hpp>
#include <weakform/runtime/mesh/tags.hpp>
#include <weakform/runtime/mesh/validation.hpp>
#include <weakform/runtime/mesh/with_seams.hpp>
#include <weakform/runtime/partition/scattered.hpp>

namespace weakform {
namespace {

using Numbers = std::vector<std::int64_t>;

Mesh load_cells(const CheckpointReader& in, const Ranks& ranks, Ordering ordering) {
  const Numbers points = in->shape("/mesh/points"), cells = in->shape("/mesh/cells");
  in.require(points.size() == 2 && points[1] >= 1 && points[1] <= 3, "/mesh/points");
  in.require(cells.size() == 2 && cells[1] >= 2 && cells[1] <= 1 << 16, "/mesh/cells");
  const Cell cell = cell_named(in.text("/mesh", "cell"));
  const std::vector<double> x = in.share<double>("/mesh/points", points[0], points[1]);
  const Numbers nodes = in.share<std::int64_t>("/mesh/cells", cells[0], cells[1]);
  in.require_below(nodes, points[0], "/mesh/cells");
  const MeshArrays run{cell, static_cast<int>(cells[1]), static_cast<int>(points[1]), x, nodes};
  if (!ranks.distributed()) return {x, run.gdim, nodes, run.nodes_per_cell, cell, ordering};
  geometry_degree(cell, run.nodes_per_cell);  // Refuses rows that are too short for the vertices.
  ranks.together([&] { check_distinct_vertices(run, RowRun::share(ranks, cells[0]).first); });
  const std::vector<int> owners = partition_scattered(ranks, run);
  return distribute(ranks, ScatteredMesh{run, owners}, ordering);
}

/// Null for a mesh that is not periodic. `mesh` has the saved nodes.
std::shared_ptr<const Seams> load_seams(const CheckpointReader& in, const Mesh& mesh) {
  if (!in->has("/mesh/seams")) return nullptr;
  const Ranks& ranks = mesh.ranks();
  const auto pairs_in = [&](const std::string& table) {
    const Numbers share = in.share<std::int64_t>(table, in->shape(table)[0], 2);
    std::vector<std::array<std::int64_t, 2>> pairs;
    for (const Numbers& rows : ranks.deliver(std::vector(ranks.size(), share)))
      for (std::size_t i = 0; i < rows.size(); i += 2) pairs.push_back({rows[i], rows[i + 1]});
    return pairs;
  };
  Seams seams{{}, pairs_in("/mesh/seams/translations")};
  for (const auto& [node, number] : pairs_in("/mesh/seams/nodes")) {
    in.require(number >= 0 && number >> Seams::step_bits < mesh.num_input_nodes(), "/mesh/seams");
    seams.numbers[node] = number;
  }
  for (const auto& example : seams.examples)
    for (const std::int64_t node : example)
      in.require(ranks.any(std::ranges::count(mesh.input_node_index(), node) > 0), "/mesh/seams");
  return std::make_shared<const Seams>(std::move(seams));
}

Tag load_tag(const CheckpointReader& in, const std::string& path) {
  if (std::holds_alternative<std::string>(in->attribute(path, "tag"))) return in.text(path, "tag");
  return static_cast<int>(in.integer(path, "tag"));
}

void load_tags(const CheckpointReader& in, const std::string& group, Mesh& mesh, int dimension) {
  struct Mark {
    int set, entity;
  };
  const std::vector<std::string> tables = in.members(group);
  if (tables.empty()) return;
  const auto width = std::ssize(reference_cell(mesh.cell()).entities[dimension]);
  std::vector<Posting<Mark>> marks;
  bool stray = false;
  for (int set = 0; set < std::ssize(tables); ++set) {
    const Numbers rows = in.share<std::int64_t>(tables[set], in->shape(tables[set])[0], 2);
    for (std::size_t i = 0; i < rows.size(); i += 2) {
      stray |= rows[i] < 0 || rows[i] >= mesh.num_input_cells() || rows[i + 1] < 0 || rows[i + 1] >= width;
      marks.push_back({rows[i], {set, static_cast<int>(rows[i + 1])}});
    }
  }
  in.require(!mesh.ranks().any(stray), group);

  const Found<Mark> found = look_up(mesh.ranks(), marks, mesh.input_cell_index());
  const auto of_cell = mesh.entities(dimension).of_cell.read();
  std::vector<std::vector<Index>> members(tables.size());
  for (Index cell = 0; cell < mesh.num_cells(); ++cell)
    for (const auto& [set, entity] : found[cell]) members[set].push_back(of_cell[cell * width + entity]);

  TagSets& tags = mesh.tag_sets(dimension);
  for (std::size_t set = 0; set < tables.size(); ++set)
    tags.add(load_tag(in, tables[set]), std::move(members[set]));
  for (const std::string& path : in.members(group + "/names")) {
    const std::string name = in.text(path, "name");
    const auto numbers = in.attribute<hdf5::Integers>(path, "numbers");
    // A submesh has its parent's names already.
    for (const auto& known = tags.numbers_of_names(); const std::int64_t number : numbers.values)
      if (!known.contains(name) || std::ranges::count(known.at(name), Tag(static_cast<int>(number))) == 0)
        tags.name(static_cast<int>(number), name);
  }
}

void load_field(const CheckpointReader& in, const std::string& path, Mesh& mesh) {
  const bool per_node = in.text(path, "per") == "node";
  const auto rows = per_node ? mesh.input_node_index() : mesh.input_cell_index();
  const std::int64_t total = per_node ? mesh.num_input_nodes() : mesh.num_input_cells();
  const Numbers extents = in->shape(path);
  const Shape shape(extents.begin() + 1, extents.end());
  const std::vector<double> share = in.share<double>(path, total, size_of(shape));
  mesh.attach(in.text(path, "name"),
              {per_node,
               shape,
               {rows.begin(), rows.end()},
               RowShuffle(mesh.ranks(), rows, total).from_share(share, size_of(shape))});
}

void load_tags_and_fields(const CheckpointReader& in, const std::string& group, Mesh& mesh) {
  load_tags(in, group + "/cell_tags", mesh, mesh.tdim());
  load_tags(in, group + "/facet_tags", mesh, mesh.tdim() - 1);
  for (const std::string& field : in.members(group + "/fields")) load_field(in, field, mesh);
}

/// A checkpoint's mesh and its submeshes, which are taken from it again.
class SavedMeshes {
 public:
  /// Meshes that the user gave keep their own tags and fields.
  SavedMeshes(const CheckpointReader& in, Mesh root, bool given) : in_(in), root_(std::move(root)) {
    if (!given) load_tags_and_fields(in, "/mesh", root_);
    for (const std::string& group : in.members("/submeshes")) {
      std::vector<Tag> tags;
      for (const std::string& path : in.members(group + "/tags")) tags.push_back(load_tag(in, path));
      const Entity taken = in.text(group, "of") == "cells" ? Entity::cell : Entity::exterior_facet;
      submeshes_.push_back(of(group).submesh(taken, tags));
      if (!given) load_tags_and_fields(in, group, submeshes_.back());
    }
  }

  /// The one that a group is about.
  [[nodiscard]] const Mesh& of(const std::string& group) const {
    if (!in_->has(group + "/submesh")) return root_;
    const std::int64_t number = in_.integer(group + "/submesh", "number");
    in_.require(number >= 0 && number < std::ssize(submeshes_), group + "/submesh");
    return submeshes_[number];
  }

 private:
  const CheckpointReader& in_;
  Mesh root_;
  std::vector<Mesh> submeshes_;
};

RowShuffle shuffle_of_cells(const Mesh& mesh) {
  return {mesh.ranks(), mesh.input_cell_index(), mesh.num_input_cells()};
}

/// Which row of a saved function each of this rank's blocks is, and with which sign.
struct SavedSpace {
  FunctionSpace space;
  Numbers rows;
  std::vector<signed char> signs;
};

/// Every cell has its dofs in the same order wherever it is, so the cells match the two numberings.
SavedSpace load_space(const CheckpointReader& in, const std::string& path, const Mesh& mesh) {
  const RowShuffle cells = shuffle_of_cells(mesh);
  const FunctionSpace space(mesh, element_with_signature(in.text(path, "element")));
  const DofMap& dofmap = space.dofmap();
  const auto of_cells = [&](const std::string& table) {
    return cells.from_share(in.share<std::int64_t>(table, mesh.num_input_cells(), dofmap.width),
                            dofmap.width);
  };
  const Numbers saved_blocks = of_cells(path + "/blocks");
  in.require_below(saved_blocks, space.dim() / dofmap.block_size, path);
  const Numbers saved_signs =
      space.element().needs_signs(mesh.gdim()) ? of_cells(path + "/signs") : Numbers();

  SavedSpace saved{space, Numbers(dofmap.count.local()), std::vector<signed char>(dofmap.count.local(), 1)};
  const auto blocks = dofmap.blocks.read();
  const auto signs = dofmap.signs.read();
  // Backwards, so that this rank's own cells have the last word.
  for (std::size_t i = blocks.size(); i-- > 0;) {
    saved.rows[blocks[i]] = saved_blocks[i];
    if (!signs.empty()) saved.signs[blocks[i]] = signs[i] == saved_signs[i] ? 1 : -1;
  }
  // A rank without cells holds the values of real elements too, and one that owns such a value holds all.
  if (!dofmap.global_blocks.empty()) {
    std::vector<double> rows(saved.rows.begin(), saved.rows.end());
    dofmap.halo->update(rows);
    saved.rows.assign(rows.begin(), rows.end());
  }
  return saved;
}

Function load_dofs(const CheckpointReader& in, const std::string& path, std::span<const SavedSpace> spaces,
                   const std::string& name) {
  const std::int64_t number = in.integer(path, "space");
  in.require(number >= 0 && number < std::ssize(spaces), path);
  const SavedSpace& saved = spaces[number];
  const Function function(saved.space, name);
  const int size = saved.space.dofmap().block_size;
  const std::int64_t total = saved.space.dim() / size;
  const std::vector<double> values = RowShuffle(saved.space.mesh().ranks(), saved.rows, total)
                                         .from_share(in.share<double>(path, total, size), size);
  const std::span<double> dofs = function.values().overwrite();
  for (std::size_t i = 0; i < dofs.size(); ++i) dofs[i] = saved.signs[i / size] > 0 ? values[i] : -values[i];
  return function;
}

Function load_function(const CheckpointReader& in, const std::string& path,
                       std::span<const SavedSpace> spaces) {
  const std::string name = in.text(path, "name");
  std::vector<Function> parts;
  for (const std::string& part : in.members(path + "/parts"))
    parts.push_back(load_dofs(in, part, spaces, name));
  if (parts.empty()) return load_dofs(in, path, spaces, name);
  std::vector<FunctionSpace> mixed;
  std::ranges::transform(parts, std::back_inserter(mixed), &Function::space);
  const Function whole(FunctionSpace::mixed(mixed), name);
  for (int i = 0; const Function& part : parts) whole.sub(i++).assign(part);
  return whole;
}

Complexes load_complexes(const CheckpointReader& in, const std::string& path) {
  const auto pairs = in.attribute<hdf5::Reals>(path, "value");
  in.require(!pairs.shape.empty() && pairs.shape.back() == 2, path);
  Complexes array{{pairs.shape.begin(), pairs.shape.end() - 1}, {}};
  for (std::size_t i = 0; i < pairs.values.size(); i += 2)
    array.values.emplace_back(pairs.values[i], pairs.values[i + 1]);
  return array;
}

PlainValue load_value(const CheckpointReader& in, const std::string& path) {
  constexpr std::string_view prefix = "complex ";
  const std::string whole_kind = in.text(path, "kind");
  const bool is_complex = whole_kind.starts_with(prefix);
  const std::string kind = whole_kind.substr(is_complex ? prefix.size() : 0);
  if (kind == "bool") return in.integer(path, "value") != 0;
  if (kind == "text") return in.text(path, "value");
  if (kind == "json") return Json{in.text(path, "value")};
  const auto numbers = [&](auto tensor) -> PlainValue {
    in.require(kind == "array" || (kind == "number" && tensor.values.size() == 1), path);
    if (kind == "array") return tensor;
    return tensor.values[0];
  };
  if (is_complex) return numbers(load_complexes(in, path));
  if (std::holds_alternative<hdf5::Integers>(in->attribute(path, "value")))
    return numbers(in.attribute<hdf5::Integers>(path, "value"));
  return numbers(in.attribute<hdf5::Reals>(path, "value"));
}

Checkpoint load_onto(const CheckpointReader& in, const SavedMeshes& meshes) {
  Checkpoint checkpoint{meshes.of(""), {}, {}};
  std::vector<SavedSpace> spaces;
  for (const std::string& path : in.members("/spaces"))
    spaces.push_back(load_space(in, path, meshes.of(path)));
  for (const std::string& path : in.members("/functions")) {
    const Function function = load_function(in, path, spaces);
    checkpoint.functions.emplace(function.name(), function);
  }
  for (const std::string& path : in.members("/values"))
    checkpoint.values[in.text(path, "name")] = load_value(in, path);
  return checkpoint;
}

void require_same_cells(const CheckpointReader& in, const Mesh& mesh) {
  const auto refuse = [&](const auto&... parts) {
    throw MeshError("cannot load ", in.path(), " onto this mesh: ", parts..., ". Load it without a mesh");
  };
  const Numbers shape = in->shape("/mesh/cells");
  const std::string cell = in.text("/mesh", "cell");
  const std::int64_t gdim = in->shape("/mesh/points").back();
  if (cell != name_of(mesh.cell()) || shape != Numbers{mesh.num_input_cells(), mesh.nodes_per_cell()} ||
      gdim != mesh.gdim())
    refuse("the saved one has ", shape[0], " ", cell, " cells of ", shape.back(), " nodes in ", gdim,
           "D, and this has ", mesh.num_input_cells(), " ", name_of(mesh.cell()), " cells of ",
           mesh.nodes_per_cell(), " in ", mesh.gdim(), "D");
  const Numbers saved =
      shuffle_of_cells(mesh).from_share(in.share<std::int64_t>("/mesh/cells", shape[0], shape[1]), shape[1]);
  if (mesh.ranks().any(saved != cells_as_input(mesh, mesh.num_cells())))
    refuse("the saved one's cells have other nodes");
  const auto seams = load_seams(in, mesh);
  if (mesh.is_periodic() != (seams != nullptr))
    refuse("only ", seams ? "the saved" : "this", " one is periodic");
  if (seams && seams->numbers != mesh.lineage().seams->numbers)
    refuse("the saved one has other periodic seams");
}

}  // namespace

Checkpoint load(const std::filesystem::path& path, Ordering ordering) {
  const Activity timed("load");
  const Ranks ranks = Ranks::current();
  const CheckpointReader in(ranks, path);
  Mesh mesh = load_cells(in, ranks, ordering);
  if (const auto seams = load_seams(in, mesh)) mesh = with_seams(mesh, seams);
  return load_onto(in, {in, mesh, false});
}

Checkpoint load(const std::filesystem::path& path, const Mesh& mesh) {
  const Activity timed("load");
  const CheckpointReader in(mesh.ranks(), path);
  const Mesh& whole = in->has("/submeshes") ? mesh.root() : mesh;
  require_same_cells(in, whole);
  Checkpoint checkpoint = load_onto(in, {in, whole, true});
  checkpoint.mesh = mesh;
  return checkpoint;
}

}  // namespace weakform
