#include <weakform/runtime/io/output/vtu.hpp>

#include <bit>

#include <weakform/runtime/comm/runs.hpp>
#include <weakform/runtime/io/output/xml.hpp>

namespace weakform::vtu {
namespace {

using Bytes = std::span<const std::byte>;

/// Linear, quadratic and Lagrange cells. The first two kinds are the ones that more programs read.
std::uint8_t cell_type(Cell cell, int degree) {
  const auto by_degree = [&](int linear, int quadratic, int lagrange) {
    return static_cast<std::uint8_t>(degree == 1 ? linear : degree == 2 ? quadratic : lagrange);
  };
  switch (cell) {
    case Cell::interval: return by_degree(3, 21, 68);
    case Cell::triangle: return by_degree(5, 22, 69);
    case Cell::quadrilateral: return by_degree(9, 28, 70);
    case Cell::tetrahedron: return by_degree(10, 24, 71);
    default: return by_degree(12, 29, 72);
  }
}

std::string base64(Bytes bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  for (std::size_t i = 0; i < bytes.size(); i += 3) {
    const std::size_t count = std::min<std::size_t>(3, bytes.size() - i);
    unsigned bits = 0;
    for (std::size_t k = 0; k < count; ++k) bits |= std::to_integer<unsigned>(bytes[i + k]) << (16 - 8 * k);
    for (std::size_t k = 0; k <= count; ++k) text[i / 3 * 4 + k] = digits[bits >> (18 - 6 * k) & 63];
  }
  return text;
}

/// Every rank goes through the whole file, so that each knows where its parts belong.
class Printer {
 public:
  explicit Printer(PendingFile& file) : file_(file), ranks_(file.ranks()) {}

  template <class... Parts>
  void text(const Parts&... parts) {
    const std::string whole = ranks_.broadcast(concat(parts...));
    if (ranks_.rank() == 0) file_.write(position_, whole);
    position_ += std::ssize(whole);
  }

  template <class T>
  void array(std::string_view name, int components, const std::vector<T>& values) {
    const std::string_view kind = std::is_floating_point_v<T> ? "Float"
                                  : std::is_signed_v<T>       ? "Int"
                                                              : "UInt";
    text("<DataArray type=\"", kind, 8 * sizeof(T), "\" Name=\"", xml::escaped(name), "\"",
         components > 1 ? concat(" NumberOfComponents=\"", components, "\"") : "", " format=\"binary\">\n");
    encode(std::as_bytes(std::span(values)));
    text("\n</DataArray>\n");
  }

  /// In 32 bits if they are all below `end`.
  void indices(std::string_view name, const std::vector<std::int64_t>& values, std::int64_t end) {
    if (end > std::numeric_limits<std::int32_t>::max()) return array(name, 1, values);
    array(name, 1, std::vector<std::int32_t>(values.begin(), values.end()));
  }

  /// Names the first scalar and the first vector, which ParaView then shows and warps by.
  void section(std::string_view name, const std::vector<SampledGrid::Data>& arrays) {
    std::string roles;
    for (const auto& [role, components] : {std::pair{"Scalars", 1}, std::pair{"Vectors", 3}})
      if (const auto first = std::ranges::find(arrays, components, &SampledGrid::Data::components);
          first != arrays.end())
        roles += concat(" ", role, "=\"", xml::escaped(first->name), "\"");
    text("<", name, roles, ">\n");
    for (const SampledGrid::Data& data : arrays) array(data.name, data.components, data.values);
    text("</", name, ">\n");
  }

 private:
  /// The array's length and the ranks' bytes are one stream. Three bytes make four digits, so each rank
  /// encodes the triples that begin in its run, and borrows from the next ranks to finish the last.
  void encode(Bytes mine) {
    const RowRun run = RowRun::of(ranks_, std::ssize(mine));
    const auto length = std::bit_cast<std::array<std::byte, 8>>(run.total);
    const std::vector<std::byte> after = bytes_after(mine);
    if (ranks_.rank() == 0)
      encode_run(0, length, joined(mine.first(std::min<std::size_t>(2, mine.size())), after));
    encode_run(std::ssize(length) + run.first, mine, after);
    position_ += (std::ssize(length) + run.total + 2) / 3 * 4;
  }

