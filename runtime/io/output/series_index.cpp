#include <weakform/runtime/io/output/series_index.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <fstream>
#include <sstream>

#include <weakform/core/error.hpp>

namespace weakform {

SeriesIndex::SeriesIndex(std::filesystem::path path, std::string head, std::string time_marker,
                         std::string tail)
    : path_(std::move(path)),
      head_(std::move(head)),
      time_marker_(std::move(time_marker)),
      tail_(std::move(tail)) {}

std::string SeriesIndex::contents() const {
  // Reading a pipe would never end. Writing refuses it.
  if (std::error_code ignored; !std::filesystem::is_regular_file(path_, ignored)) return {};
  const std::ifstream file(path_, std::ios::binary);
  if (!file) refuse_writing(path_, errno);
  std::ostringstream text;
  text << file.rdbuf();
  return std::move(text).str();
}

std::size_t SeriesIndex::count_before(double time, std::string_view text) const {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(time_marker_, at)) != std::string_view::npos;) {
    at += time_marker_.size();
    double step_time = time;
    std::from_chars(text.data() + at, text.data() + text.size(), step_time);
    if (step_time < time) ++count;
  }
  return count;
}

std::size_t SeriesIndex::count_before(double time) const { return count_before(time, contents()); }

std::size_t SeriesIndex::resume(double time, const std::function<std::string(std::size_t)>& file_of) {
  const auto require = [&](bool holds) {
    if (!holds)
      throw Error("cannot append to ", path_.string(),
                  ": it is not as a TimeSeries left it. Choose another name");
  };
  kept_.clear();
  const std::string text = contents();
  if (text.empty()) return 0;
  require(text.starts_with(head_));
  // A line that a killed process left unfinished has no line break.
  std::istringstream lines(text.substr(head_.size(), text.rfind('\n') + 1 - head_.size()));
  const std::size_t count = count_before(time, lines.view());
  std::string line;
  for (std::size_t step = 0; step < count; ++step) {
    // Otherwise an earlier step would be dropped from the list, or its file overwritten by a new step's.
    std::getline(lines, line);
    require(count_before(time, line) == 1 && line.find(file_of(step)) != std::string::npos);
    kept_ += line + '\n';
  }
  return count;
}

void SeriesIndex::prepare(const std::string& line) {
  prepared_ = (end_ == 0 ? head_ + kept_ : "") + line + '\n';
  // Spaces after the end do no harm.
  if (end_ > 0) return put(end_ + std::ssize(tail_), std::string(prepared_.size(), ' '));
  replacement_.emplace(Ranks(), path_);
  replacement_->write(0, prepared_ + tail_);
  replacement_->close();
}

void SeriesIndex::publish() {
  if (end_ > 0)
    put(end_, prepared_ + tail_);
  else
    replacement_->commit();
  end_ += std::ssize(prepared_);
}

void SeriesIndex::put(std::int64_t offset, const std::string& text) const {
  const int descriptor = ::open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  if (descriptor < 0) refuse_writing(path_, errno);
  int error = write_at(descriptor, offset, std::as_bytes(std::span(text)));
  if (::close(descriptor) != 0 && error == 0) error = errno;
  if (error != 0) refuse_writing(path_, error);
}

}  // namespace weakform
