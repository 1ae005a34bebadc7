"""Loads, stores and LDS instructions. Addresses are arrays with a row of byte addresses for each lane."""

import numpy as np

from .syntax import M0, Fault, Instruction, Operand, handles
from .wave import BASE, PRIVATE, WORD_MASK, Wave

WIDTHS = {"dword": 4, "dwordx2": 8, "dwordx3": 12, "dwordx4": 16, "ushort": 2, "short": 2, "ubyte": 1, "byte": 1}
SUFFIX = rf"({'|'.join(WIDTHS)}|[bu]\d+)"


def width_of(suffix: str) -> int:
    return WIDTHS.get(suffix) or int(suffix[1:]) // 8


def span(starts: np.ndarray, width: int) -> np.ndarray:
    return starts.astype(np.int64)[:, None] + np.arange(width)


def deliver(wave: Wave, result: Operand, data: np.ndarray) -> None:
    extended = np.zeros((len(data), 4 * result.count), np.uint8)
    extended[:, : data.shape[1]] = data
    wave.put(result, "u", extended.view(np.uint32).T)


@handles(r"s_load_(?:dword(?:x\d+)?|b\d+)")
def scalar_load(wave: Wave, instruction: Instruction) -> None:
    result, base, offset = instruction.operands
    start = wave.scalar(base) + wave.scalar(offset) + instruction.modifiers.get("offset", 0) - BASE
    end = start + 4 * result.count
    if start < 0 or end > len(wave.group.memory):
        raise Fault("address out of range")
    wave.set_scalar(result, int.from_bytes(wave.group.memory[start:end].tobytes(), "little"))
    wave.issue("km", result)


@handles(r"global_inv|buffer_inv")
def invalidate(wave: Wave, _: Instruction) -> None:
    if not wave.group.is_gfx9:
        wave.issue("load")


def address_part(wave: Wave, operand: Operand) -> np.ndarray:
    if operand.text == "off":
        return np.zeros(wave.group.lanes, np.int64)
    return wave.get(operand, "q" if operand.count == 2 else "u").astype(np.int64)


def base_and_size(cpu: str, descriptor: int) -> tuple[int, int]:
    if cpu == "gfx1250":
        return descriptor % (1 << 57), (descriptor >> 57) % (1 << 45)
    return descriptor % (1 << 48), (descriptor >> 64) & WORD_MASK


