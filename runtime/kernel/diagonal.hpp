#pragma once

#include <weakform/runtime/kernel/element.hpp>

namespace weakform::kernel {

/// The kernel of a vector: the diagonal of another kernel's matrix.
template <class Matrix>
struct Diagonal {
  using E = Extents<Matrix>;
  using scalar = typename Matrix::scalar;
  static constexpr const auto& operands = Matrix::operands;
  /// The two cells of a facet may share dofs, and then entries off the local diagonal land on the global one.
  static constexpr bool shared = E::sides == 2 && !E::consecutive_columns;

  static constexpr Signature signature{.rank = 1,
                                       .entity = Matrix::signature.entity,
                                       .test = {.width = E::test_width,
                                                .block_size = E::R,
                                                .entities = Matrix::signature.test.entities,
                                                .consecutive = Matrix::signature.test.consecutive},
                                       .passes = E::passes};

  template <class real>
  struct Rows {
    real number[shared ? E::block_rows : 1], sign[shared ? E::block_rows : 1];
  };
  template <class real>
  struct Dofs {
    typename Matrix::template Dofs<real> matrix;
    Rows<real> rows;
  };
  template <class real>
  struct Factors {
    typename Matrix::template Factors<real> matrix;
    Rows<real> rows;
  };

  template <class real, class Data>
  WEAKFORM_KERNEL static void gather(const Data& from, Dofs<real>& cell) {
    Matrix::gather(from, cell.matrix);
    for (int i = 0; shared && i < E::block_rows; ++i) {
      cell.rows.number[i] = from.template row<E::test_width>(i);
      cell.rows.sign[i] = E::test_signs ? from.template row_sign<E::test_width>(i) : broadcast<real>(1);
    }
  }

  template <class real>
  WEAKFORM_KERNEL static void prepare(const Dofs<real>& cell, const double* constants, Position at,
                                      Factors<real>& D) {
    Matrix::prepare(cell.matrix, constants, at, D.matrix);
    if constexpr (shared) D.rows = cell.rows;
  }

  template <class real>
  struct Filter {
    static constexpr bool mirrors = E::symmetric && !shared;
    const Rows<real>& rows;
    real (&diagonal)[E::rows];

    WEAKFORM_KERNEL void operator()(int i, int j, real value) const {
      if (i == j) {
        diagonal[i] += value;
      } else if (shared && i % E::R == j % E::R) {
        const int a = i / E::R;
        const int b = j / E::R;
        diagonal[i] +=
            rows.number[a] == rows.number[b] ? rows.sign[a] * rows.sign[b] * value : broadcast<real>(0);
      }
    }
  };

  template <class real, class Sink>
  WEAKFORM_KERNEL static void rows(const Factors<real>& D, Position at, Range rows, Sink add) {
    real diagonal[E::rows];
    for (const int i : rows) diagonal[i] = broadcast<real>(0);
    Matrix::rows(D.matrix, at, rows, Filter<real>{D.rows, diagonal});
    for (const int i : rows) add(i, 0, diagonal[i]);
  }
};

}  // namespace weakform::kernel
