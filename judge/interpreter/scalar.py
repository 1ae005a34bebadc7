"""Control and scalar instructions."""

import operator
from collections.abc import Callable

import numpy as np

import assembly

from .syntax import VCC, Instruction, Operand, handles
from .wave import WORD_MASK, Wave

RELATIONS = {
    "eq": operator.eq,
    "lg": operator.ne,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}
LOGIC: dict[str, Callable[..., int]] = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "andn2": lambda a, b: a & ~b,
    "and_not1": lambda a, b: a & ~b,
    "orn2": lambda a, b: a | ~b,
    "or_not1": lambda a, b: a | ~b,
}


def signed(value: int, bits: int = 32) -> int:
    half = 1 << (bits - 1)
    return (value + half) % (1 << bits) - half


def sources(wave: Wave, instruction: Instruction, sign: str, bits: int = 32) -> list[int]:
    values = [wave.scalar(operand) for operand in instruction.operands[1:]]
    return [signed(value, bits) if sign == "i" else value % (1 << bits) for value in values]


def set_result_and_scc(wave: Wave, instruction: Instruction, value: int, bits: int) -> None:
    wave.scc = int(value % (1 << bits) != 0)
    wave.set_scalar(instruction.operands[0], value)


@handles(r"s_(endpgm|barrier|barrier_signal|barrier_wait)")
def pause(wave: Wave, _: Instruction, name: str) -> bool:
    wave.done = name == "endpgm"
    wave.barriers_signalled += name in ("barrier", "barrier_signal")
    return name != "barrier_signal"


@handles(r"s_(?:branch|cbranch_(scc[01]|vccn?z|execn?z))")
def branch(wave: Wave, instruction: Instruction, condition: str | None) -> None:
    vcc, live = wave.mask(VCC).any(), wave.active.any()
    taken = {
        None: True,
        "scc0": not wave.scc,
        "scc1": wave.scc,
        "vccz": not vcc,
        "vccnz": vcc,
        "execz": not live,
        "execnz": live,
    }
    if taken[condition]:
        wave.position = wave.group.labels[instruction.operands[0].text]


@handles(r"s_waitcnt|s_wait_[a-z]+cnt(?:_dscnt)?")
def wait(wave: Wave, instruction: Instruction) -> None:
    for counter, left in assembly.waits(instruction.text).items():
        wave.wait(counter, left)


@handles(r"s_cmp(k?)_(\w\w)_([iu])(32|64)")
def compare(wave: Wave, instruction: Instruction, short: str, relation: str, sign: str, bits: str) -> None:
    a, b = (wave.scalar(operand) % (1 << int(bits)) for operand in instruction.operands)
    if sign == "i":
        a, b = signed(a), signed(b, 16 if short else 32)
    wave.scc = int(RELATIONS[relation](a, b))


@handles(r"s_bitcmp([01])_b(32|64)")
def compare_bit(wave: Wave, instruction: Instruction, wanted: str, bits: str) -> None:
    value, position = map(wave.scalar, instruction.operands)
    wave.scc = int((value >> position % int(bits)) & 1 == int(wanted))


@handles(rf"s_({'|'.join(LOGIC)})_saveexec_b(?:32|64)")
def save_exec(wave: Wave, instruction: Instruction, name: str) -> None:
    live = Operand("exec" if wave.group.lanes == 64 else "exec_lo")
    old, mask = wave.scalar(live), wave.scalar(instruction.operands[1])
    wave.set_scalar(instruction.operands[0], old)
    wave.set_scalar(live, LOGIC[name](mask, old))
    wave.scc = int(wave.active.any())


@handles(r"s_(?:lshl(\d)_)?(add|sub)(c|b|_co_ci)?(?:_co)?_([iu])(32|64)")
def add(
    wave: Wave, instruction: Instruction, shift: str | None, name: str, carry: str | None, sign: str, bits: str
) -> None:
    a, b = sources(wave, instruction, sign, int(bits))
    a <<= int(shift or 0)
    b += wave.scc if carry else 0
    value = a + b if name == "add" else a - b
    if bits == "32":
        wave.scc = int(value != (signed(value) if sign == "i" else value & WORD_MASK))
    wave.set_scalar(instruction.operands[0], value)


@handles(r"s_(mov|add|mul)k(?:_co)?_i32")
def with_short_constant(wave: Wave, instruction: Instruction, name: str) -> None:
    result, constant = instruction.operands
    old, value = signed(wave.scalar(result)), signed(wave.scalar(constant), 16)
    if name == "add":
        value += old
        wave.scc = int(value != signed(value))
    wave.set_scalar(result, value * old if name == "mul" else value)


@handles(rf"s_({'|'.join(LOGIC)}|not)_b(32|64)")
def logic(wave: Wave, instruction: Instruction, name: str, bits: str) -> None:
    function = operator.invert if name == "not" else LOGIC[name]
    set_result_and_scc(wave, instruction, function(*sources(wave, instruction, "u", int(bits))), int(bits))


@handles(r"s_(lshl|lshr|ashr|bfe)_([biu])(32|64)")
def shift(wave: Wave, instruction: Instruction, name: str, sign: str, bits: str) -> None:
    value, control = sources(wave, instruction, sign, int(bits))
    distance, width = control % int(bits), (control >> 16) & 127
    value = value << distance if name == "lshl" else value >> distance
    if name == "bfe":
        value = signed(value, width) if sign == "i" and width else value % (1 << width)
    set_result_and_scc(wave, instruction, value, int(bits))


@handles(r"s_(min|max)_([iu])32")
def extreme(wave: Wave, instruction: Instruction, name: str, sign: str) -> None:
    a, b = sources(wave, instruction, sign)
    wave.scc = int(a < b if name == "min" else a > b)
    wave.set_scalar(instruction.operands[0], a if wave.scc else b)


@handles(r"s_(mov|mul|mul_hi|cselect|brev|bitset[01])_([biu])(32|64)")
def without_scc(wave: Wave, instruction: Instruction, name: str, sign: str, bits: str) -> None:
    result = instruction.operands[0]
    a, b, *_ = *sources(wave, instruction, sign, int(bits)), 0
    bit = 1 << a % int(bits)
    values = {
        "mov": a,
        "mul": a * b,
        "mul_hi": (a * b) >> 32,
        "cselect": a if wave.scc else b,
        "brev": int(f"{a % (1 << int(bits)):0{bits}b}"[::-1], 2),
        "bitset0": wave.scalar(result) & ~bit,
        "bitset1": wave.scalar(result) | bit,
    }
    wave.set_scalar(result, values[name])


@handles(r"s_getreg_b32")
def get_hardware_register(wave: Wave, instruction: Instruction) -> None:
    wave.set_scalar(instruction.operands[0], 0)


@handles(r"s_(add|sub|mul|cvt_u32)_f32")
def from_floats(wave: Wave, instruction: Instruction, name: str) -> None:
    values = np.array(sources(wave, instruction, "u"), np.uint32).view(np.float32)
    if name == "cvt_u32":
        bits = int(min(max(float(np.nan_to_num(values[0])), 0), WORD_MASK))
    else:
        bits = int(getattr(operator, name)(*values).view(np.uint32))
    wave.set_scalar(instruction.operands[0], bits)


@handles(r"s_cvt_f32_([iu])32")
def to_float(wave: Wave, instruction: Instruction, sign: str) -> None:
    (value,) = sources(wave, instruction, sign)
    wave.set_scalar(instruction.operands[0], int(np.float32(value).view(np.uint32)))
