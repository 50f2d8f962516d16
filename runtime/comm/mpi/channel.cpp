#include <weakform/runtime/comm/mpi/channel.hpp>

#include <petscsf.h>

#include <weakform/runtime/comm/petsc/library.hpp>

namespace weakform {
namespace {

using petsc::check;

class StarForest : public Channel {
 public:
  StarForest(Index num_outgoing, std::span<const Remote> sources, int width, Exchange how,
             RollCall& roll_call)
      // PETSc tells exchanges apart by their buffers, so even empty ones need addresses of their own.
      : roll_call_(roll_call), memory_((num_outgoing + sources.size()) * width + 2) {
    roll_call_.begin_step();
    outgoing = std::span(memory_).first(static_cast<std::size_t>(num_outgoing) * width);
    incoming = std::span(memory_).subspan(outgoing.size() + 1, sources.size() * width);
    // PETSc does not see the double in a run of one, and so cannot add them.
    if (width > 1) {
      MPI_Type_contiguous(width, MPI_DOUBLE, &entry_);
      MPI_Type_commit(&entry_);
    }

    std::vector<PetscSFNode> roots;
    roots.reserve(sources.size());
    for (const auto& [rank, index] : sources) roots.push_back({rank, index});
    check(PetscSFCreate(PETSC_COMM_WORLD, forest_.out()));
    check(PetscSFSetType(forest_, how == Exchange::one_sided ? PETSCSFWINDOW : PETSCSFBASIC));
    if (how == Exchange::one_sided) {
      // A fence would make all ranks wait for each other. With these, only neighbours do, on one window.
      check(PetscSFWindowSetSyncType(forest_, PETSCSF_WINDOW_SYNC_ACTIVE));
      check(PetscSFWindowSetFlavorType(forest_, PETSCSF_WINDOW_FLAVOR_ALLOCATE));
    }
    check(PetscSFSetGraph(forest_, num_outgoing, static_cast<PetscInt>(roots.size()), nullptr,
                          PETSC_COPY_VALUES, roots.data(), PETSC_COPY_VALUES));
    check(PetscSFSetUp(forest_));
    check(PetscSFRegisterPersistent(forest_, entry_, outgoing.data(), incoming.data()));
  }
  StarForest(const StarForest&) = delete;
  StarForest& operator=(const StarForest&) = delete;

  ~StarForest() override {
    if (!petsc::running()) return;
    static_cast<void>(PetscSFDeregisterPersistent(forest_, entry_, outgoing.data(), incoming.data()));
    if (entry_ != MPI_DOUBLE) MPI_Type_free(&entry_);
  }

  void start() override {
    roll_call_.begin_step();
    check(PetscSFBcastBegin(forest_, entry_, outgoing.data(), incoming.data(), MPI_REPLACE));
  }
  void finish() override {
    check(PetscSFBcastEnd(forest_, entry_, outgoing.data(), incoming.data(), MPI_REPLACE));
  }

  void add_back() override {
    roll_call_.begin_step();
    check(PetscSFReduceBegin(forest_, entry_, incoming.data(), outgoing.data(), MPI_SUM));
    check(PetscSFReduceEnd(forest_, entry_, incoming.data(), outgoing.data(), MPI_SUM));
  }

 private:
  RollCall& roll_call_;
  std::vector<double> memory_;
  MPI_Datatype entry_ = MPI_DOUBLE;
  petsc::Owned<PetscSF, PetscSFDestroy> forest_;
};

}  // namespace

std::unique_ptr<Channel> open_star_forest(Index num_outgoing, std::span<const Remote> sources, int width,
                                          Exchange how, RollCall& roll_call) {
  return std::make_unique<StarForest>(num_outgoing, sources, width, how, roll_call);
}

}  // namespace weakform
