"""VALU instructions."""

import numpy as np

from .formats import from_fp8, pack_f16
from .operations import OPERATIONS, multiply_add, truth_table
from .syntax import Instruction, Operand, Unsupported, handles
from .wave import WORD_MASK, Wave

Results = list[tuple[Operand, str, np.ndarray]]


def dpp_sources(lane: np.ndarray, instruction: Instruction) -> tuple[np.ndarray, np.ndarray | bool]:
    """The lane that each lane reads, and whether there is one."""
    modifiers = instruction.modifiers
    if "quad_perm" in modifiers:
        return (lane & ~3) | np.array(modifiers["quad_perm"])[lane & 3], True
    if "row_shr" in modifiers:
        return lane - modifiers["row_shr"], lane % 16 >= modifiers["row_shr"]
    if "row_xmask" in modifiers:
        return lane ^ modifiers["row_xmask"], True
    if modifiers.get("row_bcast") == 15:
        return lane // 16 * 16 - 1, lane >= 16
    if modifiers.get("row_bcast") == 31:
        return np.full_like(lane, 31), lane >= 32
    raise Unsupported(f"the DPP control of {instruction.name}")


def dpp(wave: Wave, instruction: Instruction, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first source as each lane sees it, and the lanes that write a result."""
    modifiers = instruction.modifiers
    lanes, valid = dpp_sources(wave.lane, instruction)
    valid = valid & wave.active[lanes]
    in_rows = (modifiers["row_mask"] >> (wave.lane // 16)) & 1 > 0
    in_banks = (modifiers["bank_mask"] >> (wave.lane // 4 % 4)) & 1 > 0
    return np.where(valid, values[lanes], 0), in_rows & in_banks & (valid | ("bound_ctrl" in modifiers))


def source_operands(instruction: Instruction) -> list[Operand]:
    """With the one that the syntax may leave out."""
    operation = OPERATIONS[instruction.name]
    operands = instruction.operands[len(operation.results) :]
    if instruction.name.startswith("v_fmac"):
        operands.append(instruction.operands[0])
    elif instruction.name == "v_cndmask_b32" and len(operands) == 2:
        operands.append(Operand("vcc"))
    if len(operands) != len(operation.sources) or "src0_sel" in instruction.modifiers:
        raise Unsupported(f"this form of {instruction.name}")
    return operands


def compute(wave: Wave, instruction: Instruction) -> tuple[np.ndarray | bool, Results]:
    """The lanes that write, and what they write."""
    if instruction.name not in OPERATIONS:
        raise Unsupported(instruction.name)
    result_kinds, source_kinds, function = OPERATIONS[instruction.name]
    values = list(map(wave.get, source_operands(instruction), source_kinds, instruction.flags("op_sel")))
    enabled: np.ndarray | bool = True
    if "row_mask" in instruction.modifiers:
        values[0], enabled = dpp(wave, instruction, values[0])
    if function is truth_table:
        values.insert(0, instruction.modifiers.get("bitop3", 0))
    results = function(*values) if len(result_kinds) > 1 else [function(*values)]
    return enabled, list(zip(instruction.operands, result_kinds, results, strict=False))


@handles("|".join(OPERATIONS))
def plain(wave: Wave, instruction: Instruction) -> None:
    """Both halves of a dual instruction read before either writes."""
    halves = [compute(wave, half) for half in (instruction, instruction.pair) if half]
    active = wave.active
    for enabled, results in halves:
        wave.active = active & enabled
        for result in results:
            wave.put(*result)
    wave.active = active


@handles(r"v_pk_mov_b32")
def packed_move(wave: Wave, instruction: Instruction) -> None:
    result, *sources = instruction.operands
    rows = [wave.rows(source, 2)[high] for source, high in zip(sources, instruction.flags("op_sel"), strict=False)]
    wave.put(result, "u", np.stack(rows))


@handles(r"v_pk_(add|mul|fma)_f(16|32)")
def packed(wave: Wave, instruction: Instruction, name: str, bits: str) -> None:
    result, *sources = instruction.operands
    function = OPERATIONS[f"v_{name}_f{bits}"].function

    def read(source: Operand, high: int, negate: int) -> np.ndarray:
        if bits == "16":
            values = wave.get(source, "h", high)
        else:
            values = wave.rows(source, 2)[high].view(np.float32).astype(np.float64)
        return -values if negate else values

    low = function(*map(read, sources, instruction.flags("op_sel"), instruction.flags("neg_lo")))
    high = function(*map(read, sources, instruction.flags("op_sel_hi", 1), instruction.flags("neg_hi")))
    if bits == "16":
        wave.put(result, "u", pack_f16(low, high))
    else:
        wave.put(result, "f", np.stack([low, high]))


@handles(r"v_fma_mix(lo|hi)?_f(?:16|32)")
def mixed_multiply_add(wave: Wave, instruction: Instruction, half: str | None) -> None:
    result, *sources = instruction.operands
    kinds = ["h" if narrow else "f" for narrow in instruction.flags("op_sel_hi")]
    values = multiply_add(*map(wave.get, sources, kinds, instruction.flags("op_sel")))
    wave.put(result, "h" if half else "f", values, int(half == "hi"))


@handles(r"v_cvt_pk_f32_fp8")
def widen_fp8(wave: Wave, instruction: Instruction) -> None:
    result, source = instruction.operands
    high = instruction.modifiers.get("src0_sel") == "WORD_1" or instruction.flags("op_sel")[0]
    pair = wave.get(source, "w", int(high))
    wave.put(result, "f", from_fp8(np.stack([pair & 255, pair >> 8]), wave.group.cpu))


@handles(r"v_(readfirstlane|readlane|writelane)_b32")
def one_lane(wave: Wave, instruction: Instruction, name: str) -> None:
    result, source, *selector = instruction.operands
    lane = wave.scalar(selector[0]) % wave.group.lanes if selector else wave.active.argmax()
    if name == "writelane":
        wave.rows(result)[0, lane] = wave.scalar(source) & WORD_MASK
    else:
        wave.set_scalar(result, int(wave.rows(source)[0, lane]))


@handles(r"v_permlane(16|32)_swap_b32")
def swap_rows(wave: Wave, instruction: Instruction, length: str) -> None:
    a, b = (wave.rows(operand)[0] for operand in instruction.operands)
    odd_row = wave.lane & int(length) > 0
    a[odd_row], b[~odd_row] = b[~odd_row], a[odd_row]


@handles(r"v_permlanex16_b32")
def permute_across_rows(wave: Wave, instruction: Instruction) -> None:
    result, source, low, high = instruction.operands
    selectors = (wave.scalar(low) & WORD_MASK) | (wave.scalar(high) << 32)
    lanes = [((lane & ~15) ^ 16) | ((selectors >> 4 * (lane % 16)) & 15) for lane in range(wave.group.lanes)]
    wave.put(result, "u", wave.get(source, "u")[lanes])