  /// At least two of the bytes that follow this rank's, if there are so many.
  [[nodiscard]] std::vector<std::byte> bytes_after(Bytes mine) const {
    struct Start {
      std::uint8_t count;
      std::array<std::byte, 2> bytes;
    };
    Start start{static_cast<std::uint8_t>(std::min<std::size_t>(2, mine.size())), {}};
    std::copy_n(mine.begin(), start.count, start.bytes.begin());
    const std::vector<Start> starts = ranks_.gather(start);
    std::vector<std::byte> after;
    for (int rank = ranks_.rank() + 1; rank < ranks_.size() && after.size() < 2; ++rank)
      after = joined(after, Bytes(starts[rank].bytes).first(starts[rank].count));
    return after;
  }

  void encode_run(std::int64_t offset, Bytes bytes, Bytes after) {
    constexpr std::size_t piece = 3 << 16;
    for (std::size_t first = (3 - offset % 3) % 3; first < bytes.size(); first += piece) {
      const Bytes part = bytes.subspan(first, std::min(piece, bytes.size() - first));
      const std::size_t borrowed = std::min((3 - part.size() % 3) % 3, after.size());
      file_.write(position_ + (offset + first) / 3 * 4, base64(joined(part, after.first(borrowed))));
    }
  }

  static std::vector<std::byte> joined(Bytes a, Bytes b) {
    std::vector<std::byte> both(a.size() + b.size());
    std::ranges::copy(b, std::ranges::copy(a, both.begin()).out);
    return both;
  }

  PendingFile& file_;
  Ranks ranks_;
  std::int64_t position_ = 0;
};

/// Collective. From this rank's run of each table, its run of all of them, one after another.
template <class T>
std::vector<T> end_to_end(const Ranks& ranks, std::vector<std::vector<T>> tables) {
  if (tables.size() == 1) return std::move(tables[0]);
  std::vector<T> values;
  std::vector<std::int64_t> places;
  std::int64_t total = 0;
  for (const std::vector<T>& table : tables) {
    const RowRun run = RowRun::of(ranks, std::ssize(table));
    values.insert(values.end(), table.begin(), table.end());
    for (std::int64_t i = 0; i < run.count; ++i) places.push_back(total + run.first + i);
    total += run.total;
  }
  return RowShuffle(ranks, places, total).to_share(values, 1);
}

}  // namespace

void print(PendingFile& file, std::vector<SampledGrid> grids) {
  const Ranks& ranks = file.ranks();
  std::vector<std::vector<std::int64_t>> ends;
  std::vector<std::vector<std::uint8_t>> types;
  std::int64_t num_points = 0, num_cells = 0, num_listed = 0;
  for (SampledGrid& grid : grids) {
    const RowRun cells = RowRun::of(ranks, grid.num_cells());
    for (std::int64_t cell = cells.first; std::int64_t& end : ends.emplace_back(cells.count))
      end = num_listed + ++cell * grid.width();
    types.emplace_back(cells.count, cell_type(grid.cell, grid.degree));
    for (std::int64_t& point : grid.cells) point += num_points;
    num_points += RowRun::of(ranks, grid.num_points()).total;
    num_cells += cells.total;
    num_listed += cells.total * grid.width();
  }
  // One piece for all, since meshio loses the cells of any but the last.
  const auto of_all = [&](auto array_of) {
    std::vector<std::remove_cvref_t<std::invoke_result_t<decltype(array_of), SampledGrid&>>> tables;
    for (SampledGrid& grid : grids) tables.push_back(std::move(std::invoke(array_of, grid)));
    return end_to_end(ranks, std::move(tables));
  };
  for (const auto kind : {&SampledGrid::point_data, &SampledGrid::cell_data})
    for (std::size_t i = 0; i < (grids[0].*kind).size(); ++i)
      (grids[0].*kind)[i].values = of_all([&](SampledGrid& grid) -> auto& { return (grid.*kind)[i].values; });

  Printer out(file);
  out.text(xml::declaration, "<VTKFile type=\"UnstructuredGrid\" version=\"1.0\" byte_order=\"",
           std::endian::native == std::endian::little ? "Little" : "Big",
           "Endian\" header_type=\"UInt64\">\n<UnstructuredGrid>\n<Piece NumberOfPoints=\"", num_points,
           "\" NumberOfCells=\"", num_cells, "\">\n<Points>\n");
  out.array("points", 3, of_all(&SampledGrid::points));
  out.text("</Points>\n<Cells>\n");
  out.indices("connectivity", of_all(&SampledGrid::cells), num_listed);
  out.indices("offsets", end_to_end(ranks, std::move(ends)), num_listed);
  out.array("types", 1, end_to_end(ranks, std::move(types)));
  out.text("</Cells>\n");
  out.section("PointData", grids[0].point_data);
  out.section("CellData", grids[0].cell_data);
  out.text("</Piece>\n</UnstructuredGrid>\n</VTKFile>\n");
}

}  // namespace weakform::vtu
