// `patch` on a GPU. device_patch_contract.hpp has the idea.
#pragma once

#include <weakform/runtime/kernel/device_patch_contract.hpp>
#include <weakform/runtime/kernel/visit.hpp>

namespace weakform::kernel {

template <class Kernel>
struct InDevicePatch {
  using E = Extents<Kernel>;
  using scalar = typename Kernel::scalar;
  static constexpr Offset whole_terms = Offset{E::rows} * (E::symmetric ? E::rows + 1 : 2 * E::columns) / 2;
  /// Of a larger tensor, a patch needs too few rows to be worth computing and storing all.
  static constexpr bool whole = whole_terms <= 55;
  static constexpr int terms = whole ? static_cast<int>(whole_terms) : E::R * E::columns;
  static constexpr int threads = E::rank < 2 ? block_threads : whole_terms <= 21 ? 512 : 256;
  /// Left to itself, with 0, ptxas keeps two blocks resident. Some kernels then spill, so they ask for one.
  static constexpr int least_blocks = E::rank < 2 || (!whole && E::passes > 1) ? 1 : 0;

  /// It is odd, which spreads a warp's members over the memory's banks.
  static constexpr int pass_values =
      static_cast<int>(sizeof(typename Visit<Kernel>::Factors) / sizeof(scalar)) | 1;
  /// A patch has few members then, so each is given room to prepare several passes side by side.
  static constexpr int passes_in_room = pass_values > 96 ? 1 : 192 / pass_values;
  static constexpr int passes_at_once = passes_in_room < E::passes ? passes_in_room : E::passes;

  static WEAKFORM_CONSTEXPR DevicePatchShape shape() {
    return {sizeof(scalar), threads, whole, E::symmetric, terms, whole ? 0 : passes_at_once * pass_values};
  }
};

/// One block's work on one patch. Its terms lie in shared memory as [term][member or visit].
template <class Kernel>
class BlockOfPatch {
  using E = Extents<Kernel>;
  using P = InDevicePatch<Kernel>;
  using scalar = typename Kernel::scalar;
  static constexpr int side_columns = E::trial_width * E::C;
  static constexpr int lanes = lanes_for_row(side_columns), rows_in_slice = slice_rows / lanes;

 public:
  WEAKFORM_KERNEL BlockOfPatch(const Arguments& arguments, const DevicePatch& patch, scalar* shared)
      : arguments_(arguments),
        patch_(patch),
        pitch_((P::whole ? patch.members : patch.visits) | 1),
        terms_(shared),
        rest_(shared + P::terms * pitch_) {}

  WEAKFORM_KERNEL void run() const {
    scalar* const values = static_cast<scalar*>(arguments_.tensor.values) + patch_.first_value;
    const bool overwrite = arguments_.patches.overwrite, in_place = patch_.offset_bytes == 4;
    if (in_place && overwrite && patch_.first_piece)
      WEAKFORM_ROLLED for (int k = threadIdx.x; k < patch_.values; k += blockDim.x) values[k] = 0;
    if constexpr (P::whole) {
      compute_tensors();
    } else {
      compute_rows();
    }
    __syncthreads();
    if (in_place) return sum_rows<unsigned>(values);
    patch_.offset_bytes == 1 ? sum_rows<unsigned char>(rest_) : sum_rows<unsigned short>(rest_);
    __syncthreads();
    for (int k = threadIdx.x; k < patch_.values; k += blockDim.x)
      values[k] = overwrite ? rest_[k] : values[k] + rest_[k];
  }

 private:
  /// Where entry (i, j) is among the terms of a whole tensor, or of its visit.
  WEAKFORM_KERNEL static int place(int i, int j) {
    const int high = i > j ? i : j;
    return !P::whole       ? i % E::R * E::columns + j
           : !E::symmetric ? i * E::columns + j
                           : high * (high + 1) / 2 + i + j - high;
  }

  struct Sink {
    static constexpr bool mirrors = P::whole && E::symmetric;
    const Visit<Kernel>& member;
    scalar* terms;
    int pitch;

    WEAKFORM_KERNEL void operator()(int i, int j, scalar value) const {
      scalar& term = terms[place(i, j) * pitch];
      term = (E::passes > 1 ? term : 0) + member.with_signs(i, j, value);
    }
  };

  template <class T>
  WEAKFORM_KERNEL const T* table(int at) const {
    return reinterpret_cast<const T*>(arguments_.patches.tables + patch_.tables + at);
  }
  WEAKFORM_KERNEL Visit<Kernel> member(int number) const {
    return {arguments_, arguments_.items, Offset{patch_.first_member} + number};
  }

  WEAKFORM_KERNEL void compute_tensors() const {
    WEAKFORM_ROLLED for (int m = threadIdx.x; m < patch_.members; m += blockDim.x) {
      const Visit<Kernel> item = member(m);
      // A kernel leaves out the entries that are always zero.
      WEAKFORM_UNROLL for (int t = 0; t < P::terms; ++t) terms_[t * pitch_ + m] = 0;
      item.compute({0, E::rows}, Sink{item, terms_ + m, pitch_});
    }
  }

