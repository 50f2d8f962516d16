#include <weakform/runtime/solve/petsc/complex_mumps.hpp>

#include <weakform/runtime/solve/petsc/objects.hpp>

#if defined(PETSC_HAVE_MUMPS) && !defined(PETSC_HAVE_MPIUNI) && __has_include(<zmumps_c.h>)

#include <dlfcn.h>
#include <petscksp.h>
#include <zmumps_c.h>

#include <filesystem>

#include <weakform/core/interrupt.hpp>
#include <weakform/runtime/linalg/entries.hpp>
#include <weakform/runtime/mesh/groups.hpp>
#include <weakform/runtime/solve/own_krylov.hpp>
#include <weakform/runtime/solve/room.hpp>

namespace weakform::solver::petsc {
namespace {

using Complex = std::complex<double>;
using Zmumps = void (*)(ZMUMPS_STRUC_C*);

/// A real PETSc does not link it, so it is loaded from beside the real MUMPS.
Zmumps find_zmumps() {
  Dl_info ours{}, theirs{};
  if (dladdr(reinterpret_cast<void*>(&MatMumpsGetInfog), &ours) == 0) return nullptr;
  void* const petsc = dlopen(ours.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  if (!petsc || dladdr(dlsym(petsc, "dmumps_c"), &theirs) == 0) return nullptr;
  if (void* const linked = dlsym(petsc, "zmumps_c")) return reinterpret_cast<Zmumps>(linked);
  std::filesystem::path path = theirs.dli_fname;
  std::string name = path.filename();
  if (!name.starts_with("libdmumps")) return nullptr;
  void* const library = dlopen(path.replace_filename(name.replace(3, 1, "z")).c_str(), RTLD_NOW | RTLD_LOCAL);
  return library ? reinterpret_cast<Zmumps>(dlsym(library, "zmumps_c")) : nullptr;
}

class ComplexMumps : public ComplexFactors {
 public:
  ComplexMumps(Zmumps zmumps, const AssembledMatrix& system, const OptionSet& options)
      : zmumps_(zmumps), system_(system), ranks_(system.place().ranks), options_(options) {}
  ComplexMumps(const ComplexMumps&) = delete;
  ComplexMumps& operator=(const ComplexMumps&) = delete;
  ~ComplexMumps() override { finish(); }

  [[nodiscard]] std::string name() const override {
    return concat("complex ", symmetric_ ? "cholesky" : "lu", " by mumps (PETSc)");
  }

  void factorise(const ComplexRows& A) override {
    // With fewer rows, it is over in a moment.
    constexpr Offset long_work = 20'000;
    const Database::Scope scope(database_);
    const bool is_long = system_.space().dim() > long_work;
    std::optional<SecondInterruptKills> guard;
    if (is_long) guard.emplace();
    activity::announce_silence(is_long);
    const bool symmetric = is_symmetric(system_.matrix(), true);
    const bool anew = !mumps_ || symmetric != symmetric_;
    symmetric_ = symmetric;
    if (anew) start();
    list_entries(A);
    if (anew) analyse();
    run(Job::factorise);
  }

  void solve(std::span<Complex> x, bool adjoint) override {
    const Database::Scope scope(database_);
    const auto conjugate = [&] {
      if (adjoint)
        for (Complex& value : x) value = std::conj(value);
    };
    conjugate();
    // The first rank holds the whole vector.
    std::vector<std::vector<Complex>> pieces(ranks_.size());
    pieces[0].assign(x.begin(), x.end());
    pieces = ranks_.deliver(std::move(pieces));
    std::vector<Complex> whole;
    for (const std::vector<Complex>& piece : pieces) whole.insert(whole.end(), piece.begin(), piece.end());
    control(9) = adjoint ? 0 : 1;
    mumps_->rhs = reinterpret_cast<ZMUMPS_COMPLEX*>(whole.data());
    run(Job::solve);
    for (auto next = whole.begin(); std::vector<Complex>& piece : pieces) {
      std::copy_n(next, piece.size(), piece.begin());
      next += std::ssize(piece);
    }
    std::ranges::copy(ranks_.deliver(std::move(pieces))[0], x.begin());
    conjugate();
  }

 private:
  enum class Job : std::int8_t { finish = -2, start = -1, analyse = 1, factorise = 2, solve = 3 };

  /// They are numbered as in MUMPS's manual.
  MUMPS_INT& control(int number) { return mumps_->icntl[number - 1]; }

  void run(Job job) {
    constexpr int out_of_memory = -13;
    mumps_->job = static_cast<MUMPS_INT>(job);
    zmumps_(mumps_.get());
    const MUMPS_INT status = mumps_->infog[0];
    if (status == out_of_memory) throw NoRoom(name(), " ran out of memory.", advice_on_memory);
    if (status < 0)
      throw LinearFailure(name(), " could not factorise the matrix (MUMPS's error ", status, ").");
  }

  void start() {
    finish();
    mumps_ = std::make_unique<ZMUMPS_STRUC_C>();
    mumps_->sym = symmetric_ ? 2 : 0;
    mumps_->par = 1;
    mumps_->comm_fortran = MPI_Comm_c2f(communicator_of(ranks_));
    run(Job::start);
    control(1) = control(2) = control(3) = control(4) = 0;  // print nothing
    for (int number = 1; number <= std::ssize(mumps_->icntl); ++number)
      if (const std::string option = concat("mat_mumps_icntl_", number); options_.has(option))
        control(number) = options_.count(option, 0);
    control(18) = ranks_.distributed() ? 3 : 0;  // each rank gives its own rows
    control(5) = control(20) = control(21) = 0;  // entry by entry, and vectors whole
  }

  void finish() noexcept {
    const auto held = lock();
    if (mumps_ && running()) {
      mumps_->job = static_cast<MUMPS_INT>(Job::finish);
      zmumps_(mumps_.get());
    }
    mumps_.reset();
  }

  void list_entries(const ComplexRows& A) {
    const std::vector<Offset> global = system_.matrix().global_columns();
    const auto number_of = [&](Index j) { return static_cast<MUMPS_INT>(global[2 * Offset{j}] / 2 + 1); };
    rows_.clear();
    columns_.clear();
    values_.clear();
    for (Index i = 0; i < A.size(); ++i)
      for (Offset k = A.starts[i]; k < A.starts[i + 1]; ++k) {
        if (symmetric_ && number_of(A.columns[k]) < number_of(i)) continue;
        rows_.push_back(number_of(i));
        columns_.push_back(number_of(A.columns[k]));
        values_.push_back(A.values[k]);
      }
    ZMUMPS_STRUC_C& mumps = *mumps_;
    mumps.n = checked_index(system_.space().dim() / 2, "unknowns in MUMPS's 32-bit indices");
    const std::tuple entries(std::ssize(values_), rows_.data(), columns_.data(),
                             reinterpret_cast<ZMUMPS_COMPLEX*>(values_.data()));
    (ranks_.distributed() ? std::tie(mumps.nnz_loc, mumps.irn_loc, mumps.jcn_loc, mumps.a_loc)
                          : std::tie(mumps.nnz, mumps.irn, mumps.jcn, mumps.a)) = entries;
  }

  void analyse() {
    run(Job::analyse);
    if (surely_fits(system_)) return;
    // Spare workspace takes no memory unless it is used.
    const MUMPS_INT megabytes = mumps_->info[control(22) == 0 ? 14 : 16];
    require_room(system_, "MUMPS", 1e6 * megabytes / (1 + control(14) / 100.0));
  }

  Zmumps zmumps_;
  const AssembledMatrix& system_;
  Ranks ranks_;
  OptionSet options_;
  Database database_{OptionSet({})};
  bool symmetric_ = false;
  std::vector<MUMPS_INT> rows_, columns_;
  std::vector<Complex> values_;
  std::unique_ptr<ZMUMPS_STRUC_C> mumps_;
};

}  // namespace

std::unique_ptr<ComplexFactors> complex_mumps(const AssembledMatrix& system, const OptionSet& options) {
  const auto is_known = [](const PetscOptions::value_type& option) {
    const auto& [name, value] = option;
    if (name == "ksp_type") return value == KSPPREONLY;
    if (name == "pc_type") return value == PCLU || value == PCCHOLESKY;
    if (name == "pc_factor_mat_solver_type") return value == MATSOLVERMUMPS;
    return (name.starts_with("mat_mumps_icntl_") && !value.starts_with('-')) || is_understood(option);
  };
  const std::vector<FunctionSpace>& spaces = system.form().spaces;
  if (spaces[0] != spaces[1] || !options.has("ksp_type") || !options.has("pc_factor_mat_solver_type") ||
      !std::ranges::all_of(options.all(), is_known))
    return nullptr;
  static const Zmumps zmumps = find_zmumps();
  if (system.place().ranks.any(zmumps == nullptr)) return nullptr;
  for (const char* name : {"ksp_type", "pc_type", "pc_factor_mat_solver_type"}) options.mark_read(name);
  options.excuse_idle("mumps");
  return std::make_unique<ComplexMumps>(zmumps, system, options);
}

}  // namespace weakform::solver::petsc

#else

std::unique_ptr<weakform::solver::ComplexFactors> weakform::solver::petsc::complex_mumps(
    const AssembledMatrix&, const OptionSet&) {
  return nullptr;
}

#endif
