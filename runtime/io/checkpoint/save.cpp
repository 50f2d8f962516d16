#include <set>

#include <weakform/core/activity.hpp>
#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/io/checkpoint.hpp>
#include <weakform/runtime/io/checkpoint/seal.hpp>
#include <weakform/runtime/io/fields.hpp>
#include <weakform/runtime/io/owned.hpp>
#include <weakform/runtime/mesh/lineage.hpp>
#include <weakform/runtime/mesh/tags.hpp>

namespace weakform {
namespace {

using Numbers = std::vector<std::int64_t>;

hdf5::Integers integer(std::int64_t value) { return {{}, {value}}; }

template <class T>
hdf5::Integers integers(const std::vector<T>& values) {
  return {{std::ssize(values)}, {values.begin(), values.end()}};
}

void require_saveable(const Mesh& mesh, const std::vector<Function>& functions, const PlainValues& values) {
  std::set<std::string> names;
  for (const Function& function : functions) {
    const std::string name = name_with_path(function);
    if (function.name().empty())
      throw Error("a function is saved under its name, and one has none. Name it when you make it");
    if (!names.insert(name).second) throw Error("two of the functions to save are named \"", name, "\"");
    if (function.space().mesh().root() != mesh.root())
      throw MeshError("the function \"", name,
                      "\" is not on the mesh that is saved; save it to a file of its own");
  }
  const auto require_filled = [](const std::string& name, const auto* tensor) {
    if (tensor && std::reduce(tensor->shape.begin(), tensor->shape.end(), Offset{1}, std::multiplies{}) !=
                      std::ssize(tensor->values))
      throw Error("the value \"", name, "\" has ", tensor->values.size(),
                  " numbers, which do not fit its shape");
  };
  for (const auto& [name, value] : values) {
    require_filled(name, std::get_if<hdf5::Integers>(&value));
    require_filled(name, std::get_if<hdf5::Reals>(&value));
    require_filled(name, std::get_if<Complexes>(&value));
  }
}

/// With a last axis for the real and imaginary parts.
hdf5::Reals as_pairs(const Complexes& array) {
  hdf5::Reals pairs{array.shape, {}};
  pairs.shape.push_back(2);
  for (const std::complex<double>& z : array.values)
    pairs.values.insert(pairs.values.end(), {z.real(), z.imag()});
  return pairs;
}

class Saver {
 public:
  explicit Saver(const Mesh& mesh) : root_(mesh.root()), out_(mesh.ranks(), seal_room) {
    out_.set("/mesh", "cell", std::string(name_of(root_.cell())));
    const auto x = root_.points().read();
    const RowShuffle nodes(root_.ranks(), root_.input_node_index().first(root_.node_halo()->owned()),
                           root_.num_input_nodes());
    out_.add("/mesh/points", nodes.to_share(std::vector(x.begin(), x.end()), root_.gdim()), {root_.gdim()});
    out_.add("/mesh/cells",
             shuffle_of_owned_cells(root_).to_share(cells_as_input(root_, root_.layers().owned),
                                                    root_.nodes_per_cell()),
             {root_.nodes_per_cell()});
    if (root_.is_periodic()) add_seams(*root_.lineage().seams);
    add_tags_and_fields("/mesh", root_);
    refer_to(mesh, "");
  }

  void add_function(const std::string& path, const Function& function) {
    out_.set(path, "name", name_with_path(function));
    if (!function.space().spans_meshes()) return add_dofs(path, function);
    for (int i = 0; i < function.space().element().num_parts(); ++i)
      add_dofs(concat(path, "/parts/", i), function.sub(i));
  }

