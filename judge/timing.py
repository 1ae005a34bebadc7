#!/usr/bin/env python3
"""Times a gfx9 kernel's hot loop on simulator.cpp. As a command, prints the clocks of one wave's trip."""

import argparse
from collections import Counter
from dataclasses import dataclass
from functools import cache
from math import ceil
from pathlib import Path
from typing import NamedTuple

import assembly
import costs
from assembly import Function
from costs import Cost, Kind
from llvm_view import built, timed

# Memory latencies in slots: the best fit to published timings, and that of the memory-bound kernels among them.
NEAR, FAR = 170, 500
TRIPS, SEEDS = 48, 12
SIMDS, LANES, CLOCKS_PER_SLOT = 4, 64, 4
ASSUMED_TRIPS = 8  # Of each loop in a nest, to choose the hottest.


class Launch(NamedTuple):
    """What one compute unit holds."""

    groups: int
    group_waves: int
    staggered: bool = False


class Simulated(NamedTuple):
    slots: float
    """What a SIMD spends on one wave's trip, so that more waves show as less time."""
    floor: float
    """The same if only the busiest shared unit limited it."""


@dataclass
class Timing:
    waves: float
    """On each SIMD."""
    near: Simulated
    far: Simulated

    def over(self, other: "Timing") -> tuple[float, float]:
        """The ratio of the times at each latency."""
        return self.near.slots / other.near.slots, self.far.slots / other.far.slots


def simulate(
    cpu: str, code: list[Cost], launch: Launch, latency: int, trips: int = TRIPS, first_seed: int = 0
) -> Simulated:
    lds_bytes_per_clock = 256 if cpu == "gfx950" else 128  # [timing] in README.md; assumed before gfx942.
    setup = (*launch, lds_bytes_per_clock, latency, trips, first_seed, SEEDS)
    numbers = "\n".join(" ".join(str(int(field)) for field in row) for row in (setup, *code))
    return run_simulator(numbers)


@cache
def run_simulator(numbers: str) -> Simulated:
    """Kept, since builds of one kernel often have the same loop."""
    output, _ = timed([str(built("simulator.cpp", "-O2", "-std=c++17"))], stdin=numbers)
    return Simulated(*map(float, output.split()))


def lines_of(function: Function, blocks: list[int]) -> list[str]:
    return [line for block in blocks for line in function.blocks[block].lines]


def hottest_loop(cpu: str, function: Function) -> list[int]:
    """The blocks of the innermost loop with the most work; none if there is no loop."""

    def work(loop: assembly.Loop) -> int:
        slots = sum(costs.cost(cpu, line).slots for line in lines_of(function, loop.blocks))
        return int(ASSUMED_TRIPS**loop.depth * slots)

    loops = assembly.innermost_loops(function)
    return max(loops, key=work).blocks if loops else []


def same_loop(function: Function, stock: Function, stock_loop: list[int]) -> list[int]:
    """The blocks of the loop that is most like the stock one in its opcodes, and then in its place."""

    def opcodes(owner: Function, blocks: list[int]) -> Counter[str]:
        found = (line.split()[0] for line in lines_of(owner, blocks))
        return Counter(x for x in found if not x.startswith(("s_nop", "s_wait", "scratch_", "v_accvgpr", "v_mov")))

    def distance(blocks: list[int]) -> tuple[int, int]:
        mine = opcodes(function, blocks)
        return (mine - wanted).total() + (wanted - mine).total(), abs(blocks[0] - stock_loop[0])

    if not stock_loop:
        return []
    wanted = opcodes(stock, stock_loop)
    loops = [loop.blocks for loop in assembly.innermost_loops(function)]
    if not loops:
        raise RuntimeError(f"{function.name} has lost its loop")
    return min(loops, key=distance)


