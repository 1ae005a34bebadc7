"""MFMA and WMMA instructions of one block. Lane n holds a run of consecutive k for row n % size of each input."""

import numpy as np

from .formats import from_bf16, from_fp4, from_fp8
from .syntax import Instruction, Operand, Unsupported, handles
from .wave import Wave

F8F6F4_FORMATS = {0: "fp8", 4: "fp4"}
SCALE_BIAS = 127


def elements(wave: Wave, operand: Operand, kind: str) -> np.ndarray:
    """A row of values for each lane."""
    data = wave.bytes(operand)
    match kind:
        case "f16" | "f32" | "f64":
            return data.view(f"float{kind[1:]}").astype(np.float64)
        case "bf16" | "bf16_1k":
            return from_bf16(data.view(np.uint16))
        case "fp8" | "fp8_fp8":
            return from_fp8(data, wave.group.cpu)
        case "fp4":
            return from_fp4(data)
    raise Unsupported(f"a matrix of {kind}")


def input_kinds(instruction: Instruction, kind: str) -> list[str]:
    formats = [instruction.modifiers.get(name, 0) for name in ("cbsz", "blgp")]
    if kind == "f8f6f4" and not any(name.startswith("matrix_") for name in instruction.modifiers):
        return [F8F6F4_FORMATS.get(number, f"format {number}") for number in formats]
    if instruction.modifiers:
        raise Unsupported(f"{instruction.name} with {min(instruction.modifiers)}")
    return [kind, kind]


def scale(wave: Wave, instruction: Instruction, side: int) -> np.ndarray:
    """Each lane's power of two for its run of an input, from the byte that op_sel and op_sel_hi pick."""
    byte = instruction.flags("op_sel")[side] + 2 * instruction.flags("op_sel_hi")[side]
    exponents = wave.bytes(instruction.operands[4 + side])[:, byte : byte + 1]
    return np.asarray(2.0 ** (exponents.astype(int) - SCALE_BIAS))


@handles(r"v_(?:mfma(_scale)?|wmma)_(f32|f64)_(16|32)x\3x(\d+)_?([a-z]\w+)")
def multiply(
    wave: Wave, instruction: Instruction, scaled: str | None, result_kind: str, size_text: str, depth: str, kind: str
) -> None:
    result, *inputs, addend = instruction.operands[:4]
    size, lanes = int(size_text), wave.group.lanes
    matrices = []
    for side, (operand, input_kind) in enumerate(zip(inputs, input_kinds(instruction, kind), strict=True)):
        values = elements(wave, operand, input_kind)
        if values.size != size * int(depth):
            raise Unsupported(instruction.name)
        if scaled:
            values = values * scale(wave, instruction, side)
        matrices.append(values.reshape(lanes // size, size, -1).transpose(1, 0, 2).reshape(size, -1))
    product = matrices[0] @ matrices[1].T

    # A lane holds runs of consecutive rows of one column.
    run = 1 if result_kind == "f64" else 4 if wave.group.is_gfx9 else 8
    product = product.reshape(-1, lanes // size, run, size).transpose(1, 3, 0, 2).reshape(lanes, -1)
    if addend.is_vector:
        product += elements(wave, addend, result_kind)
    else:
        product += wave.get(addend, "d" if result_kind == "f64" else "f")[:, None]
    wave.rows(result)[:] = np.ascontiguousarray(product, f"float{result_kind[1:]}").view(np.uint32).T