  /// The members' factors take the place that the sums will have.
  WEAKFORM_KERNEL void compute_rows() const {
    using Factors = typename Visit<Kernel>::Factors;
    const auto factors = [&](int m, int pass) -> Factors& {
      return *reinterpret_cast<Factors*>(rest_ + (pass * patch_.members + m) * P::pass_values);
    };
    WEAKFORM_ROLLED for (int k = threadIdx.x; k < P::terms * pitch_; k += blockDim.x) terms_[k] = 0;
    WEAKFORM_ROLLED for (int first = 0; first < E::passes; first += P::passes_at_once) {
      const int passes = E::passes - first < P::passes_at_once ? E::passes - first : P::passes_at_once;
      if (first > 0) __syncthreads();
      WEAKFORM_ROLLED for (int n = threadIdx.x; n < passes * patch_.members; n += blockDim.x) {
        const int pass = P::passes_at_once > 1 ? n / patch_.members : 0, m = n - pass * patch_.members;
        member(m).prepare(first + pass, factors(m, pass));
      }
      __syncthreads();
      // Visits are sorted by their local rows, so a warp mostly runs the same code.
      WEAKFORM_ROLLED for (int n = threadIdx.x; n < E::R * patch_.visits; n += blockDim.x) {
        const int r = E::R > 1 ? n / patch_.visits : 0, visit = n - r * patch_.visits;
        const int word = load(table<unsigned short>(patch_.visits_at) + visit);
        const int m = word / E::block_rows, i = word % E::block_rows * E::R + r;
        const Visit<Kernel> item = member(m);
        WEAKFORM_ROLLED for (int pass = 0; pass < passes; ++pass) Kernel::rows(
            factors(m, pass), item.at(first + pass), {i, i + 1}, Sink{item, terms_ + visit, pitch_});
      }
    }
  }

  /// A warp takes scalar row r of each row of blocks in a slice. Each lane takes one column of a visit.
  template <class Entry>
  WEAKFORM_KERNEL void sum_rows(scalar* sums) const {
    constexpr bool in_place = sizeof(Entry) == 4;
    const int row = threadIdx.x % slice_rows / lanes, lane = threadIdx.x % slice_rows % lanes;
    const int warps = blockDim.x / slice_rows;
    WEAKFORM_ROLLED for (int unit = threadIdx.x / slice_rows; unit < patch_.slices * E::R; unit += warps) {
      const int slice = unit / E::R, r = unit % E::R;
      const Range steps{load(table<int>(0) + slice), load(table<int>(0) + slice + 1)};
      const bool has_row = row < rows_in_slice;
      const RowPlace at = has_row ? table<RowPlace>(patch_.rows_at)[slice * rows_in_slice + row] : RowPlace{};
      const int length = in_place ? patch_.values / E::R : at.length * E::C;
      scalar* const own = sums + at.first * E::R * E::C + r * length;
      if constexpr (!in_place) WEAKFORM_ROLLED for (int k = lane; k < length; k += lanes) own[k] = 0;
      // The two cells of a facet may have the same columns, so they take turns.
      WEAKFORM_ROLLED for (int side = 0; side < E::sides; ++side)
          WEAKFORM_ROLLED for (int first = 0; first < side_columns; first += lanes) {
        const bool busy = has_row && first + lane < side_columns;
        add_visits<Entry>(own, steps, busy ? row : -1, r, side * side_columns + first + lane);
      }
    }
  }

  /// Adds column j of each visit to scalar row r. An idle lane has row -1.
  template <class Entry>
  WEAKFORM_KERNEL void add_visits(scalar* sums, Range steps, int row, int r, int j) const {
    constexpr int ahead = 4;
    const auto* words = table<unsigned short>(patch_.words_at) + steps.first * rows_in_slice + row;
    const auto* offsets =
        table<Entry>(patch_.offsets_at) + (steps.first * rows_in_slice + row) * E::block_columns + j / E::C;
    WEAKFORM_ROLLED for (int left = steps.last - steps.first; left > 0; left -= ahead) {
      int word[ahead], offset[ahead];
      WEAKFORM_UNROLL for (int k = 0; k < ahead; ++k) {
        const bool reads = row >= 0 && k < left;
        word[k] = reads ? load(words + k * rows_in_slice) : no_visit;
        offset[k] = reads ? load(offsets + k * rows_in_slice * E::block_columns) : 0;
      }
      words += ahead * rows_in_slice;
      offsets += ahead * rows_in_slice * E::block_columns;
      WEAKFORM_UNROLL for (int k = 0; k < ahead; ++k) {
        __syncwarp();
        if (word[k] == no_visit) continue;
        const int i = P::whole ? word[k] % E::block_rows * E::R + r : r;
        const scalar term = terms_[place(i, j) * pitch_ + (P::whole ? word[k] / E::block_rows : word[k])];
        // The columns that a mixed matrix lacks all have the first place, and only zeros.
        if (term != 0) sums[offset[k] * E::C + j % E::C] += term;
      }
    }
  }

  const Arguments& arguments_;
  const DevicePatch& patch_;
  int pitch_;
  scalar *terms_, *rest_;
};

template <class Kernel>
WEAKFORM_KERNEL void run_matrix_patch(const Arguments& arguments) {
  extern __shared__ double patch_memory[];
  const DevicePatch* patch = arguments.patches.patches + blockIdx.x;
  if (!patch->first_piece) return;
  for (;; ++patch) {
    const DevicePatch own = *patch;
    BlockOfPatch<Kernel>(arguments, own, reinterpret_cast<typename Kernel::scalar*>(patch_memory)).run();
    if (own.last_piece) return;
    __syncthreads();
  }
}

/// Stores one item's vector for SumVisits.
template <class Kernel>
WEAKFORM_KERNEL void store_item_vector(const Arguments& arguments, Offset item) {
  using E = Extents<Kernel>;
  using scalar = typename Kernel::scalar;
  const Visit<Kernel> visit(arguments, item);
  scalar entries[E::rows][1] = {};
  visit.compute({0, E::rows}, ThreadSink<scalar, E::rows, 1>{entries});
  scalar* const to = static_cast<scalar*>(arguments.tensor.values) + item * E::R;
  for (int i = 0; i < E::rows; ++i)
    to[i / E::R * arguments.items.count * E::R + i % E::R] = visit.with_signs(i, 0, entries[i][0]);
}

}  // namespace weakform::kernel
