#include <weakform/runtime/io/formats/gmsh_file.hpp>

#include <weakform/runtime/io/formats/scanner.hpp>
#include <weakform/runtime/io/utf8.hpp>
#include <weakform/runtime/mesh/number_positions.hpp>

namespace weakform::gmsh {
namespace {

using Elements = MeshFile::Elements;

/// Gmsh's numbers for the complete Lagrange elements on a figure, from degree 1 up, and for the serendipity
/// element of degree 2.
struct Family {
  Figure figure;
  std::vector<int> complete;
  int serendipity = 0;
};

ElementType type_numbered(int type, const Scanner& in) {
  for (const auto& [figure, complete, serendipity] :
       {Family{Figure::point, {15}}, Family{Figure::interval, {1, 8, 26, 27, 28, 62, 63, 64, 65, 66}},
        Family{Figure::triangle, {2, 9, 21, 23, 25, 42, 43, 44, 45, 46}},
        Family{Figure::quadrilateral, {3, 10, 36, 37, 38, 47, 48, 49, 50, 51}, 16},
        Family{Figure::tetrahedron, {4, 11, 29, 30, 31, 71, 72, 73, 74, 75}},
        Family{Figure::hexahedron, {5, 12, 92, 93, 94, 95, 96, 97, 98}, 17},
        Family{Figure::prism, {6, 13, 90, 91, 106, 107, 108, 109, 110}, 18},
        Family{Figure::pyramid, {7, 14, 118, 119, 120, 121, 122, 123, 124}, 19}}) {
    if (const auto found = std::ranges::find(complete, type); found != complete.end())
      return {figure, 1 + static_cast<int>(found - complete.begin())};
    if (serendipity != 0 && type == serendipity) return {figure, 2, true};
  }

  const auto is = [&](std::initializer_list<int> types) { return std::ranges::count(types, type) > 0; };
  const auto within = [&](int first, int last) { return first <= type && type <= last; };
  if (is({20, 22, 24, 32, 33, 39, 40, 41, 137}) || within(52, 61) || within(79, 83) || within(99, 105) ||
      within(111, 117) || within(125, 131))
    in.refuse("the mesh has incomplete (serendipity) elements above degree 2, of type ", type,
              ", which are not supported; mesh with Mesh.SecondOrderIncomplete = 0");
  in.refuse("elements of type ", type,
            " are not supported; use Lagrange lines, triangles, quadrangles, "
            "tetrahedra or hexahedra");
}

class Parser {
 public:
  Parser(std::string_view name, std::string_view contents) : in_(name, contents), nodes_(contents.size()) {}

  MeshFile parse() && {
    // Gmsh takes whatever stands between sections as a comment.
    while (in_.remaining() > 0)
      if (const std::string_view line = in_.line(); line.starts_with('$')) read_section(line.substr(1));
    if (version_ == 0) in_.refuse("this is not a Gmsh mesh: it has no $MeshFormat section");
    if (!mesh_sections_.contains("Elements"))
      in_.refuse("the file ends before its $Elements section. It is cut short, or holds no mesh");
    if (lacks_its_volumes())
      file_.warnings.emplace_back(
          "its volumes are in no physical group, so Gmsh has saved none of their cells. For a solid, add a "
          "physical volume and mesh it in 3D.");
    return std::move(file_);
  }

 private:
  /// Once there is a physical group, Gmsh saves only the elements of such groups.
  [[nodiscard]] bool lacks_its_volumes() const {
    const auto volumes = groups_of_entity_.lower_bound({3, std::numeric_limits<int>::min()});
    const auto in_a_group = [](const auto& entity) { return !entity.second.empty(); };
    return volumes != groups_of_entity_.end() && file_.lists_of_dimension(3).empty() &&
           std::any_of(groups_of_entity_.begin(), volumes, in_a_group) &&
           std::none_of(volumes, groups_of_entity_.end(), in_a_group);
  }

