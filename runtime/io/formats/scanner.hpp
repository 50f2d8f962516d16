#pragma once

#include <charconv>
#include <cstdint>
#include <cstring>

#include <weakform/core/error.hpp>

namespace weakform {

/// Reads lines and numbers, as text or as raw bytes, from a file's contents. Whatever is not as expected is a
/// MeshError that gives the file's name and the place.
class Scanner {
 public:
  Scanner(std::string_view name, std::string_view contents) : name_(name), contents_(contents) {}

  /// Whether `read` takes raw bytes.
  bool binary = false;

  [[nodiscard]] std::size_t remaining() const { return contents_.size() - position_; }
  [[nodiscard]] std::string_view rest() const { return contents_.substr(position_); }

  /// The next line that is not blank, without the space around it. Empty at the end.
  std::string_view line();
  /// Whether `earlier` comes next. In a text file its spaces and line ends may differ.
  [[nodiscard]] bool repeats(std::string_view earlier) const;
  /// Moves past the next occurrence of `marker`.
  void skip_past(std::string_view marker);
  /// Moves to the start of the next line, if only space is left on this one.
  void end_line();
  /// Ends the line in a text file.
  void end_record() {
    if (!binary) end_line();
  }

  /// `what` is for messages: "a node's number".
  template <class T>
  T parse(std::string_view what) {
    skip_space();
    const char* const end = contents_.data() + contents_.size();
    const char* first = contents_.data() + position_;
    first += first != end && *first == '+';
    T value{};
    const auto [last, error] = std::from_chars(first, end, value);
    if (error != std::errc{} || last == end || !is_space(*last)) refuse_word(what);
    position_ = last - contents_.data();
    return value;
  }

  template <class T>
  T read(std::string_view what) {
    if (!binary) return parse<T>(what);
    if (remaining() < sizeof(T)) refuse_end(what);
    T value{};
    std::memcpy(&value, contents_.data() + position_, sizeof(T));
    position_ += sizeof(T);
    return value;
  }

  /// Passes over values without judging them.
  template <class T>
  void skip(std::size_t count, std::string_view what) {
    for (std::size_t i = 0; i < count; ++i) {
      if (binary)
        read<T>(what);
      else if (word().empty())
        refuse_end(what);
    }
  }

  /// Refuses a count of `things`, of `numbers_each` numbers, for which the rest of the file has no room.
  [[nodiscard]] std::size_t plausible(std::int64_t count, std::size_t numbers_each,
                                      std::string_view things) const;

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    throw MeshError(place(), ": ", parts...);
  }

  /// The start of a piece of the file, in quotes and fit for a message.
  static std::string excerpt(std::string_view text);

 private:
  static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
  void skip_space() {
    while (position_ < contents_.size() && is_space(contents_[position_])) ++position_;
  }
  std::string_view word();
  [[nodiscard]] std::string place() const;
  [[noreturn]] void refuse_word(std::string_view what);
  [[noreturn]] void refuse_end(std::string_view what) const;

  std::string_view name_;
  std::string_view contents_;
  std::size_t position_ = 0;
};

}  // namespace weakform
