"""Reads instructions and their operands, and finds the function that executes each."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

# All registers are numbered in one range.
VCC, TTMP, M0, NULL, EXEC, VGPR, AGPR = 106, 108, 124, 125, 126, 128, 128 + 1024
REGISTERS = AGPR + 256
FILES = {"s": 0, "ttmp": TTMP, "v": VGPR, "a": AGPR}
NAMED = {
    "vcc": (VCC, 2),
    "vcc_lo": (VCC, 1),
    "vcc_hi": (VCC + 1, 1),
    "m0": (M0, 1),
    "null": (NULL, 1),
    "exec": (EXEC, 2),
    "exec_lo": (EXEC, 1),
    "exec_hi": (EXEC + 1, 1),
}
IGNORED = re.compile(
    r"s_(nop|setprio|sleep|clause|delay_alu|wait_alu|wait_xcnt|set_vgpr_msb|sendmsg|setreg_imm32_b32)$"
    r"|v_nop|global_prefetch"
)
ENCODING = re.compile(r"_(e32|e64|sdwa|dpp)|(?<=^v)_dual|(?<!mad)_n(c|um)(?=_)")
WORD = re.compile(r"(?:\([^)]*\)|\[[^]]*\]|[^\s,])+")
MODIFIER = re.compile(r"(?P<name>\w+)(?::\[(?P<list>.*)\]|:(?P<value>\w+|-\d+)|\((?P<count>\d+)\))")
FLAGS = {"offen", "idxen", "lds", "sc0", "sc1", "nt", "glc", "slc", "nv", "scale_offset", "clamp"}
UNSUPPORTED_MODIFIERS = {"clamp", "mul", "div", "idxen", "dst_sel", "src1_sel"}
# On gfx1250, llc prints a register above v255 as its low bits, and the whole number in a comment.
HIGH_REGISTER = re.compile(r"v[\d:\[\]]+(\.[lh])?(\|?) /\*(v[^*]*)\*/")

Handler = Callable[..., bool | None]
"""Takes the wave, the instruction and the groups of its pattern. Returns true if the wave must pause."""
HANDLERS: list[tuple[re.Pattern[str], Handler]] = []


class Fault(Exception):
    """The kernel is wrong."""


class Unsupported(Exception):
    """The interpreter lacks something."""


def handles(pattern: str) -> Callable[[Handler], Handler]:
    """Registers a function for the opcodes that match. The first match wins."""

    def register(function: Handler) -> Handler:
        HANDLERS.append((re.compile(pattern), function))
        return function

    return register


def register_name(register: int) -> str:
    prefix, first = next(file for file in reversed(FILES.items()) if register >= file[1])
    return f"{prefix}{register - first}"


class Operand:
    """`count` registers from `first`, or a constant `value`, or a word such as `off` or a label."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.value: int | float | None = None
        self.first: int | None = None
        self.count = 0
        self.half: int | None = None
        if re.fullmatch(r"-?(0x[0-9a-f]+|[\d.]+)", text):
            self.value = float(text) if "." in text else int(text, 0)
        self.negate = self.value is None and text.startswith("-")
        self.absolute = "|" in text
        name = text.strip("-|")
        if name in NAMED:
            self.first, self.count = NAMED[name]
        elif found := re.fullmatch(r"(s|ttmp|v|a)\[?(\d+)(?::(\d+)\])?(?:\.([lh]))?", name):
            file, low, high, half = found.groups()
            self.first = FILES[file] + int(low)
            self.count = int(high or low) - int(low) + 1
            self.half = "lh".index(half) if half else None
        self.is_vector = self.first is not None and self.first >= VGPR
        self.registers = range(self.first or 0, (self.first or 0) + self.count)


class Instruction:
    def __init__(self, text: str) -> None:
        self.text = text
        first, _, second = text.partition("::")
        self.pair = Instruction(second.strip()) if second else None
        opcode, _, rest = first.strip().partition(" ")
        self.name = ENCODING.sub("", opcode)
        self.modifiers: dict[str, Any] = {}
        self.operands: list[Operand] = []
        for word in WORD.findall(rest):
            if modifier := MODIFIER.fullmatch(word):
                self.modifiers[modifier["name"]] = modifier_value(modifier)
            elif word in FLAGS:
                self.modifiers[word] = 1
            else:
                self.operands.append(Operand(word))
        self.touched = {register for operand in self.operands for register in operand.registers}
        if self.pair:
            self.touched |= self.pair.touched

    def flags(self, name: str, default: int = 0) -> list[int]:
        """A modifier that has a bit for each source."""
        return [*self.modifiers.get(name, []), *[default] * 4]

    @cached_property
    def handler(self) -> tuple[Handler, tuple[str | None, ...]]:
        if lacking := UNSUPPORTED_MODIFIERS.intersection(self.modifiers):
            raise Unsupported(f"{self.name} with {min(lacking)}")
        for pattern, function in HANDLERS:
            if found := pattern.fullmatch(self.name):
                return function, found.groups()
        raise Unsupported(self.name)


def modifier_value(modifier: re.Match[str]) -> list[int] | int | str:
    if modifier["list"]:
        return [int(number) for number in modifier["list"].split(",")]
    value = modifier["value"] or modifier["count"]
    return value if value[0].isalpha() else int(value, 0)


def parse(statements: list[str]) -> tuple[list[Instruction], dict[str, int]]:
    """The instructions that have an effect, and the position of each label among them."""
    program: list[Instruction] = []
    labels = {}
    for statement in statements:
        if statement.endswith(":"):
            labels[statement[:-1]] = len(program)
        elif not IGNORED.match(statement.split()[0]):
            program.append(Instruction(HIGH_REGISTER.sub(r"\3\2", statement)))
    return program, labels