  void read_section(std::string_view section) {
    const std::string end = concat("$End", section);
    if (section.find('\r') != std::string_view::npos)
      in_.refuse("lines end in a bare carriage return; save the file with Unix or Windows line ends");
    if (section == "NOD") refuse_version("1");
    if (version_ == 0 && (section == "Nodes" || section == "Elements"))
      in_.refuse("$", section, " comes before $MeshFormat, with which a Gmsh mesh begins");

    // Gmsh writes the mesh again with each view that it appends to a file.
    const std::string_view rest = in_.rest();
    if (const auto earlier = mesh_sections_.find(section);
        earlier != mesh_sections_.end() && in_.repeats(earlier->second))
      return in_.skip_past(end);

    if (section == "MeshFormat")
      read_format();
    else if (section == "PhysicalNames")
      read_names();
    else if (version_ == 4 && (section == "Entities" || section == "PartitionedEntities"))
      read_entities(section != "Entities");
    else if (section == "Nodes" || section == "ParametricNodes")
      version_ == 4 ? read_node_blocks() : read_node_list(section != "Nodes");
    else if (section == "Elements")
      version_ == 4 ? read_element_blocks() : read_element_list();
    else if (section == "NodeData" || section == "ElementData")
      read_view(section == "NodeData");
    else
      return in_.skip_past(end);

    if (const std::string_view found = in_.line(); found != end)
      in_.refuse(
          "expected ", end, ", but found ", found.empty() ? "the end of the file" : Scanner::excerpt(found),
          in_.remaining() == 0 ? ". The file is cut short" : ". The section is longer than it announces");
    if (section == "Nodes" || section == "Elements")
      mesh_sections_[section] = rest.substr(0, rest.size() - in_.remaining());
  }

  [[noreturn]] void refuse_version(std::string_view version) const {
    in_.refuse("Gmsh format ", version,
               " is not supported; save the mesh with Mesh.MshFileVersion = 4.1 or 2.2");
  }

  void read_format() {
    in_.binary = false;
    const auto version = in_.parse<double>("the format's version");
    if (version != 4.1 && !(version >= 2 && version < 3)) refuse_version(concat(version));
    version_ = static_cast<int>(version);
    const bool binary = in_.parse<int>("0 for text or 1 for binary") != 0;
    const int data_size = in_.parse<int>("the size of a number");
    wide_ = version_ == 4 && data_size == 8;
    if (binary && data_size != 8 && (version_ != 4 || data_size != 4))
      in_.refuse("binary numbers of ", data_size, " bytes are not supported; save the mesh as text");
    in_.end_line();
    in_.binary = binary;
    const int one = binary ? in_.read<int>("the mark of the byte order") : 1;
    if (one == 1 << 24) in_.refuse("the file was written with another byte order; save the mesh as text");
    if (one != 1) in_.refuse("the file is damaged: it lacks the mark of the byte order");
  }

  /// What format 4.1 stores as a size_t, and 2.2 as an int.
  std::int64_t read_size(std::string_view what) {
    return wide_ || !in_.binary ? in_.read<std::int64_t>(what) : in_.read<int>(what);
  }

  std::size_t read_count(std::string_view things, std::size_t numbers_each = 1) {
    return in_.plausible(read_size("a count"), numbers_each, things);
  }

  /// One that is text in a binary file too.
  std::size_t parse_count(std::string_view things, std::size_t numbers_each = 1) {
    const std::size_t count = in_.plausible(in_.parse<std::int64_t>("a count"), numbers_each, things);
    in_.end_line();
    return count;
  }

  int read_dimension() {
    const int dimension = in_.read<int>("a dimension");
    if (dimension < 0 || dimension > 3) in_.refuse("expected a dimension from 0 to 3, but found ", dimension);
    return dimension;
  }

  /// A minus sign only reverses the group's elements, and 0 is no group.
  static int unsigned_group(int group) { return std::abs(std::max(group, -std::numeric_limits<int>::max())); }
  int read_group() { return unsigned_group(in_.read<int>("a physical group's number")); }

