#include <weakform/runtime/io/checkpoint/element_signature.hpp>

#include <charconv>

#include <weakform/core/error.hpp>

namespace weakform {
namespace {

class SignatureParser {
 public:
  explicit SignatureParser(std::string_view text) : whole_(text), rest_(text) {}

  Element parse() && {
    Element found = element(0);
    if (!rest_.empty()) refuse();
    return found;
  }

 private:
  static constexpr int deepest = 100;

  Element element(int depth) {
    const Element real = real_element(depth);
    return take(".complex()") ? real.complex() : real;
  }

  Element real_element(int depth) {
    if (depth > deepest) refuse();
    if (take("Element::mixed({")) return Element::mixed(parts(depth));
    if (take("Element::enriched({")) return Element::enriched(parts(depth));
    expect("Element(\"");
    const std::string family = until("\", Cell::");
    const Cell cell = cell_named(until(", "));
    const int degree = number<int>();
    Shape shape;
    if (take(", {"))
      for (; !take("}"); take(", ")) shape.push_back(number<int>());
    ElementOptions options;
    if (take(", {"))
      for (; !take("}"); take(", ")) take_option(options);
    expect(")");
    return {family, cell, degree, shape, options};
  }

  std::vector<Element> parts(int depth) {
    std::vector<Element> found;
    for (; !take("})"); take(", ")) found.push_back(element(depth + 1));
    return found;
  }

  void take_option(ElementOptions& options) {
    if (take(".symmetric = true"))
      options.symmetric = true;
    else if (take(".discontinuous = true"))
      options.discontinuous = true;
    else if (take(".lagrange_variant = \""))
      options.lagrange_variant = until("\"");
    else if (take(".dpc_variant = \""))
      options.dpc_variant = until("\"");
    else if (take(".scheme = Scheme("))
      options.scheme = scheme();
    else
      refuse();
  }

  Scheme scheme() {
    if (take("\"")) return Scheme(until("\")"));
    std::array<std::vector<double>, 2> lists;
    for (std::vector<double>& list : lists) {
      expect(&list == lists.data() ? "{" : ", {");
      for (; !take("}"); take(", ")) list.push_back(number<double>());
    }
    expect(")");
    return {lists[0], lists[1]};
  }

  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  void expect(std::string_view text) {
    if (!take(text)) refuse();
  }

  std::string until(std::string_view end) {
    std::string text(rest_.substr(0, rest_.find(end)));
    expect(concat(text, end));
    return text;
  }

  template <class T>
  T number() {
    T value = 0;
    const auto [last, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc{}) refuse();
    rest_.remove_prefix(last - rest_.data());
    return value;
  }

  [[noreturn]] void refuse() const { throw Error("`", whole_, "` describes no element"); }

  std::string_view whole_, rest_;
};

}  // namespace

Element element_with_signature(std::string_view signature) { return SignatureParser(signature).parse(); }

}  // namespace weakform
