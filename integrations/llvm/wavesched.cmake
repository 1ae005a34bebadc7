# wavesched_schedule(<target> [<LLVM option>...])
#
# Compiles and links the target's sources with the wavesched plugin. Options are such as -wavesched-effort=max.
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
    COMMAND "${WAVESCHED_PROGRAM}" plugin flags --quoted "${WAVESCHED_PLUGIN}" -- ${ARGN}
    OUTPUT_VARIABLE flags OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  # Without SHELL:, CMake would drop the repeated -Xclang=-mllvm.
  target_compile_options(${target} PRIVATE "SHELL:${flags}")
  # Under -fgpu-rdc the link generates the code. A static or object library is linked by the targets that use it.
  # Only clang knows these flags, and only clang can link such code.
  set(by_clang "$<OR:$<LINK_LANG_AND_ID:CXX,Clang>,$<LINK_LANG_AND_ID:HIP,Clang>>")
  string(REPLACE ">" "$<ANGLE-R>" flags "${flags}")
  get_target_property(type ${target} TYPE)
  if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
    target_link_options(${target} INTERFACE "$<${by_clang}:SHELL:${flags}>")
  else()
    target_link_options(${target} PRIVATE "$<${by_clang}:SHELL:${flags}>")
  endif()
endfunction()
