#include <weakform/runtime/solve/option_set.hpp>

#include <cctype>
#include <charconv>
#include <limits>

#include <weakform/core/error.hpp>

namespace weakform::solver {
namespace {

std::string lower_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

bool is_false(const std::string& value) {
  const std::string word = lower_case(value);
  return word == "false" || word == "0" || word == "no" || word == "off";
}

/// PETSc takes the value of such an option for the name of a viewer.
bool shows_something(const std::string& name) {
  constexpr std::array<std::string_view, 3> words{"_monitor", "_view", "_converged_r"};
  return std::ranges::any_of(words, [&](std::string_view word) { return name.find(word) != name.npos; });
}

}  // namespace

OptionSet::OptionSet(const PetscOptions& given) {
  for (const auto& [spelling, value] : given) {
    // PETSc ignores the case of a name, and its command line puts a dash first.
    const std::string name = lower_case(spelling.substr(spelling.starts_with('-') ? 1 : 0));
    if (name.empty() || name.find_first_of(" \t\n=") != std::string::npos)
      throw BackendError("`", spelling,
                         "` is not the name of a solver option. Give a name and its value apart, "
                         "as in {\"ksp_type\": \"cg\"}.");
    // Failing is always an error here, and PETSc's own would cut short the default's next attempt.
    if (name == "ksp_error_if_not_converged" || name == "snes_error_if_not_converged") continue;
    if (shows_something(name) && is_false(value)) continue;
    values_[name] = shows_something(name) && lower_case(value) == "true" ? "" : value;
    unread_->insert(name);
  }
}

OptionSet OptionSet::over(const PetscOptions& defaults) const {
  OptionSet both = *this;
  for (const auto& option : defaults)
    if (both.values_.insert(option).second) both.defaults_.insert(option.first);
  return both;
}

OptionSet OptionSet::with(const PetscOptions& given) const {
  OptionSet changed = *this;
  for (const auto& [name, value] : given) {
    changed.values_[name] = value;
    changed.defaults_.erase(name);
  }
  return changed;
}

OptionSet OptionSet::within(const std::string& prefix) const {
  OptionSet inner = *this;
  inner.prefix_ += prefix;
  inner.values_.clear();
  inner.defaults_.clear();
  for (const auto& [name, value] : values_)
    if (name.starts_with(prefix)) inner.values_[name.substr(prefix.size())] = value;
  return inner;
}

std::string OptionSet::text(const std::string& name, const std::string& otherwise) const {
  mark_read(name);
  return has(name) ? values_.at(name) : otherwise;
}

double OptionSet::number(const std::string& name, double otherwise) const {
  if (!has(name)) return otherwise;
  const std::string digits = text(name);
  const char* const last = digits.data() + digits.size();
  double value = 0;
  const auto [end, problem] = std::from_chars(digits.data(), last, value);
  if (problem != std::errc() || end != last || !(value >= 0))
    throw BackendError("the solver option ", name, " is `", digits,
                       "`; it takes a number that is not negative.");
  return value;
}

int OptionSet::count(const std::string& name, int otherwise) const {
  return static_cast<int>(std::min<double>(number(name, otherwise), std::numeric_limits<int>::max()));
}

bool OptionSet::flag(const std::string& name) const { return !is_false(text(name, "false")); }

bool OptionSet::has_prefix(std::string_view prefix) const {
  return std::ranges::any_of(values_, [&](const auto& option) { return option.first.starts_with(prefix); });
}

void OptionSet::excuse_idle(const std::string& running) const {
  constexpr std::pair<std::string_view, std::string_view> families[] = {{"ksp_gmres_", "gmres"},
                                                                        {"pc_gamg_", "gamg"},
                                                                        {"mg_", "mg"},
                                                                        {"pc_hypre_", "hypre"},
                                                                        {"mat_mumps_", "mumps"}};
  for (const auto& [name, value] : values_)
    for (const auto& [prefix, method] : families)
      if (name.starts_with(prefix) && running.find(method) == std::string::npos) mark_read(name);
  for (const char* name :
       {"ksp_rtol", "ksp_atol", "ksp_divtol", "ksp_max_it", "ksp_norm_type", "ksp_initial_guess_nonzero"})
    mark_read(name);
}

}  // namespace weakform::solver
