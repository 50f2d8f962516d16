#include <weakform/runtime/io/time_series.hpp>

#include <charconv>
#include <cmath>

#include <weakform/core/activity.hpp>
#include <weakform/runtime/io/links.hpp>
#include <weakform/runtime/io/output/sampling.hpp>
#include <weakform/runtime/io/output/vtu.hpp>
#include <weakform/runtime/io/output/xdmf.hpp>
#include <weakform/runtime/io/output/xml.hpp>

namespace weakform {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view pvd_time = " timestep=\"", xdmf_time = "<Time Value=\"";

/// The shortest text that reads back as the same number.
std::string exactly(double number) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

SeriesIndex index_for(const fs::path& path, const fs::path& extension) {
  if (extension == ".pvd")
    return {path, concat(xml::declaration, "<VTKFile type=\"Collection\" version=\"1.0\">\n<Collection>\n"),
            std::string(pvd_time), "</Collection>\n</VTKFile>\n"};
  if (extension != ".xdmf")
    throw Error("cannot write ", path.string(),
                ": the format of a series follows the extension, which must be .pvd or .xdmf");
  xdmf::require_writable(path);
  return {path,
          concat(xml::declaration, xdmf::head,
                 "<Grid Name=\"series\" GridType=\"Collection\" CollectionType=\"Temporal\">\n"),
          std::string(xdmf_time), concat("</Grid>\n", xdmf::tail)};
}

template <class T>
std::size_t hash_of(const std::vector<T>& values) {
  return std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

}  // namespace

// The path is made absolute, since the program may change its folder between steps.
TimeSeries::TimeSeries(const fs::path& path, Mode mode)
    : link_(path.empty() ? path : fs::absolute(path)),
      path_(behind_links(link_)),
      mode_(mode),
      index_(index_for(path_, link_.extension())) {
  if (std::ranges::any_of(path_.filename().string(), [](unsigned char c) { return c < ' '; }))
    throw Error("cannot write ", path.string(), ": XML cannot refer to a name with a control character");
}

fs::path TimeSeries::step_file(std::size_t step) const {
  std::string number = std::to_string(step);
  number.insert(0, 6 - std::min<std::size_t>(6, number.size()), '0');
  return fs::path(path_.stem().string() + (is_xdmf() ? "_xdmf" : "_pvd")) /
         (number + (is_xdmf() ? ".h5" : ".vtu"));
}

void TimeSeries::write(double time, std::span<const Function> functions) {
  const Activity timed("write");
  if (functions.empty())
    throw Error("cannot write a step of ", path_.string(), ": give at least one function");
  const Ranks ranks = functions[0].space().mesh().ranks();
  time = ranks.gather(time)[0];
  if (!std::isfinite(time) || (last_time_ && time <= *last_time_))
    throw Error("cannot write a step of ", path_.string(), " at time ", exactly(time),
                last_time_ ? concat(": it must be after the last step's, ", exactly(*last_time_),
                                    ". Give all the functions of a step in one call")
                           : ": it must be finite");
  std::vector<SampledGrid> grids = sample(functions);
  if (is_xdmf()) xdmf::require_one(path_, grids);
  if (!last_time_) begin(ranks, time);

  PendingFile file(ranks, path_.parent_path() / step_file(steps_));
  StoredMesh mesh = mesh_;
  const std::string line =
      is_xdmf() ? store_xdmf(file, time, std::move(grids[0]), mesh) : store_vtu(file, time, std::move(grids));
  file.close();
  ranks.together([&] {
    if (ranks.rank() == 0) index_.prepare(line);
  });
  file.commit();
  ranks.together([&] {
    if (ranks.rank() > 0) return;
    index_.publish();
    if (!last_time_) remove_later_steps();
  });
  ++steps_;
  last_time_ = time;
  mesh_ = std::move(mesh);
}

void TimeSeries::begin(const Ranks& ranks, double time) {
  ranks.together([&] {
    if (ranks.rank() > 0) return;
    if (mode_ == Mode::append)
      steps_ = index_.resume(time, [&](std::size_t step) { return xml::escaped(step_file(step).string()); });
    else if (const std::size_t earlier = index_.count_before(time); earlier > 0)
      throw Error("cannot start ", link_.string(), " afresh at time ", exactly(time), ": that would delete ",
                  earlier,
                  " of its steps, which come earlier. To keep them, open the series with append=True ",
                  "(Mode::append in C++). To discard them, delete ", path_.string());
    const fs::path folder = path_.parent_path() / step_file(0).parent_path();
    link_companion(link_, folder);
    std::error_code error;
    fs::create_directory(folder, error);
    if (error) refuse_writing(path_, error.value());
  });
  steps_ = ranks.gather(steps_)[0];
}

std::string TimeSeries::store_vtu(PendingFile& file, double time, std::vector<SampledGrid> grids) const {
  vtu::print(file, std::move(grids));
  return concat("<DataSet", pvd_time, exactly(time), "\" file=\"", xml::escaped(step_file(steps_).string()),
                "\"/>");
}

std::string TimeSeries::store_xdmf(PendingFile& file, double time, SampledGrid grid, StoredMesh& mesh) const {
  const std::size_t hash = 31 * hash_of(grid.points) + hash_of(grid.cells);
  const bool changed = file.ranks().any(!last_time_ || hash != mesh.hash);
  const xdmf::Description stored = xdmf::store(file, step_file(steps_).string(), std::move(grid), changed);
  if (changed) mesh = {hash, stored.mesh};
  return concat("<Grid Name=\"mesh\" GridType=\"Uniform\">", xdmf_time, exactly(time), "\"/>", mesh.xml,
                stored.data, "</Grid>");
}

/// Those of the series that was replaced, which nothing lists any more.
void TimeSeries::remove_later_steps() const {
  std::error_code ignored;
  std::size_t step = steps_ + 1;
  while (fs::remove(path_.parent_path() / step_file(step), ignored)) ++step;
}

}  // namespace weakform
