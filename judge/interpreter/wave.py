"""A wave's registers and counters. Every access takes effect at once; its wait only makes the result legal to touch."""

import re
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .lds import Lds
from .syntax import EXEC, NULL, REGISTERS, VGPR, Fault, Instruction, Operand, Unsupported, register_name

WORD_MASK = 0xFFFFFFFF
BASE = 0x7_FFFB_0000  # Where memory starts: just under a carry into the high half of an address.
PRIVATE = 1 << 23  # The last word of the buffer descriptor for scratch.
MOST_STEPS = 300_000
VIEWS = {"u": np.uint32, "i": np.int32, "w": np.uint16, "f": np.float32, "h": np.float16}


@dataclass
class Group:
    """What the waves of a work-group share."""

    cpu: str
    lanes: int
    program: list[Instruction]
    labels: dict[str, int]
    memory: np.ndarray
    lds: Lds
    miscounts_transfers: bool
    """Whether global_load_lds counts on lgkmcnt, as LLVM 22 wrongly assumes (llvm#179305)."""

    @property
    def is_gfx9(self) -> bool:
        return self.cpu.startswith("gfx9")


@dataclass
class Access:
    counter: str
    registers: range
    finish: Callable[[int], None] | None


class Wave:
    """Values have kinds: u and i, 32 bits; w, 16 bits; q, 64 bits; h, f and d, floats; m, a bit for each lane."""

    def __init__(self, group: Group, index: int, scratch_bytes: int, junk: np.random.Generator) -> None:
        self.group = group
        self.index = index
        self.lane = np.arange(group.lanes)
        self.v = junk.integers(0, 1 << 32, (REGISTERS, group.lanes), np.uint32)
        self.s: list[int] = self.v[:VGPR, 0].tolist()
        self.s[NULL] = 0
        self.s[EXEC] = WORD_MASK
        self.s[EXEC + 1] = WORD_MASK if group.lanes == 64 else 0
        self.active = self.mask(EXEC)
        self.scratch = junk.integers(0, 256, scratch_bytes * group.lanes, np.uint8)
        self.scc = 0
        self.position = self.steps = 0
        self.barriers_signalled = self.barriers_passed = 0
        self.done = False
        self.in_flight: dict[str, deque[Access]] = defaultdict(deque)
        self.loading: dict[int, Access] = {}

    def mask(self, first: int) -> np.ndarray:
        words = np.array(self.s[first : first + self.group.lanes // 32], np.uint32)
        return np.unpackbits(words.view(np.uint8), bitorder="little") > 0

    def scalar(self, operand: Operand) -> int:
        if operand.first is not None:
            return sum(self.s[register] << 32 * n for n, register in enumerate(operand.registers))
        if operand.value is None:
            raise Unsupported(f"the operand {operand.text}")
        return int(np.float32(operand.value).view(np.uint32)) if isinstance(operand.value, float) else operand.value

    def set_scalar(self, operand: Operand, value: int) -> None:
        for n, register in enumerate(operand.registers):
            self.s[register] = 0 if register == NULL else (value >> 32 * n) & WORD_MASK
        if operand.registers[0] >= EXEC:
            self.active = self.mask(EXEC)

    def rows(self, operand: Operand, count: int | None = None) -> np.ndarray:
        """An operand as rows of 32 bits, with a column for each lane."""
        if operand.is_vector:
            return self.v[operand.registers.start : operand.registers.stop]
        value = self.scalar(operand)
        words = [[(value >> 32 * n) & WORD_MASK] for n in range(count or operand.count or 1)]
        return np.array(words, np.uint32).repeat(self.group.lanes, 1)

    def bytes(self, operand: Operand) -> np.ndarray:
        """An operand as a row of bytes for each lane."""
        return self.rows(operand).T.copy().view(np.uint8)

    def get(self, operand: Operand, kind: str, high: int = 0) -> np.ndarray:
        """A value for each lane, with floats widened to 64 bits. `high` picks the upper half of a register."""
        if kind == "m":
            return self.mask(operand.registers[0])
        values = self.unmodified(operand, kind, high)
        if kind in "hfd":
            values = values.astype(np.float64)
            values = np.abs(values) if operand.absolute else values
            return -values if operand.negate else values
        if operand.absolute:
            values = values & np.uint32(0x7FFFFFFF)
        return values ^ np.uint32(1 << 31) if operand.negate else values.copy()

    def unmodified(self, operand: Operand, kind: str, high: int) -> np.ndarray:
        if kind == "d" and operand.value is not None:
            is_literal = operand.text.startswith("0x")  # Which gives the high word.
            bits = np.uint64(int(operand.value) << 32) if is_literal else np.array(operand.value)[()]
            return np.full(self.group.lanes, bits.view(np.float64))
        if kind in "qd":
            return self.rows(operand, 2).T.copy().view(np.uint64 if kind == "q" else np.float64)[:, 0]
        if kind in "hw" and isinstance(operand.value, float):
            return np.full(self.group.lanes, operand.value, np.float16).view(VIEWS[kind])
        words: np.ndarray = self.rows(operand)[0]
        if kind in "hw":
            words = (words >> 16 * (operand.half or high)).astype(np.uint16)
        return words.view(VIEWS[kind])

    def put(self, operand: Operand, kind: str, values: np.ndarray, half: int | None = None) -> None:
        if kind == "m":
            bits = np.packbits(values & self.active, bitorder="little")
            self.set_scalar(operand, int.from_bytes(bits.tobytes(), "little"))
            return
        if kind in "hw":
            words = values.astype(VIEWS[kind]).view(np.uint16).astype(np.uint32)
            words = self.merge_half(operand, words, operand.half if half is None else half)
        elif kind in "qd":
            words = values.astype(np.uint64 if kind == "q" else np.float64).view(np.uint32).reshape(-1, 2).T
        elif kind == "f":
            words = values.astype(np.float32).view(np.uint32)
        else:
            words = values.astype(np.uint32)
        np.copyto(self.rows(operand), words, where=self.active)

    def merge_half(self, operand: Operand, words: np.ndarray, half: int | None) -> np.ndarray:
        """A 16-bit result keeps the other half of its register, except that gfx9's plain instructions clear it."""
        if half is None and self.group.is_gfx9:
            return words
        old = self.rows(operand)[0]
        return np.asarray((words << 16) | (old & 0xFFFF) if half else words | (old & 0xFFFF0000))

    def issue(self, counter: str, result: Operand | None = None, finish: Callable[[int], None] | None = None) -> None:
        """Counts an access. Its result may not be touched until a wait takes it off the counter."""
        if counter == "store" and self.group.is_gfx9:
            counter = "load"
        if counter != "km":  # A full counter stalls the wave.
            self.wait(counter, 14 if counter == "ds" and self.group.is_gfx9 else 62)
        access = Access(counter, result.registers if result else range(0), finish)
        self.in_flight[counter].append(access)
        self.loading.update(dict.fromkeys(access.registers, access))

    def wait(self, counter: str, left: int) -> None:
        if counter == "km" and left:  # Scalar loads return in any order.
            return
        queue = self.in_flight[counter]
        while len(queue) > left:
            access = queue.popleft()
            for register in access.registers:
                if self.loading.get(register) is access:
                    del self.loading[register]
            if access.finish:
                access.finish(self.barriers_signalled)

    def touch_lds(
        self, at: np.ndarray, counter: str, data: np.ndarray | None = None, result: Operand | None = None
    ) -> None:
        """Records a read of the active lanes' bytes, or writes `data` to them."""
        written = None if data is None else data[self.active].ravel()
        finish = self.group.lds.access(
            self.index, self.barriers_passed, at[self.active].ravel(), written, is_transfer=counter != "ds"
        )
        self.issue(counter, result, finish)

    def advance(self) -> None:
        """Runs to a barrier or the end."""
        paused: bool | None = False
        while not paused:
            self.steps += 1
            if self.steps > MOST_STEPS or self.position == len(self.group.program):
                raise Fault("the kernel does not end")
            instruction = self.group.program[self.position]
            self.position += 1
            function, parts = instruction.handler
            try:
                self.check_waits(instruction)
                paused = function(self, instruction, *parts)
            except Fault as fault:
                raise Fault(f"{fault}, at `{instruction.text}`") from None

    def check_waits(self, instruction: Instruction) -> None:
        for register in sorted(instruction.touched.intersection(self.loading)):
            if not self.overwrites_in_order(instruction, register):
                raise Fault(f"{register_name(register)} is touched before the wait for its load")

    def overwrites_in_order(self, instruction: Instruction, register: int) -> bool:
        """Whether it is only the result of a later load on the same counter."""
        loads = {"ds": "ds_(read|load|bperm)", "load": "(buffer|global|scratch)_load"}
        pattern = loads.get(self.loading[register].counter)
        is_source = "lds" in instruction.text or any(register in x.registers for x in instruction.operands[1:])
        return bool(pattern and re.match(pattern, instruction.name)) and not is_source
