#pragma once

#include <weakform/runtime/linalg/values.hpp>

namespace weakform::solver {

/// Work vectors of one space, with room for ghosts. Each is handed out again once nobody holds it, since
/// fresh pages cost more than most of what is done with them.
class Scratch {
 public:
  Scratch(const FunctionSpace& space, Place place) : space_(space), place_(std::move(place)) {}

  [[nodiscard]] Values unset() const {
    const auto is_free = [](const Array<double>& array) { return array.storage().use_count() == 1; };
    const auto found = std::ranges::find_if(arrays_, is_free);
    return {space_, found != arrays_.end() ? *found : arrays_.emplace_back(space_.dofmap().size()), place_};
  }
  /// Set to a number, or to a multiple of a vector.
  [[nodiscard]] Values of(Term value) const {
    Values x = unset();
    set(x, value);
    return x;
  }

 private:
  FunctionSpace space_;
  Place place_;
  mutable std::vector<Array<double>> arrays_;
};

}  // namespace weakform::solver
