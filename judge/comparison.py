"""Holds a build's final assembly against the stock build: statically, by executing it, and by timing it."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import assembly
import barriers
import llvm_view
import timing
from assembly import Function
from timing import Timing

SLOWER_NEAR, SLOWER_FAR = 1.03, 1.10
FASTER = 0.99  # The simulator's noise is under 1%.


@dataclass
class Kernel:
    occupancy: float
    timing: Timing | None


@dataclass
class Comparison:
    """Each pair is ours and stock's."""

    vgprs: tuple[int, ...]
    spills: tuple[int, ...]
    kernels: dict[str, tuple[Kernel, Kernel]] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    unexecuted: str | None = None
    notes: list[str] = field(default_factory=list)

    def timings(self) -> list[tuple[Timing, Timing]]:
        return [(a.timing, b.timing) for a, b in self.kernels.values() if a.timing and b.timing]

    def setbacks(self) -> list[str]:
        """`more_spills` for the file, and the others once for each kernel."""
        found = ["more_spills"] * (self.spills[0] > self.spills[1])
        for ours, stock in self.kernels.values():
            near = far = 1.0
            if ours.timing and stock.timing:
                near, far = ours.timing.over(stock.timing)
            found += ["lower_occupancy"] * (ours.occupancy < stock.occupancy and near > FASTER)
            found += ["slower"] * (near > SLOWER_NEAR or far > SLOWER_FAR)
        return found


def metadata(text: str, key: str) -> list[int]:
    return [int(number) for number in re.findall(rf"\.{key}: +(\d+)", text)]


def registers_used(kernel: Function, file: str) -> int:
    code = "\n".join(line for block in kernel.blocks for line in block.lines)
    return 1 + max(map(int, re.findall(rf"\b{file}(?:\[\d+:)?(\d+)\b", code)), default=-1)


def exceeds_allocation(kernel: Function) -> bool:
    """From gfx90a, the AGPRs follow the VGPRs in one allocation."""
    allocated, first_agpr = kernel.figure(".amdhsa_next_free_vgpr"), kernel.figure(".amdhsa_accum_offset")
    vgprs, agprs = registers_used(kernel, "v"), registers_used(kernel, "a")
    if first_agpr and agprs:
        return vgprs > first_agpr or 0 < allocated < first_agpr + agprs
    return 0 < allocated < max(vgprs, agprs)


def static_faults(ours: Function, stock: Function) -> list[str]:
    found = barriers.faults(ours, stock)
    if exceeds_allocation(ours) and not exceeds_allocation(stock):
        found.append("it uses vector registers that its descriptor does not allocate")
    return [f"{ours.name}: {fault}" for fault in found]


def kernels(cpu: str, ours: str, stock: str) -> dict[str, tuple[Kernel, Kernel]]:
    if cpu.startswith("gfx9"):
        pairs = timing.compare(cpu, ours, stock)
        return {name: (Kernel(a.waves, a), Kernel(b.waves, b)) for name, (a, b) in pairs.items()}
    mine = assembly.functions(ours)
    return {
        name: (Kernel(mine[name].figure("; Occupancy:"), None), Kernel(theirs.figure("; Occupancy:"), None))
        for name, theirs in assembly.functions(stock).items()
        if theirs.is_kernel()
    }


def compare(cpu: str, path: Path, ours: str, stock: str) -> Comparison:
    import execution  # Here, so that judging orders needs no numpy.

    # Triton's LLVM is newer than the assembler, which refuses some of its stock code too.
    if refused := llvm_view.refusals(cpu, ours) - llvm_view.refusals(cpu, stock):
        raise RuntimeError(f"the assembler refuses {min(refused)}")
    mine, theirs = assembly.functions(ours), assembly.functions(stock)
    if mine.keys() != theirs.keys() or ours.count("; Occupancy:") != stock.count("; Occupancy:"):
        raise RuntimeError("the output is not assembly of stock's functions, with llc's comments")
    verdict = execution.compare(cpu, path, ours, stock)
    return Comparison(
        vgprs=tuple(max(metadata(text, "vgpr_count"), default=0) for text in (ours, stock)),
        spills=tuple(sum(metadata(text, "vgpr_spill_count")) for text in (ours, stock)),
        kernels=kernels(cpu, ours, stock),
        faults=verdict.faults + [fault for name in theirs for fault in static_faults(mine[name], theirs[name])],
        unexecuted=verdict.unexecuted,
        notes=verdict.notes,
    )
