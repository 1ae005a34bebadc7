"""Whether a new order of a region is legal, and how many pipeline slots it fills."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from llvm_view import Region

# Each wide sched_barrier bit, with the narrow bits that it stands for.
FAMILIES = {0x1: 0x2 | 0x4 | 0x8 | 0x400, 0x10: 0x20 | 0x40, 0x80: 0x100 | 0x200}
OPERAND = re.compile(r"((?:[a-z-]+ )*)(%\d+)(?:\.(\w+))?")


@dataclass
class Group:
    """One SCHED_GROUP_BARRIER: `size` slots for any of `candidates`."""

    size: int
    candidates: set[int]


def canonical(instruction: str) -> str:
    """The instruction without the flags and annotations that depend on where it stands."""
    instruction = re.sub(r"\b(undef|dead|killed) |!\d+|<0x\w+>", "", instruction)
    return re.sub(r"(%\d+(\.\w+)?):\w+", r"\1", instruction)


def new_positions(before: list[str], after: list[str]) -> dict[int, int]:
    """Where each instruction went. Equal instructions keep their order; a lost one has no entry."""
    places: dict[str, deque[int]] = defaultdict(deque)
    for position, text in enumerate(after):
        places[canonical(text)].append(position)
    return {old: places[text].popleft() for old, text in enumerate(map(canonical, before)) if places[text]}


def pipelines(region: Region, block: list[str]) -> list[list[Group]]:
    by_sync_id: dict[str, list[Group]] = defaultdict(list)
    for barrier in sorted(region.masks):
        if found := re.match(r"SCHED_GROUP_BARRIER (-?\d+), (\d+), (-?\d+)", block[barrier]):
            candidates = {n for n, mask in region.masks.items() if n < barrier and mask & int(found[1])}
            by_sync_id[found[3]].append(Group(min(int(found[2]), len(candidates)), candidates))
    return list(by_sync_id.values())


def fit(pipeline: list[Group], order: list[int]) -> int:
    """The longest common subsequence of the order and the pipeline's slots, a bit per slot."""
    slots_for: dict[int, int] = defaultdict(int)
    width = 0
    for group in pipeline:
        for node in group.candidates:
            slots_for[node] |= ((1 << group.size) - 1) << width
        width += group.size
    unfilled = every_slot = (1 << width) - 1
    for node in order:
        taken = unfilled & slots_for[node]
        unfilled = ((unfilled + taken) | (unfilled - taken)) & every_slot
    return width - unfilled.bit_count()


def barred_classes(may_cross: int) -> int:
    barred = ~may_cross
    for wide, narrow in FAMILIES.items():
        if may_cross & wide:
            barred &= ~narrow
        elif may_cross & narrow:
            barred &= ~wide
    return barred


def required_orders(region: Region, block: list[str]) -> Iterator[tuple[int, int, str]]:
    yield from region.edges
    for barrier in region.masks:
        if found := re.match(r"SCHED_BARRIER (-?\d+)", block[barrier]):
            barred = barred_classes(int(found[1]))
            for node, mask in region.masks.items():
                if mask & barred:
                    yield min(node, barrier), max(node, barrier), "sched_barrier"


def violations(region: Region, block: list[str], moved_to: dict[int, int]) -> Iterator[str]:
    for earlier, later, kind in required_orders(region, block):
        if earlier in moved_to and later in moved_to and moved_to[earlier] > moved_to[later]:
            yield f"{kind} edge broken: `{block[later][:70]}` now precedes `{block[earlier][:70]}`"


def crossings(regions: list[Region], block: list[str], moved_to: dict[int, int]) -> Iterator[str]:
    """Instructions may change places only with others of their region."""
    start = {node: min(region.masks) for region in regions for node in region.masks}
    order = [n for n in sorted(moved_to, key=moved_to.__getitem__) if not block[n].startswith("DBG_")]
    for first, second in pairwise(order):
        if start.get(first, first) > start.get(second, second):
            yield f"boundary crossed: `{block[first][:70]}` now precedes `{block[second][:70]}`"


def lanes(subregister: str) -> list[int]:
    """The 16-bit halves that a subregister index covers; none named means the whole register."""
    words = [int(n) for n in re.findall(r"sub(\d+)", subregister)] or ([0] if subregister else range(32))
    halves = [0] if subregister.endswith("lo16") else [1] if subregister.endswith("hi16") else [0, 1]
    return [2 * word + half for word in words for half in halves]


def reaching_writes(instructions: list[tuple[int, str]]) -> dict[tuple[int, str, int], int | None]:
    """For each lane of a virtual register that is read, its writer: -1 on entry, None if undefined."""
    writers: dict[str, list[int | None]] = defaultdict(lambda: [-1] * 64)
    seen = {}
    for name, text in instructions:
        results, _, operands = re.sub('".*?"', "", text).split(" :: ")[0].rpartition(" = ")
        mentions = [(flags + " def", *rest) for flags, *rest in OPERAND.findall(results)]
        mentions = OPERAND.findall(operands) + mentions
        for flags, register, subregister in mentions:
            if "def" not in flags and not text.startswith("DBG_"):  # Also passes over `undef` reads.
                seen.update({(name, register, lane): writers[register][lane] for lane in lanes(subregister)})
        for flags, register, subregister in mentions:
            if "def" in flags.replace("undef", ""):
                if "undef" in flags:
                    writers[register] = [None] * 64
                for lane in lanes(subregister):
                    writers[register][lane] = name
    # A write that nothing here reads is for a later block, so the last instruction stands in as its reader.
    read = {(register, lane, writer) for (_, register, lane), writer in seen.items()}
    return seen | {
        (-1, register, lane): writer
        for register in writers
        for lane, writer in enumerate(writers[register])
        if writer not in (-1, None) and (register, lane, writer) not in read
    }


def changed_values(before: list[str], after: list[str], moved_to: dict[int, int]) -> set[str]:
    """Reads that see another value now, as after a stale `undef`, which llc's verifier lets through."""
    old = reaching_writes([(n, before[n]) for n in sorted(moved_to)])
    new = reaching_writes([(n, after[moved_to[n]]) for n in sorted(moved_to, key=moved_to.__getitem__)])
    return {
        f"`{before[read[0]][:70]}` reads another value of {read[1]}"
        for read, writer in old.items()
        if writer is not None and new.get(read) != writer
    }
