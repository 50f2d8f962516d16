#include <set>

#include <weakform/core/activity.hpp>
#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/io/checkpoint.hpp>
#include <weakform/runtime/io/checkpoint/seal.hpp>
#include <weakform/runtime/io/fields.hpp>
#include <weakform/runtime/io/owned.hpp>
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
    if (function.space().mesh() != mesh)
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
  }
}

class Saver {
 public:
  explicit Saver(const Mesh& mesh)
      : mesh_(mesh),
        out_(mesh.ranks(), seal_room),
        owned_(mesh.layers().owned),
        cells_(shuffle_of_owned_cells(mesh)) {
    out_.set("/", "version", integer(checkpoint_version));
  }

  void add_mesh() {
    out_.set("/mesh", "cell", std::string(name_of(mesh_.cell())));
    const auto x = mesh_.points().read();
    const RowShuffle nodes(mesh_.ranks(), mesh_.input_node_index().first(mesh_.node_halo()->owned()),
                           mesh_.num_input_nodes());
    out_.add("/mesh/points", nodes.to_share(std::vector(x.begin(), x.end()), mesh_.gdim()), {mesh_.gdim()});
    out_.add("/mesh/cells", cells_.to_share(cells_as_input(mesh_, owned_), mesh_.nodes_per_cell()),
             {mesh_.nodes_per_cell()});
    add_tags("/mesh/cell_tags", mesh_.tdim());
    add_tags("/mesh/facet_tags", mesh_.tdim() - 1);
    for (int i = 0; const auto& [name, data] : mesh_.input_data())
      add_field(concat("/mesh/fields/", i++), name, field_by_input(mesh_, name));
  }

  void add_function(const std::string& path, const Function& given) {
    const Function function = given.space().path().empty() ? given : given.collapse();
    const DofMap& dofmap = function.space().dofmap();
    const auto values = function.values().read().first(dofmap.owned_size());
    out_.add(path, std::vector(values.begin(), values.end()), {dofmap.block_size});
    out_.set(path, "name", name_with_path(given));
    out_.set(path, "space", integer(number_of(function.space())));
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
    };
    auto [kind, stored] = std::visit(Stored{}, value);
    out_.set(path, "name", name);
    out_.set(path, "kind", kind);
    out_.set(path, "value", std::move(stored));
  }

  void write(const std::filesystem::path& path) const {
    PendingFile file(mesh_.ranks(), path, PendingFile::Safety::from_crash);
    seal(file, out_.write(file));
    file.commit();
  }

 private:
  /// A facet is listed once for each of its cells, so that a rank finds it by whichever it holds.
  void add_tags(const std::string& group, int dimension) {
    const TagSets& tags = mesh_.tag_sets(dimension);
    if (tags.sets().empty()) return;
    const Entities& entities = mesh_.entities(dimension);
    const auto of_cell = entities.of_cell.read();
    const auto width = static_cast<int>(reference_cell(mesh_.cell()).entities[dimension].size());
    const Groups sides =
        group_items(owned_ * width, 1, entities.count, [&](Index side, int) { return of_cell[side]; });
    const auto input_cell = mesh_.input_cell_index();
    for (int i = 0; const auto& [tag, members] : tags.sets()) {
      Numbers rows;
      for (const Index member : members)
        for (const Index side : sides[member])
          rows.insert(rows.end(), {input_cell[side / width], side % width});
      const std::string path = concat(group, "/", i++);
      out_.add(path, std::move(rows), {2});
      if (const int* const number = std::get_if<int>(&tag))
        out_.set(path, "tag", integer(*number));
      else
        out_.set(path, "tag", std::get<std::string>(tag));
    }
    for (int i = 0; const auto& [name, numbers] : tags.numbers_of_names()) {
      Numbers listed;
      for (const Tag& number : numbers) listed.push_back(std::get<int>(number));
      const std::string path = concat(group, "/names/", i++);
      out_.set(path, "name", std::get<std::string>(name));
      out_.set(path, "numbers", integers(listed));
    }
  }

  void add_field(const std::string& path, const std::string& name, const InputData& data) {
    const RowShuffle shuffle(mesh_.ranks(), data.rows,
                             data.per_node ? mesh_.num_input_nodes() : mesh_.num_input_cells());
    out_.add(path,
             shuffle.to_share(data.values, size_of(data.shape), std::numeric_limits<double>::quiet_NaN()),
             {data.shape.begin(), data.shape.end()});
    out_.set(path, "name", name);
    out_.set(path, "per", data.per_node ? "node" : "cell");
  }

  std::int64_t number_of(const FunctionSpace& space) {
    const auto [entry, is_new] = spaces_.emplace(space.element().signature(), spaces_.size());
    if (!is_new) return entry->second;
    const std::string path = concat("/spaces/", entry->second);
    out_.set(path, "element", entry->first);
    const DofMap& dofmap = space.dofmap();
    const std::size_t count = Offset{owned_} * dofmap.width;
    Numbers blocks(count);
    std::ranges::transform(dofmap.blocks.read().first(count), blocks.begin(),
                           [&](Index block) { return dofmap.halo->global(block); });
    out_.add(path + "/blocks", cells_.to_share(blocks, dofmap.width), {dofmap.width});
    if (space.element().needs_signs(mesh_.gdim())) {
      const auto signs = dofmap.signs.read().first(count);
      out_.add(path + "/signs", cells_.to_share(Numbers(signs.begin(), signs.end()), dofmap.width),
               {dofmap.width});
    }
    return entry->second;
  }

  Mesh mesh_;
  hdf5::Writer out_;
  Index owned_;
  RowShuffle cells_;
  std::map<std::string, std::int64_t> spaces_;
};

}  // namespace

void save(const std::filesystem::path& path, const Mesh& mesh, const std::vector<Function>& functions,
          const PlainValues& values) {
  const Activity timed("save");
  hdf5::require(concat("saving ", path.string()));
  mesh.ranks().together([&] { require_saveable(mesh, functions, values); });
  Saver saver(mesh);
  saver.add_mesh();
  for (int i = 0; const Function& function : functions)
    saver.add_function(concat("/functions/", i++), function);
  for (int i = 0; const auto& [name, value] : values) saver.add_value(concat("/values/", i++), name, value);
  saver.write(path);
}

}  // namespace weakform
