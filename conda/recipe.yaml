# The full build as a conda package: rattler-build build --recipe conda --output-dir build-conda
package:
  name: weakform
  version: 0.1.0

source:
  path: ..

build:
  skip: not linux
  script:
    - >-
      cmake -B build -G Ninja $CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$PREFIX"
      -DPython_EXECUTABLE="$PYTHON" -DWEAKFORM_KOKKOS=OFF
    - cmake --build build --parallel "$CPU_COUNT"
    - cmake --install build

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - cmake >=3.25
    - ninja
    - pkg-config
  host:
    - python
    - pybind11 >=3
    - eigen >=3.4
    - fenics-libbasix 0.11.*
    - petsc 3.25.* real*
    - slepc 3.25.* real*
    - mpich
    - metis
    - hdf5 * mpi_mpich*
  run:
    - python
    - cxx-compiler # forms are compiled when a program runs
    - fenics-basix 0.11.*
    - fenics-ufl 2026.1.*
    - numpy >=2.0.1
    - scipy
    - matplotlib-base >=3.10
    - tqdm
    - petsc4py
    - mpi4py

tests:
  # CMake goes on without a library that it does not find, so each one is asked for here.
  - script:
      - weakform info | tee info
      - grep -q "^weakform  $PKG_VERSION " info
      - grep -q "^solvers   PETSc" info
      - mpirun -n 2 python full_build.py
      - weakform demo
    files:
      recipe: [full_build.py]

about:
  summary: A finite element form compiler for vectorised OpenMP and CUDA
