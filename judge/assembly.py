"""The kernels of an assembly file as llc prints it: their blocks, loops, waits and resources."""

import re
from dataclasses import dataclass, field

BRANCH = re.compile(r"s_c?branch\w* (\S+)")
NO_FALL_THROUGH = ("s_branch", "s_endpgm", "s_setpc", "s_set_pc")
DYNAMIC_LDS = re.compile(r"^; Dynamic LDS: (\d+) bytes", re.M)


@dataclass
class Block:
    lines: list[str] = field(default_factory=list)
    successors: list[int] = field(default_factory=list)


@dataclass
class Loop:
    blocks: list[int]
    """In layout order, starting from the header."""
    depth: int


@dataclass
class Function:
    name: str
    blocks: list[Block]
    text: str
    """Everything from its label to the next function's, with the descriptor and llc's comments."""

    def figure(self, label: str) -> int:
        """The number after a directive or a comment's label, or 0."""
        found = re.search(rf"{re.escape(label)} +(\d+)", self.text)
        return int(found[1]) if found else 0

    def is_kernel(self) -> bool:
        return ".amdhsa_kernel" in self.text


def functions(assembly: str) -> dict[str, Function]:
    _, *parts = re.split(r"^\s*\.type\s+(\S+), *@function.*$", assembly, flags=re.M)
    names, texts = parts[::2], parts[1::2]
    return {name: Function(name, blocks(text), text) for name, text in zip(names, texts, strict=True)}


def statements(text: str) -> list[str]:
    """A function's labels and instructions, without comments and directives."""
    code = re.split(r"^\s*\.amdhsa_kernel|^\.Lfunc_end", text, maxsplit=1, flags=re.M)[0]
    lines = (" ".join(line.split(";")[0].split()) for line in code.splitlines())
    return [line for line in lines if line.endswith(":") or line[:1].isalpha()]


def blocks(text: str) -> list[Block]:
    lines = statements(text)
    targets = {branch[1] for branch in map(BRANCH.match, lines) if branch}
    found, labelled = [Block()], {}
    for line in lines:
        if not line.endswith(":"):
            found[-1].lines.append(line)
            if BRANCH.match(line) or line.startswith(NO_FALL_THROUGH):
                found.append(Block())
        elif line[:-1] in targets:
            if found[-1].lines:
                found.append(Block())
            labelled[line[:-1]] = len(found) - 1
    if not found[-1].lines:
        found.pop()
    for number, block in enumerate(found):
        last = block.lines[-1]
        if (branch := BRANCH.match(last)) and branch[1] in labelled:
            block.successors.append(labelled[branch[1]])
        if not last.startswith(NO_FALL_THROUGH) and number + 1 < len(found):
            block.successors.append(number + 1)
    return found


def reachable(function: Function, start: int, within: set[int]) -> set[int]:
    """The blocks of `within` that one or more edges lead to."""
    seen: set[int] = set()
    work = [start]
    while work:
        new = within.intersection(function.blocks[work.pop()].successors) - seen
        seen |= new
        work += new
    return seen


def cycles(function: Function, within: set[int]) -> list[set[int]]:
    """The largest sets of blocks that all lead to each other."""
    reach = {block: reachable(function, block, within) for block in within}
    found: list[set[int]] = []
    for block in sorted(within):
        cycle = {other for other in reach[block] if block in reach[other]}
        if cycle and cycle not in found:
            found.append(cycle)
    return found


def is_waterfall(function: Function, cycle: set[int]) -> bool:
    """Whether the loop only makes an operand uniform, which usually takes one trip."""
    code = "\n".join(line for block in cycle for line in function.blocks[block].lines)
    return len(cycle) <= 2 and all(word in code for word in ("v_readfirstlane", "_saveexec", "s_cbranch_execnz"))


def innermost_loops(function: Function, within: set[int] | None = None, depth: int = 1) -> list[Loop]:
    everything = set(range(len(function.blocks)))
    found: list[Loop] = []
    for cycle in cycles(function, everything if within is None else within):
        if is_waterfall(function, cycle):
            continue
        entered = {block for outside in everything - cycle for block in function.blocks[outside].successors}
        header = min(entered & cycle or cycle)
        order = sorted(cycle, key=lambda block: (block < header, block))
        found += innermost_loops(function, cycle - {header}, depth + 1) or [Loop(order, depth)]
    return found


def waits(line: str) -> dict[str, int]:
    """How many accesses an instruction leaves in flight on each counter that it names.

    The counters have gfx12's names, so gfx9's vmcnt is `load`, and its lgkmcnt is both `ds` and `km`.
    """
    opcode, _, operands = line.partition(" ")
    if opcode == "s_waitcnt":
        counts = {name: int(left) for name, left in re.findall(r"(\w+)\((\d+)\)", operands)}
        if not counts:
            packed = int(operands, 0)
            counts = {"vmcnt": packed & 15 | (packed >> 14 & 3) << 4, "lgkmcnt": packed >> 8 & 15}
        names = {"load": "vmcnt", "ds": "lgkmcnt", "km": "lgkmcnt"}
        return {counter: counts[name] for counter, name in names.items() if name in counts}
    if wait := re.fullmatch(r"s_wait_([a-z]+)cnt(_dscnt)?", opcode):
        left = int(operands, 0)
        return {wait[1]: left >> 8, "ds": left & 63} if wait[2] else {wait[1]: left}
    return {}


def group_threads(assembly: str, kernel: str) -> int:
    """The kernel's largest work-group, from the metadata."""
    pattern = rf"\.max_flat_workgroup_size: +(\d+)\s+\.name: +['\"]?{re.escape(kernel)}['\"]?$"
    found = re.search(pattern, assembly, re.M)
    if not found:
        raise RuntimeError(f"the metadata gives no work-group size for {kernel}")
    return int(found[1])


def dynamic_lds(assembly: str) -> int:
    """The bytes that a launch adds, which only a comment can tell: see corpus/build_triton.py."""
    found = DYNAMIC_LDS.search(assembly)
    return int(found[1]) if found else 0
