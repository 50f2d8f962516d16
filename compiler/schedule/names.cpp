#include <weakform/compiler/schedule/names.hpp>

#include <algorithm>
#include <functional>

#include <weakform/core/text.hpp>

namespace weakform {
namespace {

constexpr std::string_view keywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t "
    "class"
    " co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue "
    "decltype"
    " default delete do double dynamic_cast else enum explicit export extern false float for friend goto if "
    "inline"
    " int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public "
    "register"
    " reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch "
    "template"
    " this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void "
    "volatile"
    " wchar_t while xor xor_eq"
    // Not keywords, but macros or names that generated headers need.
    " linux unix errno stdin stdout stderr std weakform main Cell Element ElementOptions GeneratedForm "
    "Scheme "
    "NULL EOF NAN INFINITY HUGE_VAL M_E M_PI EDOM ERANGE ETIME EIO BUFSIZ ";

/// What the text of a kernel uses for itself.
constexpr std::string_view kernel_words =
    " real cell from constants gather Dofs at add rows row prepare signature D i j q Factors Data Sink "
    "Kernel Range Position Layout Entity dot"
    " broadcast infinity min max abs sign sqrt exp log pow erf sin cos tan asin acos atan atan2 sinh cosh "
    "tanh"
    " bessel_J bessel_Y bessel_I bessel_K along scalar Stored stored n n0 n1 n2 i0 i1 i2 j0 j1 j2 sum0 sum1 "
    "apart ";

bool among(std::string_view words, std::string_view name) {
  return words.find(concat(' ', name, ' ')) != std::string_view::npos;
}
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }

std::string sanitised(std::string_view name, bool ascii_only) {
  std::string result(name);
  const auto allowed = [&](char c) {
    return is_digit(c) || is_lower(c) || is_upper(c) ||
           (!ascii_only && static_cast<unsigned char>(c) >= 0x80);
  };
  std::ranges::replace_if(result, std::not_fn(allowed), '_');
  if (result.empty() || is_digit(result[0])) result.insert(0, "_");
  return among(keywords, result) ? result + "_" : result;
}

}  // namespace

std::string identifier(std::string_view name) { return sanitised(name, true); }
std::string member_name(std::string_view name) { return sanitised(name, false); }

std::string Names::take(std::string_view wish) {
  std::string name = identifier(wish);
  if (name[0] == '_') name.insert(0, "value");
  // CUDA's headers define many macros, all in capitals.
  const bool like_a_macro = std::ranges::count_if(name, is_upper) > 2 && std::ranges::none_of(name, is_lower);
  if (like_a_macro || among(kernel_words, name)) name += "_";
  std::string unique = name;
  for (int n = 2; !taken_.insert(unique).second; ++n) unique = concat(name, "_", n);
  return unique;
}

}  // namespace weakform