def locate(
    wave: Wave, instruction: Instruction, space: str, operands: list[Operand], width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The memory, which bytes of each lane are accessed, and their places in that memory."""
    scale = width if "scale_offset" in instruction.modifiers else 1
    offsets = span(address_part(wave, operands[0]) * scale + instruction.modifiers.get("offset", 0), width)
    at = offsets + address_part(wave, operands[-1])[:, None]
    memory, valid = wave.group.memory, wave.active[:, None].repeat(width, 1)
    descriptor = wave.scalar(operands[1]) if space == "buffer" else 0
    if space == "scratch" or descriptor >> 96 == PRIVATE:
        memory, size = wave.scratch, len(wave.scratch) // wave.group.lanes
        at = np.where((at >= 0) & (at < size), at + size * wave.lane[:, None], -1)
    elif space == "buffer":
        base, size = base_and_size(wave.group.cpu, descriptor)
        valid &= offsets < size
        at += base - BASE
    else:
        at -= BASE
    at = at[valid]
    if len(at) and (at.min() < 0 or at.max() >= len(memory)):
        raise Fault("address out of range")
    return memory, valid, at


def fetch(wave: Wave, instruction: Instruction, space: str, operands: list[Operand], width: int) -> np.ndarray:
    """A row of bytes for each lane; zero outside a buffer's bounds."""
    memory, valid, at = locate(wave, instruction, space, operands, width)
    data = np.zeros(valid.shape, np.uint8)
    data[valid] = memory[at]
    return data


@handles(rf"(buffer|global|scratch)_store_{SUFFIX}")
def store(wave: Wave, instruction: Instruction, space: str, suffix: str) -> None:
    operands, width = list(instruction.operands), width_of(suffix)
    source = operands.pop(0 if space == "buffer" else 1)
    memory, valid, at = locate(wave, instruction, space, operands, width)
    memory[at] = wave.bytes(source)[:, :width][valid]
    wave.issue("store")


@handles(rf"(buffer|global|scratch)_load(_lds)?_{SUFFIX}")
def load(wave: Wave, instruction: Instruction, space: str, to_lds: str | None, suffix: str) -> None:
    width = width_of(suffix)
    if to_lds or "lds" in instruction.modifiers:
        data = fetch(wave, instruction, space, instruction.operands, width)
        start = wave.s[M0] + instruction.modifiers.get("offset", 0)
        wave.touch_lds(span(start + wave.lane * width, width), "load", data)
        if to_lds and wave.group.miscounts_transfers:
            wave.issue("ds")
    else:
        result, *operands = instruction.operands
        deliver(wave, result, fetch(wave, instruction, space, operands, width))
        wave.issue("load", result)


@handles(r"global_load_async_to_lds_(b\d+)")
def load_asynchronously(wave: Wave, instruction: Instruction, suffix: str) -> None:
    destination, *operands = instruction.operands
    width = width_of(suffix)
    data = fetch(wave, instruction, "global", operands, width)
    starts = address_part(wave, destination) + instruction.modifiers.get("offset", 0)
    wave.touch_lds(span(starts, width), "async", data)


@handles(r"ds_bpermute_b32")
def permute_backward(wave: Wave, instruction: Instruction) -> None:
    result, address, source = instruction.operands
    lanes = (wave.get(address, "u") + instruction.modifiers.get("offset", 0)) // 4 % wave.group.lanes
    wave.put(result, "u", np.where(wave.active, wave.get(source, "u"), 0)[lanes])
    wave.issue("ds", result)


def lds_addresses(wave: Wave, instruction: Instruction, address: Operand, pair: str | None, width: int) -> np.ndarray:
    modifiers = instruction.modifiers
    if pair:
        step = width * 64 if pair.endswith("64") else width
        offsets = [modifiers.get("offset0", 0) * step, modifiers.get("offset1", 0) * step]
    else:
        offsets = [modifiers.get("offset", 0)]
    return np.hstack([span(wave.get(address, "u") + np.uint32(offset), width) for offset in offsets])


@handles(r"ds_(?:write|store)(2|2st64|_2addr|_2addr_stride64)?_(b\d+)")
def lds_write(wave: Wave, instruction: Instruction, pair: str | None, suffix: str) -> None:
    address, *sources = instruction.operands
    width = width_of(suffix)
    data = np.hstack([wave.bytes(source)[:, :width] for source in sources])
    wave.touch_lds(lds_addresses(wave, instruction, address, pair, width), "ds", data)


@handles(r"ds_(?:read|load)(2|2st64|_2addr|_2addr_stride64)?(_tr16)?_([bu]\d+)(_tr_b16)?")
def lds_read(
    wave: Wave,
    instruction: Instruction,
    pair: str | None,
    gfx12_transpose: str | None,
    suffix: str,
    gfx9_transpose: str | None,
) -> None:
    result, address = instruction.operands
    at = lds_addresses(wave, instruction, address, pair, width_of(suffix))
    wave.touch_lds(at, "ds", result=result)
    data = wave.group.lds.bytes[np.where(wave.active[:, None], at, 0)]
    if gfx9_transpose or gfx12_transpose:
        rows, columns = (4, 16) if gfx9_transpose else (8, 8)
        tiles = data.view(np.uint16).reshape(-1, rows, columns).transpose(0, 2, 1)
        data = tiles.reshape(len(at), -1).copy().view(np.uint8)
    deliver(wave, result, data)
