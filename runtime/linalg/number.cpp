#include <weakform/runtime/linalg/number.hpp>

#include <vector>

#include <weakform/runtime/device/device.hpp>

namespace weakform::solver {
namespace {

/// A ring of places on the device, and the host's copy of those that it has fetched.
class Ledger {
 public:
  static Ledger& of_this_thread() {
    thread_local Ledger ledger;
    return ledger;
  }

  Offset issue() {
    if (issued_ % capacity == 0) fetch();
    return issued_++;
  }
  [[nodiscard]] double* place_of(Offset ticket) const {
    return static_cast<double*>(on_device_.data()) + ticket % capacity;
  }
  const double* read(Offset ticket) {
    if (ticket >= fetched_) fetch();
    return &on_host_[ticket % capacity];
  }

 private:
  void fetch() {
    device::Buffer::borrow(place_of(fetched_))
        .download(&on_host_[fetched_ % capacity], (issued_ - fetched_) * sizeof(double));
    fetched_ = issued_;
  }

  static constexpr Offset capacity = 1 << 14;
  device::Buffer on_device_{capacity * sizeof(double)};
  std::vector<double> on_host_ = std::vector<double>(capacity);
  Offset issued_ = 0, fetched_ = 0;
};

}  // namespace

std::pair<Number, double*> Number::on_its_way() {
  Ledger& ledger = Ledger::of_this_thread();
  Number number = 1;
  number.top_ = ledger.issue();
  return {number, ledger.place_of(number.top_)};
}

double Number::value() const {
  const auto read = [](Offset ticket) {
    return ticket < 0 ? nullptr : Ledger::of_this_thread().read(ticket);
  };
  return kernel::Quotient{read(top_), read(bottom_)}.times(factor_);
}

kernel::Quotient Number::rest() const {
  const auto place = [](Offset ticket) {
    return ticket < 0 ? nullptr : Ledger::of_this_thread().place_of(ticket);
  };
  return {place(top_), place(bottom_)};
}

}  // namespace weakform::solver
