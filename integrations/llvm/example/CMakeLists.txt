# cmake -S . -B build -DCMAKE_CXX_COMPILER=clang++-22 -DWAVESCHED_LLVM_CONFIG=llvm-config-22
# cmake --build build
cmake_minimum_required(VERSION 3.21)
project(wavesched_example LANGUAGES CXX)

include(../wavesched.cmake)

# This needs no ROCm. With ROCm, enable the HIP language and keep only the last line.
add_library(kernels OBJECT scale.hip)
set_source_files_properties(scale.hip PROPERTIES LANGUAGE CXX)
target_compile_options(kernels PRIVATE "SHELL:-x hip" --offload-arch=gfx942 -nogpulib -nogpuinc -O3
                       -Rpass=wavesched -Rpass-missed=wavesched)

wavesched_schedule(kernels -wavesched-report=report.{cpu}.json)