  /// The rest of the line, without the quotes around it.
  std::string read_name() {
    const std::string_view text = in_.line();
    if (!is_utf8(text))
      in_.refuse("the name ", Scanner::excerpt(text), " is not in UTF-8; save the file in that encoding");
    const bool quoted = text.size() >= 2 && text.starts_with('"') && text.ends_with('"');
    return std::string(quoted ? text.substr(1, text.size() - 2) : text);
  }

  void read_names() {
    for (std::size_t left = parse_count("names", 3); left > 0; --left) {
      const int dimension = in_.parse<int>("a physical group's dimension");
      const int group = unsigned_group(in_.parse<int>("a physical group's number"));
      if (std::string name = read_name(); !name.empty())
        file_.group_names.insert({dimension, group, std::move(name)});
    }
  }

  void read_entities(bool partitioned) {
    if (partitioned) {
      read_size("the number of partitions");
      in_.skip<int>(2 * read_count("ghost entities", 2), "a ghost entity");
    }
    std::array<std::size_t, 4> counts{};
    for (std::size_t& count : counts) count = read_count("entities", 5);
    for (int dimension = 0; dimension < 4; ++dimension)
      for (std::size_t i = 0; i < counts[dimension]; ++i) {
        const int entity = in_.read<int>("an entity's number");
        // An interface between partitions inherits the groups of what it divides, which are of another
        // dimension.
        bool interface = false;
        if (partitioned) {
          interface = read_dimension() != dimension;
          in_.skip<int>(1, "an entity's parent");
          in_.skip<int>(read_count("partitions"), "a partition");
        }
        in_.skip<double>(dimension == 0 ? 3 : 6, "an entity's bounds");
        std::vector<int> groups(read_count("physical groups"));
        for (int& group : groups) group = read_group();
        if (!interface) groups_of_entity_[{dimension, entity}] = groups;
        if (dimension > 0) in_.skip<int>(read_count("bounding entities"), "a bounding entity");
      }
  }

  void read_node_number(std::size_t position) {
    const std::int64_t number = read_size("a node's number");
    if (position >= std::numeric_limits<Index>::max())
      in_.refuse("too many nodes for 32-bit indices: one process holds at most ", position);
    if (!nodes_.add(number, static_cast<Index>(position))) in_.refuse("node ", number, " is defined twice");
  }

  void read_point() {
    for (int axis = 0; axis < 3; ++axis) file_.points.push_back(in_.read<double>("a coordinate"));
  }

  void read_node_list(bool parametric) {
    for (std::size_t left = parse_count("nodes", 4); left > 0; --left) {
      read_node_number(file_.points.size() / 3);
      read_point();
      if (parametric) {
        const int dimension = read_dimension();
        in_.skip<int>(1, "an entity's number");
        in_.skip<double>(dimension % 3, "a parametric coordinate");
      }
      in_.end_record();
    }
  }

  /// Returns the number of blocks.
  std::size_t read_block_header(std::string_view things, std::size_t numbers_each) {
    const std::size_t blocks = read_count("blocks", 4);
    read_count(things, numbers_each);
    read_size("the lowest number");
    read_size("the highest number");
    return blocks;
  }

  void read_node_blocks() {
    for (std::size_t blocks = read_block_header("nodes", 4); blocks > 0; --blocks) {
      const int dimension = read_dimension();
      in_.read<int>("an entity's number");
      const bool parametric = in_.read<int>("0, or 1 for parametric nodes") != 0;
      const std::size_t count = read_count("nodes", 4);
      for (std::size_t i = 0; i < count; ++i) read_node_number(file_.points.size() / 3 + i);
      for (std::size_t i = 0; i < count; ++i) {
        read_point();
        if (parametric) in_.skip<double>(dimension, "a parametric coordinate");
        in_.end_record();
      }
    }
  }

  Elements& read_type() {
    const int type = in_.read<int>("an element type");
    Elements*& list = list_of_type_[type];
    if (list == nullptr) list = &file_.list_of(type_numbered(type, in_));
    return *list;
  }

