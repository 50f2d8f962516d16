// Any error on our communicators ends the job, so no status is checked here.
#include <algorithm>
#include <limits>

#include <weakform/core/error.hpp>
#include <weakform/runtime/comm/fork.hpp>
#include <weakform/runtime/comm/mpi/channel.hpp>
#include <weakform/runtime/comm/mpi/wait.hpp>
#include <weakform/runtime/comm/petsc/library.hpp>
#include <weakform/runtime/comm/ranks.hpp>

namespace weakform {
namespace {

int checked_count(std::int64_t count) {
  constexpr int most = std::numeric_limits<int>::max();
  if (count <= most) return static_cast<int>(count);
  throw Error("a rank has ", count, " items to exchange at once, and MPI takes at most ", most,
              ". Use more ranks.");
}

/// Items lie end to end, rank by rank.
struct Displacements {
  std::vector<int> counts, starts;

  explicit Displacements(std::span<const std::int64_t> sizes) {
    for (std::int64_t start = 0; const std::int64_t size : sizes) {
      counts.push_back(checked_count(size));
      starts.push_back(checked_count(start));
      start += size;
    }
  }
};

class ItemType {
 public:
  explicit ItemType(int bytes) {
    MPI_Type_contiguous(bytes, MPI_BYTE, &type_);
    MPI_Type_commit(&type_);
  }
  ItemType(const ItemType&) = delete;
  ItemType& operator=(const ItemType&) = delete;
  ~ItemType() { MPI_Type_free(&type_); }

  operator MPI_Datatype() const { return type_; }

 private:
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

class MpiJob final : public Job {
 public:
  explicit MpiJob(int size) {
    // Of our own, so that the program's calls and ours cannot be taken for each other.
    MPI_Comm_dup(PETSC_COMM_WORLD, &comm_);
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(comm_, &rank);
    communicator = MPI_Comm_c2f(PETSC_COMM_WORLD);

    MPI_Comm node = MPI_COMM_NULL;
    int first_on_node = rank;
    MPI_Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node);
    MPI_Bcast(&first_on_node, 1, MPI_INT, 0, node);
    MPI_Comm_free(&node);
    node_of_rank.resize(size);
    gather(&first_on_node, node_of_rank.data(), sizeof(int));
    for (int r = 0, nodes = 0; r < size; ++r)
      node_of_rank[r] = node_of_rank[r] == r ? nodes++ : node_of_rank[node_of_rank[r]];
  }

  void reduce(std::span<double> values, Reduction how) override {
    roll_call_.begin_step();
    MPI_Iallreduce(MPI_IN_PLACE, values.data(), checked_count(std::ssize(values)), MPI_DOUBLE,
                   how == Reduction::sum ? MPI_SUM : MPI_MAX, comm_, &request_);
    wait_for(request_);
  }

  void gather(const void* mine, void* all, int bytes) override {
    roll_call_.begin_step();
    MPI_Iallgather(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, comm_, &request_);
    wait_for(request_);
  }

  void broadcast(void* items, std::size_t count, int bytes, int from) override {
    roll_call_.begin_step();
    const ItemType item(bytes);
    MPI_Ibcast(items, checked_count(static_cast<std::int64_t>(count)), item, from, comm_, &request_);
    wait_for(request_);
  }

  std::vector<std::int64_t> counts_to_expect(std::span<const std::int64_t> sent) override {
    roll_call_.begin_step();
    std::vector<std::int64_t> received(sent.size());
    MPI_Ialltoall(sent.data(), 1, MPI_INT64_T, received.data(), 1, MPI_INT64_T, comm_, &request_);
    wait_for(request_);
    return received;
  }

  void deliver(const void* outgoing, std::span<const std::int64_t> sent, void* incoming,
               std::span<const std::int64_t> received, int bytes) override {
    roll_call_.begin_step();
    const Displacements out(sent), in(received);
    const ItemType item(bytes);
    // Two null buffers would count as one, which MPI refuses.
    char nothing = 0;
    MPI_Ialltoallv(outgoing ? outgoing : &nothing, out.counts.data(), out.starts.data(), item, incoming,
                   in.counts.data(), in.starts.data(), item, comm_, &request_);
    wait_for(request_);
  }

  std::unique_ptr<Channel> open(Index num_outgoing, std::span<const Remote> sources, int width,
                                Exchange how) override {
    return open_star_forest(num_outgoing, sources, width, how, roll_call_);
  }

  bool leave(bool clean_up) override { return roll_call_.leave(clean_up); }

 private:
  RollCall roll_call_{PETSC_COMM_WORLD};
  MPI_Comm comm_ = MPI_COMM_NULL;
  MPI_Request request_ = MPI_REQUEST_NULL;
};

/// mpi4py would finalise in a forked child too, and end its parent's part in the job. An error stops MPICH
/// short of that.
int refuse_finalizing() {
  for (MPI_Comm comm : {MPI_COMM_SELF, MPI_COMM_WORLD}) MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  return MPI_ERR_OTHER;
}

/// MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF.
void leave_in_mpi_finalize(Job* job) {
  const auto leave = [](MPI_Comm, int /*key*/, void* leaving, void* /*context*/) -> int {
    if (is_child_of_rank()) return refuse_finalizing();
    static_cast<Job*>(leaving)->leave(false);
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, leave, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, job);
  MPI_Comm_free_keyval(&key);
}

/// PetscFinalize destroys the registered objects, last first, before it gathers its log from all ranks.
void leave_in_petsc_finalize() {
  using petsc::check;
  // The type of the argument depends on PETSc's version.
  const auto leave = [](auto /*context*/) -> PetscErrorCode {
    if (const Ranks ranks = Ranks::joined(); ranks.distributed()) ranks.job().leave(false);
    return PETSC_SUCCESS;
  };
  PetscContainer container = nullptr;
  check(PetscContainerCreate(PETSC_COMM_SELF, &container));
  check(PetscContainerSetCtxDestroy(container, leave));
  check(PetscObjectRegisterDestroy(reinterpret_cast<PetscObject>(container)));
}

}  // namespace

int mpi_processes() {
  int started = 0, ended = 0, size = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (started != 0 && ended == 0) MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

bool program_started_mpi() { return mpi_processes() > 0 && !petsc::started_mpi(); }

void abort_mpi(int status) { MPI_Abort(MPI_COMM_WORLD, status); }

Job* join_mpi_job() {
  const auto held = petsc::lock();
  petsc::start();
  int size = 1;
  MPI_Comm_size(PETSC_COMM_WORLD, &size);
  if (size == 1) return nullptr;
  Job* const job = new MpiJob(size);
  leave_in_mpi_finalize(job);
  leave_in_petsc_finalize();
  return job;
}

}  // namespace weakform
