#pragma once

#include <weakform/compiler/emit/form_file.hpp>
#include <weakform/compiler/lower.hpp>
#include <weakform/compiler/passes/linearity.hpp>

namespace weakform {

/// A form of a form file, checked and lowered.
struct LoweredForm {
  /// As an identifier.
  std::string name;
  Form form;
  std::vector<LoweredIntegral> integrals;
  /// For each integral: "a_cell", "a_boundary_2".
  std::vector<std::string> kernel_names;
  ComplexLinearity linearity;
};

LoweredForm lower(const NamedForm& named, const Trace& trace = {});

/// The names that tie a header to its sources.
struct Linkage {
  /// The file's stem.
  std::string stem;
  /// Ends the name of each entry point, so that a header is never used with a source from other forms.
  std::string version;

  [[nodiscard]] std::string symbol(Backend target) const;
};

/// The type of each form, with its coefficients and constants as members.
std::string print_header(const std::vector<LoweredForm>& forms, const Linkage& linkage);

/// "poisson.ufl:6   a = ..." for each line of an integral, without the file's folder.
std::vector<std::string> quote_sources(const LoweredIntegral& integral);

/// "Lagrange 1 on affine tetrahedra, with a rule of degree 2."
std::string describe(const LoweredIntegral& integral);

}  // namespace weakform
