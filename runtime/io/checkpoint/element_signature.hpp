#pragma once

#include <weakform/core/element.hpp>

namespace weakform {

/// The element of which this is the Element::signature. Any other text is an Error.
Element element_with_signature(std::string_view signature);

}  // namespace weakform
