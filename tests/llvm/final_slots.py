#!/usr/bin/env python3
"""Counts the sched_group_barrier slots that the loops of an assembly file fill.

Usage: final_slots.py FILE.s...

It shares nothing with wavesched. The pipelines are read from the comments that llc prints, and instructions are
classed by mnemonic. Schedulers leave the comments in different places, so a group may take any instruction of
its region.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ALU, VALU, SALU, MFMA, VMEM, VMEM_READ, VMEM_WRITE, DS, DS_READ, DS_WRITE, TRANS = (1 << bit for bit in range(11))

# The first match decides. Waits and padding are added after scheduling, and fill nothing.
CLASSES = [
    (r"s_(wait|nop|delay|clause|barrier|set_vgpr|load|buffer_load|c?branch)|v_nop|\w+_(inv|wb)", 0),
    (r"s_", ALU | SALU),
    (r"v_(mfma|smfmac|wmma|swmmac)", ALU | MFMA),
    (r"v_(exp|log|rcp|rsq|sqrt|sin|cos|tanh)_", ALU | TRANS),
    (r"v_", ALU | VALU),
    (r"ds_(read|load)", DS | DS_READ),
    (r"ds_(write|store)", DS | DS_WRITE),
    (r"ds_", DS),
    (r"(buffer|global|flat|scratch)_(atomic|load.*lds)", VMEM | VMEM_READ | VMEM_WRITE),
    (r"(buffer|global|flat|scratch)_load", VMEM | VMEM_READ),
    (r"(buffer|global|flat|scratch)_store", VMEM | VMEM_WRITE),
]
GROUP = re.compile(r"; sched_group_barrier mask\((\w+)\) size\((\d+)\) SyncID\((\d+)\)")
BLOCK_START = re.compile(r"^(?=\.LBB\d+_\d+:|; %bb\.\d+:)", re.M)
BOUNDARY = re.compile(r"; sched_barrier mask\(0x0+\)|s_setprio")


def instruction_classes(region: str) -> Iterator[int]:
    for line in region.splitlines():
        # A VOPD pair is two instructions.
        for text in line.split(";")[0].split("::"):
            yield next((mask for pattern, mask in CLASSES if re.match(pattern, text.strip())), 0)


def longest_match(slots: list[int], classes: list[int]) -> int:
    best = [0] * (len(slots) + 1)
    for mask in classes:
        above = best[:]
        for index, slot in enumerate(slots):
            best[index + 1] = max(best[index], above[index + 1], above[index] + bool(slot & mask))
    return best[-1]


def loop_slots(assembly: str) -> tuple[int, int]:
    """The slots filled in pipeline order, and those asked for, over all blocks in loops."""
    filled = asked = 0
    for block in BLOCK_START.split(assembly):
        for region in BOUNDARY.split(block) if "Depth=" in block else []:
            pipelines: dict[str, list[int]] = defaultdict(list)
            for mask, size, sync_id in GROUP.findall(region):
                pipelines[sync_id] += [int(mask, 16)] * int(size)
            classes = [mask for mask in instruction_classes(region) if mask]
            filled += sum(longest_match(slots, classes) for slots in pipelines.values())
            asked += sum(map(len, pipelines.values()))
    return filled, asked


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print("{}: {} of {}".format(name, *loop_slots(Path(name).read_text())))
