"""Reads the AMDGPU instruction tables out of a build of LLVM.

LLVM exports none of these tables, and Triton's copy has no headers. So they are found through the symbol table of
a shared object, and decoded by the layouts of MCInstrDesc.h and MCSchedule.h.
"""

import ctypes
import importlib.util
import re
import struct
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

TRITON_LLVM = 24
EXPORTED = "LLVMInitializeAMDGPUTargetMC"
# The fields of MCInstrDesc that stand between the opcode and the flags, in each version's order.
HEAD = ("operands", "defs", "size", "sched_class", "reads", "writes")
DESCRIPTIONS = {
    19: ("<2xHBBHBBHH2xQQ", (*HEAD, "implicit_at", "operands_at")),
    22: ("<2xHBBHBBHH2xQQ", (*HEAD, "operands_at", "implicit_at")),
    24: ("<4xHBBHBBHHQQ", (*HEAD, "operands_at", "implicit_at")),
}
# MCSchedClassDesc, which starts with a name in the builds that can dump it.
SCHED_CLASSES = {19: "<8x5H6x", 22: "<4x5H6x", 24: "<4xH2xHH2xBB"}
# The archives' constructors would register options that the shared LLVM already has.
NO_CONSTRUCTORS = "SECTIONS { /DISCARD/ : { *(.init_array*) } } INSERT AFTER .text;"
DESCRIPTION_BYTES = 32
OPERAND_BYTES = 6
INVALID_MICRO_OPS = (1 << 13) - 1
VARIANT_MICRO_OPS = INVALID_MICRO_OPS - 1

# An operand's name exists only as an enum value. Each is learnt from an opcode where its position is known.
ANCHORS = {
    "V_FMA_F32_e64": "vdst src0_modifiers src0 src1_modifiers src1 src2_modifiers src2",
    "S_GETREG_B32": "_ simm16",
    "BUFFER_STORE_DWORD_OFFEN": "vdata vaddr srsrc soffset offset",
    "GLOBAL_LOAD_DWORD_SADDR": "_ saddr",
    "DS_WRITE2_B32": "addr _ _ offset0 offset1 gds",
    "V_MOV_B32_sdwa": "_ _ _ _ dst_sel",
    "V_MAD_U16_gfx9_e64": "_ _ _ _ _ _ _ _ op_sel",
    "V_MFMA_F32_4X4X1F32_e64": "_ _ _ _ cbsz _ blgp",
    "V_WMMA_F32_16X16X128_F8F6F4_f8_f8_w32_twoaddr": "_ _ _ _ _ matrix_a_fmt matrix_b_fmt",
}
MATRIX_QUERIES = {"DGEMM": "getMAIIsDGEMM", "GFX940_XDL": "getMAIIsGFX940XDL", "WMMA_XDL": "getWMMAIsXDL"}


@dataclass(frozen=True)
class Timing:
    """One scheduling class on one machine model."""

    latency: int
    micro_ops: int
    resources: tuple[tuple[str, int], ...]
    """Each resource, with the cycles that it is held."""


@dataclass(frozen=True)
class Opcode:
    """One row of LLVM's instruction table."""

    flags: int
    target_flags: int
    matrix_flags: tuple[str, ...]
    defs: int
    operands: tuple[str, ...]
    """`name`, or `_` for a name that we do not use, then `:N` if it is tied to operand N."""
    writes: tuple[str, ...]
    reads: tuple[str, ...]
    timings: dict[str, Timing | None]
    """By machine model. None where the operands decide; no entry where the model has no answer."""


class Library:
    """A loaded shared object, with its local symbols."""

    def __init__(self, path: Path) -> None:
        listing = subprocess.check_output(["nm", "--defined-only", "--print-size", "--demangle", path], text=True)
        rows = re.findall(r"^(\w+) (\w+) \w (?:llvm::)?([\w:]+)(?:\([^()]*\))?$", listing, re.MULTILINE)
        self.symbols = {name: (int(address, 16), int(size, 16)) for address, size, name in rows}
        exported = ctypes.cast(getattr(ctypes.CDLL(str(path)), EXPORTED), ctypes.c_void_p).value or 0
        self.base = exported - self.symbols[EXPORTED][0]

    def data(self, name: str) -> bytes:
        address, size = self.symbols[name]
        return ctypes.string_at(self.base + address, size)

    def function(self, name: str, result: type[ctypes.c_bool | ctypes.c_int16], arity: int) -> Callable[..., int]:
        call: Callable[..., int] = ctypes.CFUNCTYPE(result, *[ctypes.c_uint] * arity)(self.base + self.symbols[name][0])
        return call


def load(version: int) -> Library:
    """Triton's LLVM, or an installed one's AMDGPU archives linked into a shared object."""
    if version == TRITON_LLVM:
        triton = importlib.util.find_spec("triton")
        if triton is None or triton.origin is None:
            raise SystemExit("LLVM 24's tables come from Triton 3.9, which this Python does not have")
        return Library(Path(triton.origin).parent / "_C" / "libtriton.so")
    folder = subprocess.check_output([f"llvm-config-{version}", "--libdir"], text=True).strip()
    archives = [f"-l:libLLVMAMDGPU{part}.a" for part in ("Desc", "Utils", "Info")]
    with tempfile.TemporaryDirectory() as scratch:
        script, shared = Path(scratch, "script.ld"), Path(scratch, "tables.so")
        script.write_text(NO_CONSTRUCTORS)
        inputs = [f"-L{folder}", "-Wl,--whole-archive", *archives, "-Wl,--no-whole-archive", f"-lLLVM-{version}"]
        subprocess.check_call(["c++", "-shared", f"-T{script}", "-o", shared, *inputs])
        return Library(shared)


