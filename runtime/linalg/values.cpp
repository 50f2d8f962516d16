#include <weakform/runtime/linalg/values.hpp>

#include <weakform/runtime/linalg/runs.hpp>
#include <weakform/runtime/space/ghosts.hpp>

namespace weakform::solver {
namespace {

using kernel::CopyEntries;
using kernel::EachRow;
using kernel::Entrywise;
using kernel::Reduce;

/// Fewer runs than this are not worth waking the host's threads for.
constexpr Offset parallel_runs = 16;
/// A block of a device's threads reduces about this many entries.
constexpr Offset piece = 4096;
/// Enough to fill any device.
constexpr Offset reducing_blocks = 1024;

Offset pieces_in(Offset count) { return (count + piece - 1) / piece; }

template <class Step>
void run(const Step& step, Out out) {
  out.place().executor.for_each(step);
  out.array().publish();
}

const double* data_of(const Values* x, Memory where) { return x ? x->array().read(where).data() : nullptr; }
const Index* data_of(const Positions* at, Memory where) { return at ? at->read(where).data() : nullptr; }
kernel::Term data_of(Term term, Memory where) {
  return {term.factor.factor(), data_of(term.values, where), term.factor.rest()};
}

// In these, what is read is fetched before what is overwritten, which may be the same array.

Entrywise entrywise_step(Out out, Entrywise::Formula formula, Term x, Term y, Term z, const Values* divisor) {
  const Memory where = out.place().memory();
  return {std::ssize(out),
          formula,
          data_of(x, where),
          data_of(y, where),
          data_of(z, where),
          data_of(divisor, where),
          out.array().overwrite(where).data()};
}

/// Takes all these steps on one run of entries before going to the next, and gives each reduction's result.
std::vector<double> sweep_on_host(Offset count, std::span<const Entrywise> steps,
                                  std::span<const Reduce> reductions) {
  const Offset runs = (count + run_length - 1) / run_length, width = std::ssize(reductions);
  std::vector<double> shares(runs * width);
#pragma omp parallel for schedule(static) if (runs > parallel_runs)
  for (Offset run = 0; run < runs; ++run) {
    for (const Entrywise& step : steps) take_run(step, run * run_length);
    for (Offset n = 0; n < width; ++n) shares[run * width + n] = take_run(reductions[n], run * run_length);
  }
  std::vector<double> results(width);
  for (Offset run = 0; run < runs; ++run)
    for (Offset n = 0; n < width; ++n) results[n] = reductions[n].join(results[n], shares[run * width + n]);
  return results;
}

void entrywise(Out out, Entrywise::Formula formula, Term x, Term y, Term z = 0.0,
               const Values* divisor = nullptr) {
  const Entrywise step = entrywise_step(out, formula, x, y, z, divisor);
  if (out.place().executor.module()) return run(step, out);
  sweep_on_host(step.count, {&step, 1}, {});
  out.array().publish();
}

void carry(Term from, const Positions* from_at, const Values* weights, Out to, const Positions* to_at) {
  const Offset count = std::ssize(to_at ? *to_at : *from_at);
  if (count == 0) return;
  const Memory where = to.place().memory();
  const CopyEntries step{count,
                         data_of(from, where),
                         data_of(from_at, where),
                         data_of(weights, where),
                         to.array().modify(where).data(),
                         data_of(to_at, where)};
  if (to.place().executor.module()) return run(step, to);
#pragma omp parallel for schedule(static) if (count > parallel_runs * run_length)
  for (Offset first = 0; first < count; first += run_length) take_run(step, first);
  to.array().publish();
}

void each_row(const Rows& A, EachRow::Formula formula, const Values* x, Out out) {
  const Memory where = out.place().memory();
  const EachRow step{std::ssize(out),
                     formula,
                     A.block_rows,
                     A.block_columns,
                     data_of(&A.starts, where),
                     data_of(&A.columns, where),
                     A.values.read(where).data(),
                     data_of(x, where),
                     out.array().overwrite(where).data()};
  const device::Module* const module = out.place().executor.module();
  if (!module) return run(step, out);
  module->launch(EachRow::entry_point, grid_for(step.count * EachRow::lanes), step);
  out.array().publish();
}

Number reduce_on_device(const device::Module& module, Reduce step) {
  thread_local Array<double> shares(reducing_blocks);
  const Offset blocks = std::clamp<Offset>(pieces_in(step.count), 1, reducing_blocks);
  const auto [result, total] = Number::on_its_way();
  step.shares = blocks == 1 ? total : shares.overwrite(Memory::device).data();
  module.launch("weakform_reduce", {static_cast<std::size_t>(blocks), kernel::block_threads}, step);
  if (blocks > 1) {
    const auto formula = step.sums() ? Reduce::Formula::dot : Reduce::Formula::largest_ratio;
    module.launch("weakform_reduce", grid_for(1),
                  Reduce{blocks, formula, {1, step.shares}, {1, nullptr}, total});
  }
  return result;
}

Number reduce_soon(Reduce::Formula formula, In x, Term y, const Positions* at = nullptr) {
  const auto& [executor, ranks] = x.place();
  const Memory where = x.place().memory();
  const Reduce step{at ? std::ssize(*at) : std::ssize(x),
                    formula,
                    data_of(Term(x), where),
                    data_of(y, where),
                    nullptr,
                    data_of(at, where)};
  const Number ours = executor.module() ? reduce_on_device(*executor.module(), step)
                                        : sweep_on_host(step.count, {}, {&step, 1})[0];
  if (!ranks.distributed()) return ours;
  return step.sums() ? ranks.sum(ours.value()) : ranks.max(ours.value());
}

double reduce(Reduce::Formula formula, In x, Term y, const Positions* at = nullptr) {
  return reduce_soon(formula, x, y, at).value();
}

}  // namespace

void set(Out out, Term x, Term y) { entrywise(out, Entrywise::Formula::sum, x, y); }
void set_quotient(Out out, Term x, Term y, In divisor, Term z) {
  entrywise(out, Entrywise::Formula::sum, x, y, z, &divisor);
}
void set_larger(Out out, Term x, Term y) { entrywise(out, Entrywise::Formula::larger, x, y); }
void replace_zeros(Out x, Term replacement) { entrywise(x, Entrywise::Formula::nonzero, x, replacement); }
void perturb(Out x, double size) { entrywise(x, Entrywise::Formula::pseudorandom, x, size); }

Values zeros_like(In x) {
  Values zeros = unset_like(x);
  zeros.array().zero(x.place().memory());
  return zeros;
}

Values copy_of(In x) {
  Values copy = unset_like(x);
  set(copy, x);
  return copy;
}

Values with_ghosts(const FunctionSpace& space, In x) {
  const DofMap& dofmap = space.dofmap();
  const bool has_room = std::ssize(x.array()) == dofmap.size();
  Values whole(space, has_room ? x.array() : Array<double>(dofmap.size()), x.place());
  if (!has_room) set(whole, x);
  update_ghosts(dofmap, whole.array(), x.place().executor);
  return whole;
}

Values gather(In x, const Positions& at) {
  Values values(at.size(), x.place());
  gather(x, at, values);
  return values;
}

void gather(In x, const Positions& at, Out values) { carry(x, &at, nullptr, values, nullptr); }

void scatter(Term values, const Positions& at, Out x) { carry(values, nullptr, nullptr, x, &at); }
void copy_at(const Positions& at, In from, Out to) { carry(from, &at, nullptr, to, &at); }
void add_at(const Positions& at, In weights, Term from, Out to) { carry(from, &at, &weights, to, &at); }

double dot(In x, In y) { return reduce(Reduce::Formula::dot, x, y); }
double gross_dot(In x, In y) { return reduce(Reduce::Formula::gross_dot, x, y); }
double largest(In x, Term scale) { return reduce(Reduce::Formula::largest_ratio, x, scale); }
Number largest_soon(In x, Term scale) { return reduce_soon(Reduce::Formula::largest_ratio, x, scale); }
bool equal(In x, In y) { return reduce(Reduce::Formula::largest_difference, x, y) == 0; }

double norm(In x) {
  const double squares = dot(x, x);
  if (squares > 1e-250 && squares < infinity) return std::sqrt(squares);
  const double scale = largest(x);
  if (scale == 0 || scale == infinity) return scale;
  return scale * std::sqrt(reduce(Reduce::Formula::squared_ratios, x, scale));
}

double largest_at(const Positions& at, In x, Term scale) {
  return reduce(Reduce::Formula::largest_ratio, x, scale, &at);
}

std::vector<Number> update_and_dot(const std::vector<Update>& updates, const std::vector<Dot>& pairs) {
  if (updates.empty() && pairs.empty()) return {};
  In any = updates.empty() ? pairs[0].x : updates[0].out;
  const auto& [executor, ranks] = any.place();
  const Memory where = executor.memory();

  // A step sums three terms, so a longer sum goes on from what is there.
  std::vector<Entrywise> steps;
  for (const Update& update : updates) {
    std::size_t taken = 0;
    const auto next = [&] { return taken < update.terms.size() ? update.terms[taken++] : Term(0.0); };
    do {
      const Term x = taken == 0 ? next() : Term(update.out), y = next(), z = next();
      steps.push_back(entrywise_step(update.out, Entrywise::Formula::sum, x, y, z, nullptr));
      if (executor.module()) run(steps.back(), update.out);
    } while (taken < update.terms.size());
  }
  std::vector<Reduce> reductions;
  for (const auto& [x, y] : pairs)
    reductions.push_back(
        {std::ssize(x), Reduce::Formula::dot, data_of(Term(x), where), data_of(Term(y), where), nullptr});

  std::vector<double> results;
  if (executor.module()) {
    std::vector<Number> coming;
    for (const Reduce& step : reductions) coming.push_back(reduce_on_device(*executor.module(), step));
    if (!ranks.distributed()) return coming;
    results = values_of(coming);
  } else {
    results = sweep_on_host(std::ssize(any), steps, reductions);
    for (const Update& update : updates) update.out.array().publish();
  }
  if (!pairs.empty()) ranks.reduce(results, Reduction::sum);
  return {results.begin(), results.end()};
}

std::vector<double> values_of(std::span<const Number> numbers) {
  std::vector<double> values;
  for (const Number& number : numbers) values.push_back(number.value());
  return values;
}

void multiply(const Rows& A, In x, Out y) { each_row(A, EachRow::Formula::product, &x, y); }
void multiply_magnitudes(const Rows& A, In x, Out y) { each_row(A, EachRow::Formula::gross_product, &x, y); }
void largest_in_rows(const Rows& A, Out sizes) { each_row(A, EachRow::Formula::largest, nullptr, sizes); }

void project_out(std::span<const Values> basis, Out x) {
  for (In direction : basis) set(x, x, {-1 * dots({{direction, x}})[0], direction});
}

std::vector<Values> orthonormalise(std::vector<Values> vectors) {
  std::vector<Values> basis;
  for (Values& vector : vectors) {
    const double before = norm(vector);
    // The second pass removes what rounding left of the first.
    project_out(basis, vector);
    project_out(basis, vector);
    const double length = norm(vector);
    if (!(length > 1e-12 * before)) continue;
    set(vector, {1 / length, vector});
    basis.push_back(std::move(vector));
  }
  return basis;
}

}  // namespace weakform::solver
