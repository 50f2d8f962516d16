#include <weakform/runtime/linalg/floats.hpp>

#include <weakform/runtime/linalg/vectorised.hpp>
#include <weakform/runtime/space/ghosts.hpp>

namespace weakform::solver {
namespace {

constexpr Offset float_run = 512;

/// These stand in for the vectors that a blend lacks, so that one loop serves for all.
constexpr std::array<float, float_run> float_zeros{};
constexpr std::array<float, float_run> float_ones = [] {
  std::array<float, float_run> ones{};
  ones.fill(1);
  return ones;
}();

const float* floats_of(const Floats* x, Memory where) { return x ? x->read(where).data() : nullptr; }

}  // namespace

Floats LevelSpace::zeros() const {
  Floats x(size());
  x.zero(executor.memory());
  return x;
}

void LevelSpace::update_ghosts(Floats& x) const { weakform::update_ghosts(*halo, block_size, x, executor); }

kernel::BlendEntries Blend::step(Offset count, const Floats* x, const Floats* product, Floats& out,
                                 Memory where) const {
  return {count,
          keep,
          carry,
          gain,
          floats_of(carry != 0 ? x : nullptr, where),
          floats_of(b, where),
          floats_of(weights, where),
          floats_of(product, where),
          (keep != 0 ? out.modify(where) : out.overwrite(where)).data()};
}

void blend_run(const kernel::BlendEntries& step, Offset first, Offset count, const float* product) {
  vectorised([&] {
    const float keep = step.keep, carry = step.carry, gain = step.gain;
    for (Offset done = 0; done < count; done += float_run) {
      const auto run_of = [&](const float* x) { return x ? x + first + done : float_zeros.data(); };
      const float *const old = run_of(keep != 0 ? step.out : nullptr), *const x = run_of(step.x);
      const float *const b = run_of(step.b), *const ax = product ? product + done : float_zeros.data();
      const float* const weights = step.weights ? run_of(step.weights) : float_ones.data();
      float* const out = step.out + first + done;
      const Offset length = std::min(float_run, count - done);
#pragma omp simd
      for (Offset k = 0; k < length; ++k)
        out[k] = keep * old[k] + carry * x[k] + gain * weights[k] * (b[k] - ax[k]);
    }
  });
}

void blend(const LevelSpace& space, const Blend& how, const Floats* x, const Floats* product, Floats& out) {
  const kernel::BlendEntries step = how.step(space.owned_size(), x, product, out, space.executor.memory());
  if (space.executor.module()) return space.executor.for_each(step);
  constexpr Offset share = 8 * float_run;
#pragma omp parallel for schedule(static) if (step.count > 8 * share)
  for (Offset first = 0; first < step.count; first += share)
    blend_run(step, first, std::min(share, step.count - first), product ? step.product + first : nullptr);
}

void narrow(Number factor, In from, Floats& to) {
  const Memory where = from.place().memory();
  convert(
      {std::ssize(from), 1, from.array().read(where).data(), to.overwrite(where).data(), nullptr, nullptr},
      factor, from.place().executor);
}

void widen(Number factor, const Floats& from, Out to) {
  const Memory where = to.place().memory();
  convert({std::ssize(to), 1, nullptr, nullptr, from.read(where).data(), to.array().overwrite(where).data()},
          factor, to.place().executor);
  to.array().publish();
}

void convert(kernel::ConvertEntries step, Number by, const Executor& executor) {
  step.factor = by.factor();
  step.also = by.rest();
  if (executor.module()) return executor.for_each(step);
  constexpr Offset share = 8 * float_run;
#pragma omp parallel for schedule(static) if (step.count > 4 * share)
  for (Offset first = 0; first < step.count; first += share) {
    vectorised([step, first] {
      const Offset last = std::min(step.count, first + share);
      const auto each = [&](auto take) {
#pragma omp simd
        for (Offset k = first; k < last; ++k) take(k);
      };
      const double factor = step.factor, *const scales = step.blocks;
      if (step.from_at || step.block_size > 1) {
        for (Offset k = first; k < last; ++k) step(k);
      } else if (step.to_floats) {
        const auto narrow = [&](Offset k, double by) {
          step.to_floats[k] = static_cast<float>(by * step.from_doubles[k]);
        };
        scales ? each([&](Offset k) { narrow(k, factor * step.signs[k] * scales[k]); })
               : each([&](Offset k) { narrow(k, factor); });
      } else {
        const auto widen = [&](Offset k, double by) { step.to_doubles[k] = by * step.from_floats[k]; };
        scales ? each([&](Offset k) { widen(k, factor * scales[k]); })
               : each([&](Offset k) { widen(k, factor); });
      }
    });
  }
}

}  // namespace weakform::solver
