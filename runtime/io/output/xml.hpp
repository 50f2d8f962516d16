#pragma once

#include <algorithm>

#include <weakform/core/error.hpp>
#include <weakform/runtime/io/utf8.hpp>

namespace weakform::xml {

inline constexpr std::string_view declaration = "<?xml version=\"1.0\"?>\n";

/// Text as an attribute's value or an element's. XML cannot hold most control characters, which become
/// spaces.
inline std::string escaped(std::string_view text) {
  if (!is_utf8(text)) throw Error("the name \"", text, "\" cannot be written to XML, since it is not UTF-8");
  std::string safe;
  for (const unsigned char c : text) {
    if (std::string_view("&<>\"'").find(static_cast<char>(c)) != std::string_view::npos)
      safe += concat("&#", int{c}, ";");
    else
      safe += static_cast<char>(std::max<unsigned char>(c, ' '));
  }
  return safe;
}

}  // namespace weakform::xml
