#!/usr/bin/env python3
"""Print models/mnemonics.tsv, from LLVM 22's instruction printer and assembler.

Needs g++, llvm-mc-22 and LLVM 22's static libraries.
"""

import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# One CPU of each generation, in the order of `isa::Generation`.
CPUS = ("gfx908", "gfx90a", "gfx942", "gfx950", "gfx1200", "gfx1250")
HEADER = f"""\
# Made by tools/mnemonics.py from LLVM 22; sorted, for binary search. The columns are:
# - the mnemonic, without a suffix such as _e32;
# - the CPUs that have this form: {", ".join(f"{n} is {cpu}" for n, cpu in enumerate(CPUS))};
# - the opcode, whose row in opcodes.txt has its ties and implicit operands;
# - the operands as written. Each is `off`, `vcc`, `m0`, or an index among the opcode's operands and what it may be:
#   a VGPR (v) or an AGPR (a) of so many 16-bit halves, a scalar register (s), a constant (i) or `off` (o);
#   after `+`, another operand that takes the same register;
# - the words that select this form."""
SELECTORS = ("idxen", "lds", "offen", "tfe")
FIXED = {"vcc": "vcc", "vcc_lo": "vcc", "m0": "m0", "off": "off"}
SUFFIX = re.compile(r"(_e32|_e64|_sdwa|_dpp)+$")
TOKEN = re.compile(r"(?:\[.*?\]|\(.*?\)|[^\s,])+")
MODIFIER = re.compile(rf"\w+:.*|gds|done|row_en|{'|'.join(SELECTORS)}")
MISSING = re.compile(
    r"^<stdin>:(\d+):\d+: error: (?:invalid instruction|.*(?:instruction|variant).* not supported)",
    re.M,
)
# The assembler also takes these, and the names that an MFMA has on the other CPUs.
SHORT_NAMES = {
    "v_accvgpr_read_b32": "v_accvgpr_read",
    "v_accvgpr_write_b32": "v_accvgpr_write",
}


class Form(NamedTuple):
    """One way to write one opcode."""

    mnemonic: str
    opcode: str
    operands: str
    selectors: str
    sample: str


def positional(text: str) -> list[str]:
    return [token for token in TOKEN.findall(text)[1:] if not MODIFIER.fullmatch(token)]


def operands(opcode: str, sample: str, cells: list[str]) -> str:
    """Find which operand each written one is, by seeing which changes with it."""
    if opcode.startswith("EXP"):
        return "0:si 1:vo2 2:vo2 3:vo2 4:vo2"
    if opcode.startswith("S_WAITCNT") and cells[0].startswith("i "):
        return "0:i"
    written = positional(sample)
    slots = [FIXED.get(token, "") for token in written]
    changes = [(index, *cell.lstrip("=").partition(" ")[::2]) for index, cell in enumerate(cells)]
    # A source's modifiers change its text too, so registers choose first.
    for index, holds, text in sorted(changes, key=lambda change: change[1] == "i"):
        for place, (before, after) in enumerate(zip(written, positional(text), strict=False)):
            if before != after and not slots[place]:
                # An image's widths depend on its modifiers. A GWS operand may be a pair, written as its first half.
                any_width = opcode.startswith(("IMAGE", "DS_GWS"))
                slots[place] = f"{index}:{holds.rstrip('0123456789') if any_width else holds}"
    # Some conversions keep part of their result's register, through an input that LLVM does not tie to it.
    for index, cell in enumerate(cells):
        if cell == f"v2 {sample}" and opcode.startswith("V_CVT"):
            slots[0] = slots[0].replace(":", f"+{index}:")
    assert all(slots), f"an operand of {sample} is not accounted for"
    return " ".join(slots)


