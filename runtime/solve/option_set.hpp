#pragma once

#include <set>

#include <weakform/runtime/solve/solve.hpp>

namespace weakform::solver {

/// The user's options over our defaults. It notes which are read, so that a misspelt one cannot pass unseen.
class OptionSet {
 public:
  explicit OptionSet(const PetscOptions& given);

  /// The same options over more defaults, which yield to those that it has.
  [[nodiscard]] OptionSet over(const PetscOptions& defaults) const;
  /// The same with options that count as the user's, in place of any that it has.
  [[nodiscard]] OptionSet with(const PetscOptions& given) const;
  /// Those that start with `prefix`, without it, for a solver inside this one.
  [[nodiscard]] OptionSet within(const std::string& prefix) const;

  [[nodiscard]] const PetscOptions& all() const { return values_; }
  [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }
  /// By the user, and not as a default.
  [[nodiscard]] bool is_given(const std::string& name) const {
    return has(name) && !defaults_.contains(name);
  }
  [[nodiscard]] bool has_prefix(std::string_view prefix) const;

  std::string text(const std::string& name, const std::string& otherwise = {}) const;
  /// Not negative, as tolerances and counts are.
  double number(const std::string& name, double otherwise) const;
  int count(const std::string& name, int otherwise) const;
  bool flag(const std::string& name) const;
  void mark_read(const std::string& name) const { unread_->erase(prefix_ + name); }
  /// One set of options often serves several methods, and the default's choice depends on the problem. So an
  /// option may go unread if it is for a common method that the name of the one running lacks.
  void excuse_idle(const std::string& running) const;

  /// Those of the user's that neither this set nor one made from it has read.
  [[nodiscard]] const std::set<std::string>& unread() const { return *unread_; }

 private:
  PetscOptions values_;
  std::set<std::string> defaults_;
  std::string prefix_;
  std::shared_ptr<std::set<std::string>> unread_ = std::make_shared<std::set<std::string>>();
};

}  // namespace weakform::solver
