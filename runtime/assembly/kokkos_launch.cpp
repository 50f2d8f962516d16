#include <weakform/runtime/assembly/launch.hpp>

namespace weakform {
namespace {

/// The execution space may be a GPU, so the plans are those of one.
class KokkosLaunch : public PlannedLaunch {
 public:
  KokkosLaunch(const kernel::KokkosLoop& loop, const Work& work)
      : PlannedLaunch(work.plan(true)), loop_(loop) {}

  double run(kernel::Arguments& arguments, bool /*overwrite*/) override {
    arguments.items = plan().view(loop_.memory);
    return loop_.run(arguments);
  }

 private:
  const kernel::KokkosLoop& loop_;
};

}  // namespace

std::unique_ptr<Launch> prepare_launch(const kernel::KokkosLoop* loop, const Work& work) {
  return std::make_unique<KokkosLaunch>(*loop, work);
}

}  // namespace weakform
