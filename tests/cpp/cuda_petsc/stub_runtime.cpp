// Stands in for the CUDA runtime, cuBLAS and cuSPARSE under PETSc, on the memory of the emulator's driver.
// PETSc's own kernels do not run, but what CG asks of those libraries is computed, so its answer shows
// whether each side saw the other's values. A sparse product runs out of resources.
#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

#include <weakform/runtime/device/driver.hpp>

namespace {

using weakform::device::Current;
using weakform::device::Status;

bool is_on_device(const void* address) {
  char byte = 0;
  return Current()->download(&byte, address, 1) == Status::success;
}

int copy(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return 0;
  const Current driver;
  const bool up = is_on_device(to), down = is_on_device(from);
  if (up || down)
    return static_cast<int>((!up ? driver->download : down ? driver->copy : driver->upload)(to, from, bytes));
  std::memcpy(to, from, bytes);
  return 0;
}

template <class T>
std::vector<T> fetch(const T* from, std::size_t count) {
  std::vector<T> values(count);
  copy(values.data(), from, count * sizeof(T));
  return values;
}

int store(double* to, const std::vector<double>& values) {
  return copy(to, values.data(), values.size() * sizeof(double));
}

/// y = alpha x + beta y.
int combine(double alpha, const std::vector<double>& x, double beta, double* y) {
  std::vector<double> sum = fetch(y, x.size());
  for (std::size_t i = 0; i < x.size(); ++i) sum[i] = alpha * x[i] + (beta == 0 ? 0 : beta * sum[i]);
  return store(y, sum);
}

double dot(int n, const double* x, const double* y) {
  const std::vector<double> first = fetch(x, n), second = fetch(y, n);
  return std::inner_product(first.begin(), first.end(), second.begin(), 0.0);
}

template <class T>
int give(T* to, T value) {
  *to = value;
  return 0;
}

int handle(void** out) {
  static char any;
  return give<void*>(out, &any);
}

/// The start of cudaDeviceProp.
struct DeviceProperties {
  char before[360];
  int major, minor;
};

struct Sparse {
  std::int64_t rows, entries;
  const int *starts, *columns;
  const double* values;
};

struct Dense {
  std::int64_t size;
  double* values;
};

}  // namespace

// NOLINTBEGIN: the names and the signatures are NVIDIA's.
#define SUCCEEDS(name) \
  int name() { return 0; }
#define MAKES_HANDLE(name) \
  int name(void** out) { return handle(out); }

extern "C" {

SUCCEEDS(cudaDeviceSynchronize)
SUCCEEDS(cudaEventDestroy)
SUCCEEDS(cudaEventElapsedTime)
SUCCEEDS(cudaEventRecord)
SUCCEEDS(cudaEventSynchronize)
SUCCEEDS(cudaGetLastError)
SUCCEEDS(cudaLaunchKernel)
SUCCEEDS(cudaMemPoolSetAttribute)
SUCCEEDS(cudaPeekAtLastError)
SUCCEEDS(cudaSetDevice)
SUCCEEDS(cudaSetDeviceFlags)
SUCCEEDS(cudaStreamDestroy)
SUCCEEDS(cudaStreamQuery)
SUCCEEDS(cudaStreamSynchronize)
SUCCEEDS(cudaStreamWaitEvent)
SUCCEEDS(__cudaPopCallConfiguration)
SUCCEEDS(__cudaPushCallConfiguration)
SUCCEEDS(cublasDestroy_v2)
SUCCEEDS(cublasDgemv_v2)
SUCCEEDS(cublasGetPointerMode_v2)
SUCCEEDS(cublasSetPointerMode_v2)
SUCCEEDS(cublasSetStream_v2)
SUCCEEDS(cusparseDestroy)
SUCCEEDS(cusparseDestroyMatDescr)
SUCCEEDS(cusparseSetMatIndexBase)
SUCCEEDS(cusparseSetMatType)
SUCCEEDS(cusparseSetPointerMode)
SUCCEEDS(cusparseSetStream)
SUCCEEDS(cusparseSpGEMM_destroyDescr)
SUCCEEDS(cusparseSpMV_preprocess)
MAKES_HANDLE(cudaDeviceGetMemPool)
MAKES_HANDLE(cudaEventCreate)
MAKES_HANDLE(cudaEventCreateWithFlags)
MAKES_HANDLE(cudaStreamCreateWithFlags)
MAKES_HANDLE(cublasCreate_v2)
MAKES_HANDLE(cusparseCreate)
MAKES_HANDLE(cusparseCreateMatDescr)
MAKES_HANDLE(cusparseSpGEMM_createDescr)

int cudaGetDeviceCount(int* count) { return give(count, 1); }
int cudaGetDevice(int* number) { return give(number, 0); }
int cudaDeviceGetAttribute(int* value) { return give(value, 1024); }
int cudaStreamGetFlags(void*, unsigned* flags) { return give(flags, 0U); }
int cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks) { return give(blocks, 1); }
int cudaGetDeviceProperties_v2(DeviceProperties* properties) { return give(properties, {"stub", 9, 0}); }
int cudaFuncGetAttributes(int* attributes) {
  constexpr int ptx_version = 8;
  return give(attributes + ptx_version, 90);
}
int cudaPointerGetAttributes(int* type, const void* address) {
  return give(type, is_on_device(address) ? 2 : 0);
}