  void add_value(const std::string& path, const std::string& name, const PlainValue& value) {
    struct Stored {
      using Result = std::pair<std::string, hdf5::Attribute>;
      Result operator()(bool truth) const { return {"bool", integer(truth ? 1 : 0)}; }
      Result operator()(std::int64_t number) const { return {"number", integer(number)}; }
      Result operator()(double number) const { return {"number", hdf5::Reals{{}, {number}}}; }
      Result operator()(const std::string& text) const { return {"text", text}; }
      Result operator()(const hdf5::Integers& array) const { return {"array", array}; }
      Result operator()(const hdf5::Reals& array) const { return {"array", array}; }
      Result operator()(const Json& json) const { return {"json", json.text}; }
      Result operator()(std::complex<double> z) const { return {"complex number", as_pairs({{}, {z}})}; }
      Result operator()(const Complexes& array) const { return {"complex array", as_pairs(array)}; }
    };
    auto [kind, stored] = std::visit(Stored{}, value);
    if (kind.starts_with("complex")) version_ = 2;
    out_.set(path, "name", name);
    out_.set(path, "kind", kind);
    out_.set(path, "value", std::move(stored));
  }

  void write(const std::filesystem::path& path) {
    out_.set("/", "version", integer(version_));
    PendingFile file(root_.ranks(), path, PendingFile::Safety::from_crash);
    seal(file, out_.write(file), version_);
    file.commit();
  }

 private:
  void add_dofs(const std::string& path, const Function& given) {
    const Function function = given.space().path().empty() ? given : given.collapse();
    const DofMap& dofmap = function.space().dofmap();
    const auto values = function.values().read().first(dofmap.owned_size());
    out_.add(path, std::vector(values.begin(), values.end()), {dofmap.block_size});
    out_.set(path, "space", integer(number_of(function.space())));
  }

  /// By numbers, since a move may have bent the sides so that no translation joins them.
  void add_seams(const Seams& seams) {
    version_ = 2;
    Numbers nodes, examples;
    if (root_.ranks().rank() == 0) {
      for (const auto& [node, number] : std::map(seams.numbers.begin(), seams.numbers.end()))
        nodes.insert(nodes.end(), {node, number});
      for (const auto& [from, to] : seams.examples) examples.insert(examples.end(), {from, to});
    }
    out_.add("/mesh/seams/nodes", std::move(nodes), {2});
    out_.add("/mesh/seams/translations", std::move(examples), {2});
  }

  /// Notes in a group which submesh it is about, if it is about one.
  void refer_to(const Mesh& mesh, const std::string& group) {
    if (mesh == root_) return;
    if (std::ranges::count(submeshes_, mesh) == 0) add_submesh(mesh);
    out_.set(group + "/submesh", "number", integer(std::ranges::find(submeshes_, mesh) - submeshes_.begin()));
  }

  void add_submesh(const Mesh& submesh) {
    version_ = 2;
    const Mesh& parent = *submesh.parent();
    const Lineage& lineage = submesh.lineage();
    if (parent.submesh(lineage.taken, lineage.tags) != submesh)
      throw MeshError("cannot save the submesh of the tag ", describe(lineage.tags[0]),
                      ", which has been given more members since. Take the submesh again, or mark those with "
                      "another tag");
    if (parent != root_ && std::ranges::count(submeshes_, parent) == 0) add_submesh(parent);
    const std::string group = concat("/submeshes/", submeshes_.size());
    submeshes_.push_back(submesh);
    refer_to(parent, group);
    out_.set(group, "of", lineage.taken == Entity::cell ? "cells" : "facets");
    for (int i = 0; const Tag& tag : lineage.tags) set_tag(concat(group, "/tags/", i++), tag);
    add_tags_and_fields(group, submesh);
  }

  void add_tags_and_fields(const std::string& group, const Mesh& mesh) {
    add_tags(group + "/cell_tags", mesh, mesh.tdim());
    add_tags(group + "/facet_tags", mesh, mesh.tdim() - 1);
    for (int i = 0; const auto& [name, data] : mesh.input_data())
      add_field(concat(group, "/fields/", i++), mesh, name);
  }

  void set_tag(const std::string& path, const Tag& tag) {
    if (const int* const number = std::get_if<int>(&tag))
      out_.set(path, "tag", integer(*number));
    else
      out_.set(path, "tag", std::get<std::string>(tag));
  }

