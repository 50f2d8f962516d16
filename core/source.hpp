#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <typeindex>
#include <variant>
#include <vector>

namespace weakform {

class Source;

/// What else a value is derived from. It dies with any of `others`, and is made again when `version` changes.
struct AlsoFrom {
  std::vector<Source> others;
  std::uint64_t version;
};

/// The identity of something that others are derived from, such as a mesh or a numbering of dofs. It keeps
/// them, under keys of any ordered type, and they die with it. Copies are the same source.
class Source {
 public:
  Source();

  /// Made once. The value must not hold any of its sources.
  template <class Value, class Key, class Make>
  std::shared_ptr<const Value> derived(const Key& key, Make make, const AlsoFrom& also = {}) const {
    return std::static_pointer_cast<const Value>(
        find_or_make(label<Value>(key), [&] { return std::make_shared<const Value>(make()); }, also, true));
  }
  template <class Value, class Make>
  std::shared_ptr<const Value> derived(Make make) const {
    return derived<Value>(std::monostate(), make);
  }

  /// The same for as long as someone else holds it. `make` gives the pointer.
  template <class Value, class Key, class Make>
  std::shared_ptr<const Value> shared(const Key& key, Make make) const {
    return std::static_pointer_cast<const Value>(find_or_make(label<Value>(key), make, {}, false));
  }

  /// No other source has ever had it.
  [[nodiscard]] std::uint64_t serial() const;
  friend bool operator==(const Source&, const Source&) = default;

 private:
  struct Label {
    std::type_index types;
    std::shared_ptr<const void> key;
    bool (*less)(const void*, const void*);
    std::vector<std::uint64_t> others = {};

    bool operator<(const Label& other) const;
  };
  template <class Value, class Key>
  static Label label(const Key& key) {
    return {typeid(const Value* (*)(Key)), std::make_shared<const Key>(key),
            [](const void* a, const void* b) {
              return *static_cast<const Key*>(a) < *static_cast<const Key*>(b);
            }};
  }
  std::shared_ptr<const void> find_or_make(Label label,
                                           const std::function<std::shared_ptr<const void>()>& make,
                                           const AlsoFrom& also, bool keep) const;

  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace weakform
