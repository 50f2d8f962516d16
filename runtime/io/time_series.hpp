#pragma once

#include <optional>

#include <weakform/runtime/io/output/series_index.hpp>
#include <weakform/runtime/space/function.hpp>

namespace weakform {

struct SampledGrid;

/// Steps for ParaView, listed in a .pvd or .xdmf file and stored in a folder beside it: u_pvd for u.pvd.
/// The files are valid after every step, so there is nothing to close, and a step that fails changes nothing.
class TimeSeries {
 public:
  /// The first step replaces those of an earlier run from its own time on. This says what if there are
  /// others.
  enum class Mode : std::uint8_t {
    replace,  ///< that is an Error, since they may belong to this run or to another
    append    ///< they stay, as a run that restarts from a checkpoint wants
  };

  explicit TimeSeries(const std::filesystem::path& path, Mode mode = Mode::replace);

  /// Collective. Adds functions on one mesh, which may move or change between steps. Times must increase.
  void write(double time, std::span<const Function> functions);

  template <std::same_as<Function>... More>
  void write(double time, const Function& first, const More&... more) {
    write(time, std::array{first, more...});
  }

 private:
  /// The mesh of the last step of an .xdmf file, to which later ones refer for as long as it stays the same.
  struct StoredMesh {
    std::size_t hash = 0;
    std::string xml;
  };

  [[nodiscard]] bool is_xdmf() const { return link_.extension() == ".xdmf"; }
  /// From the folder of the index.
  [[nodiscard]] std::filesystem::path step_file(std::size_t step) const;
  void begin(const Ranks& ranks, double time);
  /// These give the step's line of the index.
  std::string store_vtu(PendingFile& file, double time, std::vector<SampledGrid> grids) const;
  std::string store_xdmf(PendingFile& file, double time, SampledGrid grid, StoredMesh& mesh) const;
  void remove_later_steps() const;

  /// As it was given, and behind any links.
  std::filesystem::path link_, path_;
  Mode mode_;
  SeriesIndex index_;
  std::size_t steps_ = 0;
  std::optional<double> last_time_;
  StoredMesh mesh_;
};

}  // namespace weakform
