// The compiler's table of contents.
#pragma once

#include <weakform/compiler/language/form.hpp>
#include <weakform/compiler/passes/group.hpp>
#include <weakform/compiler/schedule/integrand.hpp>

namespace weakform {

/// Is shown the result of each step, if it is set.
using Trace = std::function<void(std::string_view step, const std::string& result)>;

/// The integrals of a form that share a domain and a quadrature rule, and so a kernel.
struct LoweredIntegral {
  std::vector<Tag> tags;
  std::vector<SourceLine> sources;
  ReferenceIntegrand integrand;
};

/// Expects a form that check_form accepts. What follows, schedule_loops and print_kernel, depends on the
/// target.
std::vector<LoweredIntegral> lower(const Form& form, const Trace& trace = {});

/// The same for one of its groups. `elements` are those of the form's arguments.
ReferenceIntegrand lower_group(const IntegralGroup& group, const Domain& domain,
                               const std::vector<Element>& elements, const Trace& trace = {});

std::vector<Element> elements_of_arguments(const Form& form);

/// Expects the components of an expression that check_pointwise accepts, and that has the space's shape. On a
/// facet, the kernel gives only the dofs that lie there.
ReferenceIntegrand lower_interpolation(std::span<const Scalar> components, const Space& space,
                                       Entity entity = Entity::cell);

bool is_symmetric(const std::vector<LoweredIntegral>& integrals);

}  // namespace weakform
