"""Lays out a workload in memory, starts the waves as the hardware would, and runs them from barrier to barrier."""

from dataclasses import dataclass

import numpy as np

import assembly
from assembly import Function

from .lds import Lds
from .syntax import TTMP, VGPR, Fault, Unsupported, parse
from .wave import BASE, PRIVATE, WORD_MASK, Group, Wave

ARGUMENT_BYTES = 4096
GAP = 1 << 18  # Of junk around each buffer, as pipelined kernels load a tile that they never use.


@dataclass(eq=False)
class Workload:
    arguments: list[np.ndarray | np.generic]
    """Arrays are passed by address, and numpy scalars by value. A slice brings the array that it is part of."""
    output: int
    """The argument that holds the main result."""
    answer: np.ndarray | None = None
    """What that should hold afterwards, if it is known."""
    position: tuple[int, int, int] = (1, 1, 0)
    """Of the work-group in the grid."""


@dataclass
class Outcome:
    memory: np.ndarray
    buffers: dict[int, np.ndarray]
    """Views of the memory, by argument."""
    races: dict[str, set[int]]


def whole(array: np.ndarray) -> np.ndarray:
    return array.base if isinstance(array.base, np.ndarray) else array


def lay_out(arguments: list[np.ndarray | np.generic]) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """One array of the arguments and then the buffers, and a view of each buffer."""
    starts, size = {}, ARGUMENT_BYTES + GAP
    for number, argument in enumerate(arguments):
        if isinstance(argument, np.ndarray):
            starts[number] = size
            size = (size + whole(argument).nbytes + GAP + 255) & ~255
    memory = np.random.default_rng(0).integers(0, 256, size, np.uint8)
    packed, buffers = b"", {}
    for number, argument in enumerate(arguments):
        if isinstance(argument, np.ndarray):
            contents, start = whole(argument), starts[number]
            memory[start : start + contents.nbytes] = np.frombuffer(contents.tobytes(), np.uint8)
            start += argument.ctypes.data - contents.ctypes.data
            buffers[number] = memory[start : start + argument.nbytes].view(argument.dtype).reshape(argument.shape)
            argument = np.uint64(BASE + start)
        padding = bytes(-len(packed) % argument.nbytes)
        packed += padding + argument.tobytes()
    memory[:ARGUMENT_BYTES] = np.frombuffer(packed.ljust(ARGUMENT_BYTES, b"\0"), np.uint8)
    return memory, buffers


def initial_sgprs(kernel: Function, group: Group, position: tuple[int, int, int]) -> list[int]:
    """In the order of LLVM's AMDGPU usage guide, "Initial Kernel Execution State"."""

    def enabled(name: str) -> int:
        return kernel.figure(f".amdhsa_{name}")

    values = [0, 0, 0, PRIVATE] * enabled("user_sgpr_private_segment_buffer")
    values += [0, 0] * (enabled("user_sgpr_dispatch_ptr") + enabled("user_sgpr_queue_ptr"))
    values += [BASE & WORD_MASK, BASE >> 32] * enabled("user_sgpr_kernarg_segment_ptr")
    values += [0, 0] * (enabled("user_sgpr_dispatch_id") + enabled("user_sgpr_flat_scratch_init"))
    values += group.memory[: 4 * enabled("user_sgpr_kernarg_preload_length")].view(np.uint32).tolist()
    if group.is_gfx9:
        values += [
            place for place, axis in zip(position, "xyz", strict=True) if enabled(f"system_sgpr_workgroup_id_{axis}")
        ]
        values += [0] * enabled("system_sgpr_private_segment_wavefront_offset")
    return values


def start_waves(
    kernel: Function, group: Group, count: int, position: tuple[int, int, int], junk: np.random.Generator
) -> list[Wave]:
    x, y, z = position
    sgprs = initial_sgprs(kernel, group, position)
    waves = [Wave(group, index, kernel.figure(".amdhsa_private_segment_fixed_size"), junk) for index in range(count)]
    for wave in waves:
        wave.v[VGPR] = wave.index * group.lanes + wave.lane
        wave.s[: len(sgprs)] = sgprs
        if not group.is_gfx9:
            wave.s[TTMP + 6 : TTMP + 10] = 0, (z << 16) | y, wave.index << 25, x
    return waves


def run_to_end(waves: list[Wave]) -> None:
    while waves:
        for wave in waves:
            wave.advance()
            wave.barriers_passed += 1
        waves = [wave for wave in waves if not wave.done]
        if any(wave.barriers_signalled < wave.barriers_passed for wave in waves):
            raise Fault("a wave waits at a barrier that it has not signalled")


def run(
    cpu: str, text: str, workload: Workload, dynamic_lds: int = 0, junk_seed: int = 0, miscounts_transfers: bool = False
) -> Outcome:
    """Runs the file's one kernel."""
    kernels = [function for function in assembly.functions(text).values() if function.is_kernel()]
    if len(kernels) != 1:
        raise Unsupported("more than one kernel in a file")
    (kernel,) = kernels
    lanes = 32 if kernel.figure(".amdhsa_wavefront_size32") or cpu == "gfx1250" else 64
    count = assembly.group_threads(text, kernel.name) // lanes
    junk = np.random.default_rng(junk_seed)
    memory, buffers = lay_out(workload.arguments)
    lds_bytes = kernel.figure(".amdhsa_group_segment_fixed_size") + dynamic_lds
    lds = Lds(junk.integers(0, 256, lds_bytes, np.uint8), count)
    group = Group(cpu, lanes, *parse(assembly.statements(kernel.text)), memory, lds, miscounts_transfers)
    with np.errstate(all="ignore"):
        run_to_end(start_waves(kernel, group, count, workload.position, junk))
    return Outcome(memory, buffers, dict(lds.races))
