// The library is compiled for any processor of its family. Its few hot loops are compiled a second time.
#pragma once

namespace weakform {

/// N numbers in a register, which may be loaded from wherever one number may.
template <class T, int N>
struct Register {
  using Type [[gnu::vector_size(N * sizeof(T)), gnu::aligned(sizeof(T))]] = T;

  static const Type& at(const T* first) { return *reinterpret_cast<const Type*>(first); }
  static Type& at(T* first) { return *reinterpret_cast<Type*>(first); }
};

#ifdef __x86_64__
template <class Work>
[[gnu::target("avx2,fma"), gnu::flatten, gnu::noinline]] void with_avx2(const Work& work) {
  work();
}
#endif

/// Calls `work()`, which is compiled with all that it calls for AVX2 as well. It must start no threads.
template <class Work>
void vectorised(const Work& work) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return with_avx2(work);
#endif
  work();
}

}  // namespace weakform
