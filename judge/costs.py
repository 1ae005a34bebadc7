"""What each gfx9 instruction costs in simulator.cpp, in slots of 4 clocks.

README.md names the sources [timing], [traces] and [LLVM].
"""

import re
from enum import IntEnum
from typing import NamedTuple

import assembly

Kind = IntEnum("Kind", "SALU SCALAR_LOAD VALU MATRIX LDS_READ LDS_WRITE MEMORY WAIT IDLE BARRIER PRIORITY", start=0)
NO_WAIT = 999
TAKEN_BRANCH = 5  # [traces]
PACKED_AFTER_MATRIX = 3  # [timing], [traces]: packed f32 issues 12 clocks after gfx950's matrix unit is free.
SLEEP_UNIT = 16  # s_sleep counts in 64 clocks.
TRANSCENDENTAL = re.compile(r"v_(exp|log|rcp|rsq|sqrt|sin|cos)_")
WRITES_SGPR = re.compile(r"v_(cmp|readlane|readfirstlane)")
# [LLVM] gfx908 alone is slow at these; [traces] agree that gfx950 multiplies integers in one slot.
SLOW_ON_GFX908 = [
    (re.compile(r"v_cvt_\w*f64"), 4),
    (re.compile(r"v_\w+_f64"), 8),
    (re.compile(r"v_(mul_(lo|hi)_[iu]32|mad_[iu]64)"), 4),
    (re.compile(r"v_\w+_[biu]64"), 2),
]


class Cost(NamedTuple):
    """The fields of simulator.cpp's Instruction, which explains them."""

    kind: Kind
    slots: int = 1
    bytes: int = 0
    to_valu: int = 0
    to_memory: int = 0
    to_packed: int = 0
    packed: bool = False
    writes_sgpr: bool = False
    on_lgkmcnt: bool = False
    vmcnt: int = NO_WAIT
    lgkmcnt: int = NO_WAIT
    priority: int = 0


def has_8_bit_input(line: str) -> bool:
    """For f8f6f4, whose formats 2 to 4 have 6 or 4 bits."""
    return not (re.search("cbsz:[234]", line) and re.search("blgp:[234]", line))


def matrix_passes(cpu: str, line: str) -> int:
    """[timing], and [LLVM] for the shapes that it lacks."""
    opcode = line.split()[0]
    size = int(re.findall(r"_(\d+)x", opcode)[0])
    if "f64" in opcode:
        return {4: 4, 16: 16 if cpu == "gfx950" else 8}[size]
    if size == 4:
        return 2
    is_slow = cpu in ("gfx908", "gfx90a") or re.search(r"_\d+b_|\d_?f32(_e64)?$", opcode)
    is_doubled = "f8f6f4" in opcode and has_8_bit_input(line)
    return size // 2 if is_slow or is_doubled else size // 4


def matrix(cpu: str, line: str) -> Cost:
    """[timing] says what can issue under an MFMA; [traces] confirm the 2 slots of gfx950's double-depth shapes."""
    passes = matrix_passes(cpu, line)
    if "f64" in line:
        to_valu, to_memory = passes, 1
    elif "f8f6f4" in line:
        to_valu = to_memory = 3 + has_8_bit_input(line)
    elif "smfmac" in line and cpu == "gfx950":
        to_valu = to_memory = 4
    elif re.search(r"(16x16x32|32x32x16)_b?f16|(16x16x64|32x32x32)_i8", line):
        to_valu = to_memory = 2
    else:
        to_valu, to_memory = 2 if cpu == "gfx908" else 1, 1
    to_packed = passes + PACKED_AFTER_MATRIX if cpu == "gfx950" else 0
    return Cost(Kind.MATRIX, passes, to_valu=to_valu, to_memory=to_memory, to_packed=to_packed)


def valu_slots(cpu: str, opcode: str) -> int:
    if TRANSCENDENTAL.match(opcode):
        if "f64" in opcode:
            return 16 if cpu == "gfx908" else 4  # [LLVM]
        return 2 if cpu == "gfx950" else 4  # [traces], [LLVM]
    if cpu == "gfx908":
        return next((slots for pattern, slots in SLOW_ON_GFX908 if pattern.match(opcode)), 1)
    return 1


def valu(cpu: str, opcode: str) -> Cost:
    packed = bool(re.match(r"v_pk_\w+_f32", opcode))
    return Cost(Kind.VALU, valu_slots(cpu, opcode), packed=packed, writes_sgpr=bool(WRITES_SGPR.match(opcode)))


def lds(opcode: str) -> Cost:
    """[timing], [traces]: a write takes a slot for its address and one for each dword. Atomics count as writes."""
    bits = re.search(r"_[biuf](\d+)", opcode)
    width = max(4, int(bits[1]) // 8 if bits else 0)
    if re.match(r"ds_(read|write)2", opcode):
        width *= 2
    if re.match(r"ds_(read|b?permute|swizzle)", opcode):
        return Cost(Kind.LDS_READ, bytes=width)
    return Cost(Kind.LDS_WRITE, 1 + width // 4, width)


def cost(cpu: str, line: str) -> Cost:
    """A conditional branch is priced as not taken."""
    opcode, _, operands = line.partition(" ")
    if opcode.startswith(("v_mfma", "v_smfmac")):
        return matrix(cpu, line)
    if opcode.startswith("v_"):
        return valu(cpu, opcode)
    if opcode.startswith("ds_"):
        return lds(opcode)
    if opcode.startswith(("buffer_", "tbuffer_", "global_", "scratch_", "flat_", "image_")):
        dwords = re.search(r"x(\d)$", opcode)
        return Cost(Kind.MEMORY, bytes=4 * int(dwords[1]) if dwords else 4, on_lgkmcnt="_load_lds" in opcode)
    if opcode.startswith(("s_load", "s_buffer_load")):
        return Cost(Kind.SCALAR_LOAD)
    match opcode:
        case "s_waitcnt":
            left = assembly.waits(line)
            return Cost(Kind.WAIT, vmcnt=left.get("load", NO_WAIT), lgkmcnt=left.get("ds", NO_WAIT))
        case "s_nop":
            return Cost(Kind.IDLE, int(operands, 0) + 1)
        case "s_sleep":
            return Cost(Kind.IDLE, SLEEP_UNIT * int(operands, 0) + 1)
        case "s_branch":
            return Cost(Kind.IDLE, TAKEN_BRANCH)
        case "s_barrier":
            return Cost(Kind.BARRIER)
        case "s_setprio":
            return Cost(Kind.PRIORITY, priority=int(operands, 0))
    return Cost(Kind.SALU)