def forms(printer: Path, cpu: str) -> Iterator[Form]:
    images = {"gfx908": r"IMAGE_\w+_V\d+_V\d+(_vi)?", "gfx90a": r"IMAGE_\w+_gfx90a"}.get(cpu, "")
    for line in subprocess.check_output([printer, cpu], text=True).splitlines():
        opcode, sample, *cells = re.sub(r"/\*.*?\*/", "", line).split("\t")
        if "_gfx80" in opcode or (opcode.startswith("IMAGE") and not re.fullmatch(images, opcode)):
            continue
        words = sample.split()
        selectors = "" if opcode.startswith("IMAGE") else " ".join(word for word in SELECTORS if word in words)
        yield Form(
            SUFFIX.sub("", words[0]),
            opcode,
            operands(opcode, sample, cells),
            selectors,
            sample,
        )


def supported(cpu: str, candidates: list[Form]) -> list[Form]:
    """LLVM's encodings are by family, so only the assembler knows what one CPU has."""
    command = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={cpu}"]
    text = "".join(f"{form.sample}\n" for form in candidates)
    # Later versions of LLVM name 16-bit halves on gfx12, which LLVM 22 does only on request.
    modes = ["-real-true16", "+real-true16"][: 1 + cpu.startswith("gfx12")]
    runs = (
        subprocess.run([*command, f"-mattr={mode}"], input=text, capture_output=True, text=True, check=False)
        for mode in modes
    )
    missing = set.intersection(*({int(line) for line in MISSING.findall(run.stderr)} for run in runs))
    return [form for line, form in enumerate(candidates, 1) if line not in missing]


def preferred(cpu: str, candidates: list[Form]) -> list[Form]:
    """Of the opcodes that are written alike, keep the one that the compiler selects on this CPU."""
    favourite = "_gfx9|VBUFFER|_fake16" if cpu.startswith("gfx12") else "_gfx9"
    best: dict[tuple[str, ...], Form] = {}
    for form in sorted(
        candidates,
        key=lambda form: (
            not re.search(favourite, form.opcode),
            len(form.opcode),
            form,
        ),
    ):
        shape = re.sub(r"\d+:", "", form.operands)
        kind = "".join(re.findall("_RTN|_dpp|_sdwa", form.opcode))
        best.setdefault((form.sample.split()[0], shape, form.selectors, kind), form)
    return list(best.values())


def aliases(cpu: str, found: dict[str, list[Form]]) -> list[Form]:
    names = defaultdict[str, set[str]](set)
    for form in (form for each in found.values() for form in each):
        if form.opcode.startswith(("V_MFMA", "V_ACCVGPR")):
            names[form.opcode] |= {
                form.mnemonic,
                SHORT_NAMES.get(form.mnemonic, form.mnemonic),
            }
    renamed = [
        form._replace(mnemonic=name, sample=form.sample.replace(form.mnemonic, name))
        for form in found[cpu]
        for name in sorted(names[form.opcode] - {form.mnemonic})
    ]
    return supported(cpu, renamed)


def build(folder: Path) -> Path:
    def flags(*words: str) -> list[str]:
        return subprocess.check_output(["llvm-config-22", *words], text=True).split()

    printer = folder / "mnemonics"
    source = Path(__file__).with_suffix(".cpp")
    libraries = [
        *flags("--ldflags", "--link-static", "--libs", "amdgpucodegen"),
        "-lz",
        "-l:libzstd.so.1",
    ]
    subprocess.run(
        ["g++", "-DNDEBUG", *flags("--cxxflags"), source, *libraries, "-o", printer],
        check=True,
    )
    return printer


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        printer = build(Path(folder))
        found = {cpu: supported(cpu, preferred(cpu, list(forms(printer, cpu)))) for cpu in CPUS}
    rows = defaultdict[tuple[str, str, str, str], str](str)
    for number, cpu in enumerate(CPUS):
        for form in found[cpu] + aliases(cpu, found):
            rows[form.mnemonic, form.opcode, form.operands, form.selectors] += str(number)
    print(HEADER)
    for (mnemonic, *rest), cpus in sorted(rows.items()):
        print("\t".join([mnemonic, cpus, *rest]).rstrip())


if __name__ == "__main__":
    main()