  /// A facet is listed once for each of its cells, so that a rank finds it by whichever it holds.
  void add_tags(const std::string& group, const Mesh& mesh, int dimension) {
    const TagSets& tags = mesh.tag_sets(dimension);
    if (tags.sets().empty()) return;
    const Entities& entities = mesh.entities(dimension);
    const auto of_cell = entities.of_cell.read();
    const auto width = static_cast<int>(reference_cell(mesh.cell()).entities[dimension].size());
    const Groups sides = group_items(mesh.layers().owned * width, 1, entities.count,
                                     [&](Index side, int) { return of_cell[side]; });
    const auto input_cell = mesh.input_cell_index();
    for (int i = 0; const auto& [tag, members] : tags.sets()) {
      Numbers rows;
      for (const Index member : members)
        for (const Index side : sides[member])
          rows.insert(rows.end(), {input_cell[side / width], side % width});
      const std::string path = concat(group, "/", i++);
      out_.add(path, std::move(rows), {2});
      set_tag(path, tag);
    }
    for (int i = 0; const auto& [name, numbers] : tags.numbers_of_names()) {
      Numbers listed;
      for (const Tag& number : numbers) listed.push_back(std::get<int>(number));
      const std::string path = concat(group, "/names/", i++);
      out_.set(path, "name", std::get<std::string>(name));
      out_.set(path, "numbers", integers(listed));
    }
  }

  void add_field(const std::string& path, const Mesh& mesh, const std::string& name) {
    const InputData data = field_by_input(mesh, name);
    const RowShuffle shuffle(mesh.ranks(), data.rows,
                             data.per_node ? mesh.num_input_nodes() : mesh.num_input_cells());
    out_.add(path,
             shuffle.to_share(data.values, size_of(data.shape), std::numeric_limits<double>::quiet_NaN()),
             {data.shape.begin(), data.shape.end()});
    out_.set(path, "name", name);
    out_.set(path, "per", data.per_node ? "node" : "cell");
  }

  std::int64_t number_of(const FunctionSpace& space) {
    const Mesh& mesh = space.mesh();
    const auto [entry, is_new] = spaces_.emplace(std::pair(mesh.identity(), space.element()), spaces_.size());
    if (!is_new) return entry->second;
    const std::string path = concat("/spaces/", entry->second);
    out_.set(path, "element", space.element().signature());
    refer_to(mesh, path);
    for (const Field& field : space.element().fields())
      if (field.complex || field.basis->global || field.basis->rule) version_ = 2;
    const RowShuffle cells = shuffle_of_owned_cells(mesh);
    const DofMap& dofmap = space.dofmap();
    const std::size_t count = Offset{mesh.layers().owned} * dofmap.width;
    Numbers blocks(count);
    std::ranges::transform(dofmap.blocks.read().first(count), blocks.begin(),
                           [&](Index block) { return dofmap.halo->global(block); });
    out_.add(path + "/blocks", cells.to_share(blocks, dofmap.width), {dofmap.width});
    if (space.element().needs_signs(mesh.gdim())) {
      const auto signs = dofmap.signs.read().first(count);
      out_.add(path + "/signs", cells.to_share(Numbers(signs.begin(), signs.end()), dofmap.width),
               {dofmap.width});
    }
    return entry->second;
  }

  Mesh root_;
  hdf5::Writer out_;
  std::uint32_t version_ = 1;
  /// Each after its parent.
  std::vector<Mesh> submeshes_;
  std::map<std::pair<const void*, Element>, std::int64_t> spaces_;
};

}  // namespace

void save(const std::filesystem::path& path, const Mesh& mesh, const std::vector<Function>& functions,
          const PlainValues& values) {
  const Activity timed("save");
  hdf5::require(concat("saving ", path.string()));
  mesh.ranks().together([&] { require_saveable(mesh, functions, values); });
  Saver saver(mesh);
  for (int i = 0; const Function& function : functions)
    saver.add_function(concat("/functions/", i++), function);
  for (int i = 0; const auto& [name, value] : values) saver.add_value(concat("/values/", i++), name, value);
  saver.write(path);
}

}  // namespace weakform
