#include <weakform/runtime/io/formats/scanner.hpp>

#include <algorithm>

namespace weakform {

std::string_view Scanner::line() {
  skip_space();
  std::string_view text = contents_.substr(position_, contents_.find('\n', position_) - position_);
  position_ = std::min(position_ + text.size() + 1, contents_.size());
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view Scanner::word() {
  skip_space();
  const std::size_t first = position_;
  while (position_ < contents_.size() && !is_space(contents_[position_])) ++position_;
  return contents_.substr(first, position_ - first);
}

bool Scanner::repeats(std::string_view earlier) const {
  if (rest().starts_with(earlier)) return true;
  if (binary) return false;
  Scanner before(name_, earlier), now = *this;
  for (std::string_view expected = before.word(); !expected.empty(); expected = before.word())
    if (now.word() != expected) return false;
  return true;
}

void Scanner::skip_past(std::string_view marker) {
  const std::size_t found = contents_.find(marker, position_);
  if (found == std::string_view::npos) refuse_end(excerpt(marker));
  position_ = found + marker.size();
}

void Scanner::end_line() {
  while (position_ < contents_.size()) {
    if (!is_space(contents_[position_]))
      refuse("expected the line to end, but found ", excerpt(word()),
             ". This line has a value too many, or the one before it a value too few");
    if (contents_[position_++] == '\n') return;
  }
}

std::size_t Scanner::plausible(std::int64_t count, std::size_t numbers_each, std::string_view things) const {
  // No number is shorter than a digit and a space.
  if (count < 0 || static_cast<std::size_t>(count) > remaining() / (2 * numbers_each))
    refuse("the file announces ", count, " ", things, ", but only ", remaining(),
           " bytes follow. It is cut short or damaged");
  return count;
}

std::string Scanner::excerpt(std::string_view text) {
  constexpr std::size_t longest = 40;
  std::string shown(text.substr(0, longest));
  std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return concat('"', shown, text.size() > longest ? "..." : "", '"');
}

std::string Scanner::place() const {
  if (binary) return concat(name_, ", byte ", position_);
  // A newline that was just passed still belongs to the line that it ends.
  const std::string_view before = contents_.substr(0, std::max<std::size_t>(position_, 1) - 1);
  return concat(name_, ":", 1 + std::ranges::count(before, '\n'));
}

void Scanner::refuse_word(std::string_view what) {
  const std::string_view found = word();
  if (remaining() == 0) refuse_end(what);
  refuse("expected ", what, ", but found ", excerpt(found));
}

void Scanner::refuse_end(std::string_view what) const {
  refuse("the file ends before ", what, ". It is cut short; save or copy it again");
}

}  // namespace weakform