def trip(cpu: str, function: Function, loop: list[int]) -> list[Cost]:
    """Every block of the loop once. Without a loop, the whole kernel, after which a new wave takes its place."""
    lines = lines_of(function, loop or list(range(len(function.blocks))))
    code = [costs.cost(cpu, line) for line in lines]
    if not loop:
        return [*code, Cost(Kind.WAIT, vmcnt=0, lgkmcnt=0)]
    branches = [n for n, line in enumerate(lines) if assembly.BRANCH.match(line)]
    code[branches[-1]] = Cost(Kind.IDLE, costs.TAKEN_BRANCH)
    return code


def is_staggered(function: Function, loop: list[int]) -> bool:
    """Whether some waves skip a barrier before the loop, as ping-pong kernels do to put two halves out of phase."""
    if not loop or "s_barrier" not in lines_of(function, loop):
        return False
    return any(
        block.lines[-1].startswith("s_cbranch")
        and number + 2 in block.successors
        and "s_barrier" in function.blocks[number + 1].lines
        for number, block in enumerate(function.blocks[: loop[0]])
    )


def resident_groups(cpu: str, kernel: Function, group_waves: int, dynamic_lds: int) -> int:
    """llc's occupancy knows neither of dynamic LDS nor that waves come in whole groups."""
    registers, granule = (256, 4) if cpu == "gfx908" else (512, 8)
    allocated = granule * max(1, ceil(kernel.figure(".amdhsa_next_free_vgpr") / granule))
    by_registers = SIMDS * min(kernel.figure("; Occupancy:"), registers // allocated) // group_waves
    lds_bytes = kernel.figure(".amdhsa_group_segment_fixed_size") + dynamic_lds
    capacity = (160 if cpu == "gfx950" else 64) * 1024
    return max(1, min(by_registers, capacity // max(1, lds_bytes)))


def trips_and_launches(cpu: str, ours: str, stock: str) -> dict[str, list[tuple[list[Cost], Launch]]]:
    """For each kernel, what to simulate of our build and of the stock one. The launch is always stock's."""
    found: dict[str, list[tuple[list[Cost], Launch]]] = {}
    our_functions = assembly.functions(ours)
    for name, theirs in assembly.functions(stock).items():
        if not theirs.is_kernel():
            continue
        mine, their_loop = our_functions[name], hottest_loop(cpu, theirs)
        group_waves = ceil(assembly.group_threads(stock, name) / LANES)
        staggered = is_staggered(theirs, their_loop)
        found[name] = []
        for kernel, loop in (mine, same_loop(mine, theirs, their_loop)), (theirs, their_loop):
            groups = resident_groups(cpu, kernel, group_waves, assembly.dynamic_lds(stock))
            found[name].append((trip(cpu, kernel, loop), Launch(groups, group_waves, staggered)))
    return found


def compare(cpu: str, ours: str, stock: str) -> dict[str, tuple[Timing, Timing]]:
    """Each kernel's timing in our build and in the stock one."""

    def timing(code: list[Cost], launch: Launch) -> Timing:
        waves = launch.groups * launch.group_waves / SIMDS
        return Timing(waves, simulate(cpu, code, launch, NEAR), simulate(cpu, code, launch, FAR))

    kernels = trips_and_launches(cpu, ours, stock)
    return {name: (timing(*mine), timing(*theirs)) for name, (mine, theirs) in kernels.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="assembly; its first function is timed")
    parser.add_argument("cpu")
    parser.add_argument("waves", type=int, help="on each SIMD, in work-groups of four")
    parser.add_argument("--latency", type=int, default=NEAR, help="of memory, in slots")
    args = parser.parse_args()
    function, *_ = assembly.functions(args.file.read_text()).values()
    code = trip(args.cpu, function, hottest_loop(args.cpu, function))
    slots = simulate(args.cpu, code, Launch(args.waves, SIMDS), args.latency).slots
    print(round(slots * args.waves * CLOCKS_PER_SLOT))


if __name__ == "__main__":
    main()
