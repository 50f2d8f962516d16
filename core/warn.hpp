#pragma once

#include <cstdio>
#include <functional>
#include <string>

namespace weakform {

/// Is told what could not be done as asked, such as what a mesh cannot take from a file. Only the first rank
/// calls it.
using Warn = std::function<void(const std::string& message)>;

inline void print_warning(const std::string& message) {
  std::fprintf(stderr, "weakform: warning: %s\n", message.c_str());
}

}  // namespace weakform
