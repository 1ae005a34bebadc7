# wavesched_schedule(<target> [<LLVM option>...])
#
# Compiles the target's sources with the wavesched plugin. Options are such as -wavesched-effort=max.
# The plugin is built once, as the project is configured, for the LLVM that WAVESCHED_LLVM_CONFIG names.

include_guard(GLOBAL)

find_program(WAVESCHED_PROGRAM wavesched REQUIRED)
find_program(WAVESCHED_LLVM_CONFIG llvm-config REQUIRED)
set(WAVESCHED_PLUGIN "${CMAKE_BINARY_DIR}/wavesched-llvm.so"
    CACHE FILEPATH "The plugin; it is built there if it does not exist")

if(NOT EXISTS "${WAVESCHED_PLUGIN}")
  execute_process(
    COMMAND "${WAVESCHED_PROGRAM}" plugin build --llvm-config "${WAVESCHED_LLVM_CONFIG}"
            --output "${WAVESCHED_PLUGIN}"
    COMMAND_ERROR_IS_FATAL ANY)
endif()

function(wavesched_schedule target)
  execute_process(
    COMMAND "${WAVESCHED_PROGRAM}" plugin flags "${WAVESCHED_PLUGIN}" -- ${ARGN}
    OUTPUT_VARIABLE flags OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  # Without SHELL:, CMake would drop the repeated -Xclang=-mllvm.
  target_compile_options(${target} PRIVATE "SHELL:${flags}")
endfunction()
