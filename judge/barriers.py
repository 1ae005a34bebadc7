"""Finds LDS accesses that some path leaves unawaited at a barrier, where the stock build leaves none.

Accesses on one counter finish in order, so it is enough to know how many were issued after the newest access of each
kind: a wait that leaves at most that many in flight has waited for all of that kind.
"""

import re

import assembly
from assembly import Function

# kind: (the counter that it is on, its instructions)
KINDS = {
    "read": ("ds", re.compile(r"ds_(read|load)")),
    "write": ("ds", re.compile(r"ds_(?!read|load|b?permute|swizzle|nop)")),
    "transfer": ("load", re.compile(r"(global|scratch)_load_lds|buffer_load.* lds\b")),
    "asynchronous transfer": ("async", re.compile(r"\w+_load_async_to_lds")),
    "tensor transfer": ("tensor", re.compile(r"tensor_load")),
}
# Stores count on gfx9's vmcnt, and only gfx9 has transfers on that counter.
COUNTED = {
    "ds": re.compile(r"ds_"),
    "load": re.compile(r"(t?buffer|global|scratch)_(load|store|atomic)"),
    "async": re.compile(r"\w+_(load|store)_async"),
    "tensor": re.compile(r"tensor_"),
}
BARRIER = re.compile(r"s_barrier(_signal\w*)?( |$)")
CALL = ("s_swappc", "s_swap_pc")

Pending = dict[str, int]
"""For each kind in flight, the accesses that its counter has counted since."""


def after(line: str, pending: Pending) -> Pending:
    left = {"ds": 0, "load": 0} if line.startswith(CALL) else assembly.waits(line)  # A callee waits on entry.
    result = {}
    for kind, (counter, pattern) in KINDS.items():
        if pattern.match(line):
            result[kind] = 0
        elif kind in pending and not (counter in left and left[counter] <= pending[kind]):
            result[kind] = pending[kind] + bool(COUNTED[counter].match(line))
    return result


def join(a: Pending, b: Pending) -> Pending:
    return {kind: min(side[kind] for side in (a, b) if kind in side) for kind in a.keys() | b.keys()}


def unawaited(function: Function) -> list[set[str]]:
    """For each barrier, in layout order, the kinds that some path leaves in flight."""
    entries: dict[int, Pending] = {0: {}}
    found: dict[tuple[int, int], set[str]] = {}
    work = [0] if function.blocks else []
    while work:
        number = work.pop()
        block, pending = function.blocks[number], entries[number]
        for position, line in enumerate(block.lines):
            if BARRIER.match(line):
                found[number, position] = set(pending)
            pending = after(line, pending)
        for successor in block.successors:
            joined = join(entries.get(successor, {}), pending)
            if joined != entries.get(successor):
                entries[successor] = joined
                work.append(successor)
    return [found[place] for place in sorted(found)]


def faults(ours: Function, stock: Function) -> list[str]:
    mine, theirs = unawaited(ours), unawaited(stock)
    if len(mine) != len(theirs):
        return [f"it has {len(mine)} barriers, and stock has {len(theirs)}"]
    return [
        f"an LDS {kind} may be in flight at barrier {number}, and in stock none is"
        for number, (a, b) in enumerate(zip(mine, theirs, strict=True), 1)
        for kind in sorted(a - b)
    ]
