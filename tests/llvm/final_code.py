"""Final assembly by each route, read as plain text: the oracles that use this share nothing with wavesched."""

import re
from dataclasses import dataclass
from functools import cache

from support import run

ROUTES = ["compile", "plugin"]
OBJECTIVES = ["hints", "cycles"]


@cache
def vector_registers(text):
    ranges = re.findall(r"\b([va])\[?(\d+):?(\d*)", text)
    return frozenset((bank, n) for bank, low, high in ranges for n in range(int(low), int(high or low) + 1))


@dataclass(frozen=True)
class Instruction:
    text: str
    is_inline: bool

    @property
    def opcode(self):
        return self.text.split()[0]

    @property
    def operands(self):
        return [operand.strip() for operand in self.text.partition(" ")[2].split(",")]

    def registers(self, position):
        return vector_registers(self.operands[position])


@dataclass
class Kernel:
    code: list
    labels: dict

    def successors(self, index):
        one = self.code[index]
        taken = [self.labels[one.operands[0]]] if re.match("s_c?branch", one.opcode) else []
        return taken if one.opcode in ("s_branch", "s_endpgm") else [*taken, index + 1]

    def walk(self, starts, state, step):
        """Each instruction that a path from `starts` reaches, once with each state that it is reached in.

        `step(instruction, state)` is the state after it, or `None` to end the path.
        """
        pending, seen = [(start, state) for start in starts], set()
        while pending:
            index, before = point = pending.pop()
            if point not in seen:
                seen.add(point)
                yield self.code[index], before
                if (after := step(self.code[index], before)) is not None:
                    pending += [(successor, after) for successor in self.successors(index)]

    def without_waits(self):
        return [one.text for one in self.code if not re.match("s_wait|[sv]_nop|s_delay_alu", one.opcode)]


def read_kernel(body):
    kernel, is_inline = Kernel([], {}), False
    for line in body.splitlines():
        text = line.partition(";")[0].strip()
        if "#ASM" in line:
            is_inline = "#ASMSTART" in line
        elif text.endswith(":"):
            kernel.labels[text[:-1]] = len(kernel.code)
        elif text[:1].isalpha():
            kernel.code.append(Instruction(text, is_inline))
    return kernel


def read_kernels(assembly):
    bodies = re.findall(r"; -- Begin function (\S+)\n(.*?)\.Lfunc_end", assembly, re.DOTALL)
    return {name: read_kernel(body) for name, body in bodies}


@cache
def by_llc(ir, cpu, *options):
    return read_kernels(run("llc-22", "-O3", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={cpu}", *options, input=ir))


def by_route(wavesched, plugin, route, objective, ir, cpu):
    if route == "plugin":
        return by_llc(ir, cpu, f"-load={plugin}", "-misched=wavesched", f"-wavesched-objective={objective}")
    return read_kernels(run(wavesched, "compile", "--cpu", cpu, "--objective", objective, "-", input=ir))


def share_rescheduled(ours, stock, names):
    """A kernel that falls back has stock's code, but for the waits and the padding that are added to it."""
    return sum(ours[name].without_waits() != stock[name].without_waits() for name in names) / len(names)
