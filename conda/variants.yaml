python: ["3.12"]
# The version that cxx-compiler brings, and the newest that nvcc 13 takes as a host compiler.
c_compiler_version: ["15"]
cxx_compiler_version: ["15"]