int cudaMalloc(void** memory, std::size_t bytes) {
  return static_cast<int>(Current()->allocate(memory, std::max<std::size_t>(bytes, 1)));
}
int cudaFree(void* memory) { return memory ? static_cast<int>(Current()->free(memory)) : 0; }
int cudaMallocAsync(void** memory, std::size_t bytes) { return cudaMalloc(memory, bytes); }
int cudaFreeAsync(void* memory) { return cudaFree(memory); }
int cudaMallocHost(void** memory, std::size_t bytes) { return give(memory, std::malloc(bytes)); }
int cudaHostAlloc(void** memory, std::size_t bytes) { return cudaMallocHost(memory, bytes); }
int cudaFreeHost(void* memory) {
  std::free(memory);
  return 0;
}
int cudaMemcpy(void* to, const void* from, std::size_t bytes) { return copy(to, from, bytes); }
int cudaMemcpyAsync(void* to, const void* from, std::size_t bytes) { return copy(to, from, bytes); }
int cudaMemset(void* to, int value, std::size_t bytes) {
  return copy(to, std::vector<char>(bytes, value).data(), bytes);
}
int cudaMemsetAsync(void* to, int value, std::size_t bytes) { return cudaMemset(to, value, bytes); }

int cublasDdot_v2(void*, int n, const double* x, int, const double* y, int, double* out) {
  return store(out, {dot(n, x, y)});
}
int cublasDnrm2_v2(void*, int n, const double* x, int, double* out) {
  return store(out, {std::sqrt(dot(n, x, x))});
}
int cublasDscal_v2(void*, int n, const double* alpha, double* x) {
  return combine(fetch(alpha, 1)[0], fetch(x, n), 0, x);
}
int cublasDaxpy_v2(void*, int n, const double* alpha, const double* x, int, double* y) {
  return combine(fetch(alpha, 1)[0], fetch(x, n), 1, y);
}

int cusparseCreateCsr(Sparse** out, std::int64_t rows, std::int64_t, std::int64_t entries, const int* starts,
                      const int* columns, const double* values) {
  return give(out, new Sparse{rows, entries, starts, columns, values});
}
int cusparseCreateDnVec(Dense** out, std::int64_t size, double* values) {
  return give(out, new Dense{size, values});
}
int cusparseDnVecSetValues(Dense* x, double* values) { return give(&x->values, values); }
int cusparseDestroySpMat(Sparse* A) {
  delete A;
  return 0;
}
int cusparseDestroyDnVec(Dense* x) {
  delete x;
  return 0;
}
int cusparseSpMV_bufferSize(void*, int, void*, void*, void*, void*, void*, int, int, std::size_t* bytes) {
  return give<std::size_t>(bytes, 8);
}
int cusparseSpMV(void*, int, const double* alpha, const Sparse* A, const Dense* x, const double* beta,
                 Dense* y) {
  const std::vector<int> starts = fetch(A->starts, A->rows + 1), columns = fetch(A->columns, A->entries);
  const std::vector<double> values = fetch(A->values, A->entries), operand = fetch(x->values, x->size);
  std::vector<double> product(A->rows);
  for (std::int64_t i = 0; i < A->rows; ++i)
    for (int k = starts[i]; k < starts[i + 1]; ++k) product[i] += values[k] * operand[columns[k]];
  return combine(fetch(alpha, 1)[0], product, fetch(beta, 1)[0], y->values);
}
int cusparseSpGEMMreuse_workEstimation() {
  constexpr int insufficient_resources = 11;
  return insufficient_resources;
}
}
// NOLINTEND
