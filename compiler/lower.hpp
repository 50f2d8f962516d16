// The compiler's table of contents.
#pragma once

#include <weakform/compiler/language/form.hpp>
#include <weakform/compiler/passes/place.hpp>
#include <weakform/compiler/schedule/integrand.hpp>

namespace weakform {

/// Is shown the result of each step, if it is set.
using Trace = std::function<void(std::string_view step, const std::string& result)>;

/// The integrals of a form that share a domain and a quadrature rule, and so a kernel.
struct LoweredIntegral {
  std::vector<Tag> tags;
  std::vector<SourceLine> sources;
  ReferenceIntegrand integrand;
  bool imaginary = false;
  std::optional<SiteOn<Domain>> site = {};
};

/// Expects a form that check_form accepts. What follows, schedule_loops and print_kernel, depends on the
/// target.
std::vector<LoweredIntegral> lower(const Form& form, const Trace& trace = {});

/// The same for one of its groups. `elements` are those of the form's arguments.
ReferenceIntegrand lower_group(const IntegralGroup& group, const Domain& domain,
                               const std::vector<Element>& elements, const Trace& trace = {});

/// Expects the components of an expression that check_pointwise accepts, and that has the space's shape. On a
/// facet, the kernel gives only the dofs that lie there.
ReferenceIntegrand lower_interpolation(std::span<const Scalar> components, const Space& space,
                                       Entity entity = Entity::cell);

/// A bilinear integrand as two kernels, for products that are repeated with the same data.
struct StoredIntegrands {
  /// Computes the factors in double precision, from the same inputs. It runs as an interpolation does.
  ReferenceIntegrand store;
  /// The action, which is linear in those factors. It reads only them and its one coefficient, the operand.
  ReferenceIntegrand apply;
  /// How many numbers are stored for each cell or facet.
  int count;
};

StoredIntegrands lower_stored(const ReferenceIntegrand& bilinear, Precision precision);

bool is_symmetric(const std::vector<LoweredIntegral>& integrals);

}  // namespace weakform