  void read_element(Elements& list, std::int64_t number, std::span<const int> groups) {
    for (int left = list.width(); left > 0; --left) {
      const std::int64_t node = read_size("a node's number");
      list.nodes.push_back(nodes_.find(node));
      if (list.nodes.back() < 0)
        in_.refuse("element ", number, " has node ", node, ", which $Nodes does not define");
    }
    in_.end_record();
    for (const int group : groups)
      if (group != 0) list.groups[group].push_back(std::ssize(list.numbers));
    list.numbers.push_back(number);
  }

  /// Text gives each element its type and its count of tags; binary gives them once for a run of elements.
  void read_element_list() {
    for (std::size_t left = parse_count("elements", 4); left > 0;) {
      std::int64_t number = in_.binary ? 0 : read_size("an element's number");
      Elements& list = read_type();
      const std::size_t run = in_.binary ? read_count("elements", 2) : 1;
      if (run > left) in_.refuse("a run of ", run, " elements begins where only ", left, " are left");
      const std::size_t tags = read_count("tags");
      for (std::size_t i = 0; i < run; ++i, --left) {
        if (in_.binary) number = read_size("an element's number");
        const std::array groups{tags > 0 ? read_group() : 0};
        if (tags > 1) in_.skip<int>(tags - 1, "an element's tag");
        read_element(list, number, groups);
      }
    }
  }

  void read_element_blocks() {
    for (std::size_t blocks = read_block_header("elements", 2); blocks > 0; --blocks) {
      const int dimension = read_dimension();
      const std::vector<int>& groups = groups_of_entity_[{dimension, in_.read<int>("an entity's number")}];
      Elements& list = read_type();
      for (std::size_t left = read_count("elements", 2); left > 0; --left)
        read_element(list, read_size("an element's number"), groups);
    }
  }

  void read_view(bool per_node) {
    std::string name;
    for (std::size_t i = 0, count = parse_count("strings"); i < count; ++i) {
      if (i == 0)
        name = read_name();
      else
        in_.line();
    }
    for (std::size_t left = parse_count("times"); left > 0; --left) in_.parse<double>("a time");
    const std::size_t integers = parse_count("integers");
    if (integers < 3)
      in_.refuse("expected a field's step, components and size, but only ", integers, " follow");
    const int step = in_.parse<int>("a time step");
    const int components = in_.parse<int>("a number of components");
    if (components != 1 && components != 3 && components != 9)
      in_.refuse("a field has 1, 3 or 9 components, but ", Scanner::excerpt(name), " has ", components);
    const std::size_t count = parse_count("values", 1 + components);
    for (std::size_t i = 3; i < integers; ++i) {
      in_.parse<int>("a partition");
      in_.end_line();
    }

    // Each partition has its own section for a step.
    MeshFile::View& view = file_.views[name];
    const Shape shape(components == 9 ? 2 : components == 3 ? 1 : 0, 3);
    if (std::exchange(step_of_view_[name], step) != step || view.per_node != per_node || view.shape != shape)
      view = {per_node, shape, {}, {}};
    for (std::size_t i = 0; i < count; ++i) {
      constexpr std::string_view what = "the number of a node or element";
      const std::int64_t number = in_.binary ? in_.read<int>(what) : read_size(what);
      view.rows.push_back(per_node ? nodes_.find(number) : number);
      for (int c = 0; c < components; ++c) view.values.push_back(in_.read<double>("a field's value"));
      in_.end_record();
    }
  }

  Scanner in_;
  MeshFile file_;
  NumberPositions nodes_;
  std::map<int, Elements*> list_of_type_;
  std::map<std::string, int> step_of_view_;
  int version_ = 0;
  /// Whether binary sizes have 64 bits.
  bool wide_ = false;
  /// The text of the last $Nodes and $Elements.
  std::map<std::string_view, std::string_view> mesh_sections_;
  std::map<std::pair<int, int>, std::vector<int>> groups_of_entity_;
};

}  // namespace

MeshFile parse(std::string_view name, std::string_view contents) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (contents.starts_with(byte_order_mark)) contents.remove_prefix(byte_order_mark.size());
  return Parser(name, contents).parse();
}

}  // namespace weakform::gmsh