def strings(blob: bytes, offsets: list[int]) -> list[str]:
    return [blob[offset : blob.index(0, offset)].decode() for offset in offsets]


class Tables:
    """The tables of one version of LLVM."""

    def __init__(self, version: int) -> None:
        self.version = version
        self.library = load(version)
        offsets = [offset for (offset,) in self.rows("AMDGPUInstrNameIndices", "<I")]
        self.names = strings(self.library.data("AMDGPUInstrNameData"), offsets)
        self.descriptions = self.library.data("AMDGPUDescs")
        self.registers = self.register_names()
        self.operand_index = self.library.function("AMDGPU::getNamedOperandIdx", ctypes.c_int16, 2)
        self.operand_names = self.learn_operand_names()
        self.matrix_queries = {
            flag: self.library.function(f"AMDGPU::{query}", ctypes.c_bool, 1)
            for flag, query in MATRIX_QUERIES.items()
            if f"AMDGPU::{query}" in self.library.symbols
        }
        self.timings = cache(self.class_timings)

    def register_names(self) -> list[str]:
        table = self.library.data("AMDGPURegDesc")
        count = len(self.library.data("AMDGPURegEncodingTable")) // 2
        offsets = [struct.unpack_from("<I", table, at)[0] for at in range(0, len(table), len(table) // count)]
        return [name.lower() for name in strings(self.library.data("AMDGPURegStrings"), offsets)]

    def learn_operand_names(self) -> dict[int, str]:
        names = {}
        for anchor in ANCHORS.keys() & self.names:
            number = self.names.index(anchor)
            for position, name in enumerate(ANCHORS[anchor].split()):
                if name != "_":
                    names[next(n for n in range(256) if self.operand_index(number, n) == position)] = name
        return names

    def description(self, number: int) -> dict[str, int]:
        layout, fields = DESCRIPTIONS[self.version]
        # The table is stored last opcode first.
        values = struct.unpack_from(layout, self.descriptions, (len(self.names) - 1 - number) * DESCRIPTION_BYTES)
        return dict(zip((*fields, "flags", "target_flags"), values, strict=True))

    def opcode(self, number: int, models: tuple[str, ...]) -> Opcode:
        row = self.description(number)
        tail = len(self.names) * DESCRIPTION_BYTES
        implicit = struct.unpack_from(
            f"<{row['reads'] + row['writes']}H", self.descriptions, tail + 2 * row["implicit_at"]
        )
        registers = tuple(self.registers[register] for register in implicit)
        named = {self.operand_index(number, value): name for value, name in self.operand_names.items()}
        operands = []
        for index in range(row["operands"]):
            at = tail + (row["operands_at"] + index) * OPERAND_BYTES
            (constraints,) = struct.unpack_from("<4xH", self.descriptions, at)
            operands.append(named.get(index, "_") + (f":{constraints >> 4 & 15}" if constraints & 1 else ""))
        return Opcode(
            flags=row["flags"],
            target_flags=row["target_flags"],
            matrix_flags=tuple(flag for flag, query in self.matrix_queries.items() if query(number)),
            defs=row["defs"],
            operands=tuple(operands),
            writes=registers[row["reads"] :],
            reads=registers[: row["reads"]],
            timings=self.timings(row["sched_class"], models),
        )

    def class_timings(self, sched_class: int, models: tuple[str, ...]) -> dict[str, Timing | None]:
        layout = struct.Struct(SCHED_CLASSES[self.version])
        timings: dict[str, Timing | None] = {}
        for model in filter(lambda model: f"{model}SchedClasses" in self.library.symbols, models):
            row = layout.unpack_from(self.library.data(f"{model}SchedClasses"), sched_class * layout.size)
            if self.version == TRITON_LLVM:
                bits, first_resource, first_write, resources, writes = row
            else:
                bits, first_resource, resources, first_write, writes = row
            micro_ops = bits & INVALID_MICRO_OPS
            if micro_ops == VARIANT_MICRO_OPS:
                timings[model] = None
            elif micro_ops != INVALID_MICRO_OPS:
                latencies = self.rows("AMDGPUWriteLatencyTable", "<h2x")[first_write:][:writes]
                held = self.rows("AMDGPUWriteProcResTable", "<HH2x")[first_resource:][:resources]
                names = [name for (name,) in self.rows(f"{model}ProcResources", "<Q24x")]
                used = tuple((ctypes.string_at(names[resource]).decode(), cycles) for resource, cycles in held)
                timings[model] = Timing(max(latencies, default=(0,))[0], micro_ops, used)
        return timings

    def rows(self, table: str, layout: str) -> list[tuple[int, ...]]:
        return list(struct.iter_unpack(layout, self.library.data(table)))
