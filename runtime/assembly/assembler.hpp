#pragma once

#include <weakform/runtime/assembly/assemble.hpp>
#include <weakform/runtime/assembly/placement.hpp>

namespace weakform {

/// The launches of a form. They are prepared for one tensor, and from then on only run. It holds none of the
/// form's data, which each call is given. All that can be refused is refused before the first value is
/// written.
class Assembler {
 public:
  /// The one that the form keeps, or a new one if the options, the tags or the integrals are no longer its
  /// own.
  static Assembler& of(const CompiledForm& form, const AssemblyOptions& options);

  /// Checks the tags and the options, and sets the kernels compiling.
  Assembler(const CompiledForm& form, const AssemblyOptions& options);

  std::complex<double> sum(const CompiledForm& form);
  /// Overwrites `values`, and leaves it to the caller to publish them.
  void fill(const CompiledForm& form, Array<double>& values, const TensorShape& shape);

  /// Collective. Where the kernels run, which for a form that vanishes is the host.
  const Executor& executor();
  /// How much of their plans the launches for the last tensor read.
  [[nodiscard]] std::size_t table_bytes() const;

 private:
  /// One integral over one part of this process's cells.
  struct Job {
    std::size_t integral;
    Layer layer;
    Placement placement;
    std::unique_ptr<Launch> launch = {};
    Inputs inputs = {};
  };
  /// What an integral's launches depend on besides the mesh and the tensor.
  struct Origin {
    std::shared_ptr<KernelCode> code;
    std::vector<Tag> tags;
    std::vector<std::uint64_t> numberings;
    std::shared_ptr<const Site> site;
    std::uint64_t site_version;
  };

  [[nodiscard]] bool suits(const CompiledForm& form, const AssemblyOptions& options) const;
  void prepare(const CompiledForm& form, const TensorShape& shape);
  /// Runs the interior's jobs while the coefficients' ghosts are on their way, and then the rim's.
  std::complex<double> run(const CompiledForm& form, const TensorShape& shape, Array<double>* values,
                           bool overwrite);
  /// Collective. Refuses an integral whose functions do not meet where it is.
  void require_meeting(const CompiledForm& form) const;

  Ranks ranks_;
  AssemblyOptions options_;
  Strategy strategy_;
  std::uint64_t tags_version_;
  std::vector<Origin> origins_;
  /// The same on all ranks, though some may have nothing to run them on.
  std::vector<KernelCode*> codes_;
  /// Those of the interior come first.
  std::vector<Job> jobs_;
  std::optional<Executor> executor_;
  /// The serial number of what the launches fill, or 0 for a number.
  std::optional<std::uint64_t> prepared_for_;
};

/// The strategy that the options ask for, or else the first that all these kernels have.
Strategy choose_strategy(std::span<KernelCode* const> codes, const AssemblyOptions& options);

/// What a kernel needs to know of a tensor, apart from its values. Only `searching` needs the columns.
kernel::Tensor view_of(const TensorShape& shape, Memory where, bool searching);

}  // namespace weakform
