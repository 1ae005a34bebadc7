"""The assembly reader and checker, against llc, llvm-mc and llvm-objdump."""

import json
import re
import sys

import pytest
from support import HAZARD_DIFF, cpu_of, execute, llvm24, run

CPUS = ["gfx908", "gfx90a", "gfx942", "gfx950"]
NOP = re.compile(r"(?m)^\s*s_nop (\d+)\n")
MFMA = "v_mfma_f32_16x16x16_f16"


def hazards(wavesched, *arguments, **options):
    return execute(wavesched, "hazards", *arguments, **options)


def findings(wavesched, text, *arguments):
    result = hazards(wavesched, "--check", "--report", "-", *arguments, "-", input=text, status=None)
    assert result.returncode in (0, 1), result.stderr
    found = json.loads(result.stdout)["findings"]
    assert result.returncode == any(each["level"] == "error" for each in found)
    # These tests are about wait states. Counters and LDS have their own.
    return [each for each in found if "wait" not in each and "race" not in each]


def disassembly(cpu, text, folder, *flags):
    run("llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={cpu}", "-filetype=obj", "-o", folder / "k.o", input=text)
    return run("llvm-objdump-22", "-d", *flags, folder / "k.o")


def summary(found):
    return [(each["rule"], each["needed"], each["present"], each["add"]) for each in found]


@pytest.mark.parametrize("cpu", CPUS)
def test_the_corpus_is_clean_fails_without_its_nops_and_is_repaired(wavesched, corpus, tmp_path, cpu):
    kernels = sorted((corpus / "clang/asm").glob(f"*.{cpu}.s"))
    assert kernels
    for kernel in kernels:
        text = kernel.read_text()
        # The guides have rules that LLVM lacks.
        warnings = findings(wavesched, text)
        assert all(each["level"] == "warning" for each in warnings), kernel.name
        stripped = NOP.sub("", text)
        found = findings(wavesched, stripped)
        assert (summary(found) != summary(warnings)) == (stripped != text), kernel.name
        for flags in [], ["--symbolize-operands"]:
            listed = findings(wavesched, disassembly(cpu, stripped, tmp_path, *flags), "--cpu", cpu)
            assert summary(listed) == summary(found), kernel.name
        repaired = run(wavesched, "hazards", "-", input=stripped)
        assert NOP.sub("", repaired) == stripped
        assert findings(wavesched, disassembly(cpu, repaired, tmp_path), "--cpu", cpu) == [], kernel.name


@pytest.mark.parametrize("cpu", CPUS)
def test_assembly_has_the_hazards_of_its_mir(wavesched, tmp_path, cpu):
    path = tmp_path / "random.mir"
    run(*HAZARD_DIFF, "--cpu", cpu, "--count", "2000", "--emit", path)
    printer = ["llc-22", "-mtriple=amdgcn", f"-mcpu={cpu}", "-start-after=branch-relaxation", "-o", "-", path]
    in_mir = findings(wavesched, path.read_text(), "--cpu", cpu)
    in_assembly = findings(wavesched, run(*printer), "--cpu", cpu)
    assert len(in_mir) > 1000
    assert [each["function"] for each in in_assembly] == [each["function"] for each in in_mir]
    assert summary(in_assembly) == summary(in_mir)


MACROS = f"""\
.set acc, 8 ; the accumulator
.macro .step, n
    {MFMA} v[acc:acc+3], v[0:1], v[2:3], 0
    .rept \\n
        s_mov_b32 s0, 0
    .endr
    v_mov_b32 v4, v[acc+1] // too soon
.endm
.macro read
    v_mov_b32 v5, v[acc]
.endm
k:  .step 2
    .step 5
    read
    {MFMA} v[acc:acc+3], v[0:1], v[2:3], 0
.if 0
    s_nop 7
.endif
1:  read
    s_cbranch_scc1 1b
    s_endpgm
"""


def test_macros_are_expanded_and_traced_to_their_lines(wavesched):
    found = findings(wavesched, MACROS, "--cpu", "gfx942")
    places = [(each["consumer"]["line"], each["consumer"]["used_at"], each["add"]) for each in found]
    assert places == [(7, 12, 5), (7, 13, 2), (10, 19, 7)]
    assert found[0]["consumer"]["text"] == "v_mov_b32_e32 v4, v9"


def test_repair_keeps_macros_and_comments(wavesched):
    expected = MACROS.replace("    v_mov_b32 v4", "    s_nop 4\n    v_mov_b32 v4").replace("1:  ", "1:  s_nop 6\n\t")
    assert run(wavesched, "hazards", "--cpu", "gfx942", "-", input=MACROS) == expected


def test_an_included_macro_is_padded_from_outside_or_reported(wavesched, tmp_path):
    inner = f"{MFMA} v[0:3], v[4:5], v[6:7], 0"
    macros = f".macro late\ns_mov_b32 s0, K\nv_mov_b32 v8, v0\n.endm\n.macro both\n{inner}\nlate\n.endm\n"
    (tmp_path / "macros.inc").write_text(macros)
    kernel = tmp_path / "k.s"
    arguments = ["--cpu", "gfx942", kernel, "--", "--defsym", "K=1"]
    kernel.write_text(f'.include "macros.inc"\n{inner}\nlate\n')
    assert run(wavesched, "hazards", *arguments) == kernel.read_text().replace("late", "s_nop 5\nlate")
    kernel.write_text('.include "macros.inc"\nboth\n')
    result = hazards(wavesched, *arguments, status=1)
    assert result.stdout == kernel.read_text()
    assert "cannot be repaired from here" in result.stderr


def test_the_assemblers_error_has_the_users_line(wavesched):
    text = "s_nop 0\nl: s_nop 0\n\nv_frob v0\ns_endpgm\n"
    result = hazards(wavesched, "--cpu", "gfx942", "--check", "-", input=text, status=2)
    assert result.stderr.startswith("<stdin>:4: error: llvm-mc rejects this: invalid instruction")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process")
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (".rept 2000000000\ns_nop 0\n.endr\n", "expands past its limit on memory"),
        (".macro twice\ntwice\ntwice\n.endm\ntwice\n", "macros cannot be nested"),
    ],
)
@pytest.mark.slow
def test_an_expansion_without_end_is_refused(wavesched, text, cause):
    assert cause in hazards(wavesched, "--cpu", "gfx942", "--check", "-", input=text, status=2).stderr


def test_gfx12_is_read_without_llvm_mc_and_then_refused(wavesched, corpus):
    kernels = sorted((corpus / "triton/mir").glob("*.gfx12*.mir"))
    assert kernels
    for kernel in kernels:
        text = llvm24("asm", kernel, cpu_of(kernel))
        result = hazards(wavesched, "--check", "--llvm-mc", "/nonexistent", "-", input=text, status=2)
        assert "are incomplete" in result.stderr, kernel.name


def as_numbers(listing):
    """A disassembly as source text: its branches are numbers, and it has no addresses."""
    return "".join(line + "\n" for line in re.findall(r"(?m)^\t(\w.*?) *// ", listing))


def as_words(listing, directive):
    return "".join(f"{directive} 0x{word}\n" for word in re.findall(r" ([0-9A-F]{8})\b", listing))


@pytest.mark.parametrize("cpu", ["gfx908", "gfx950"])
def test_numbers_and_words_have_the_hazards_of_their_source(wavesched, corpus, tmp_path, cpu):
    branches = 0
    for kernel in sorted((corpus / "clang/asm").glob(f"*.{cpu}.s"))[::3]:
        listing = disassembly(cpu, NOP.sub("", kernel.read_text()), tmp_path)
        expected = summary(findings(wavesched, listing, "--cpu", cpu))
        numbers = as_numbers(listing)
        branches += len(re.findall(r"branch\w* \d", numbers))
        for text in numbers, as_words(listing, ".long"):
            assert summary(findings(wavesched, text, "--cpu", cpu)) == expected, kernel.name
    assert branches > 0


def test_sizes_after_expansion_are_the_assemblers(wavesched):
    text = f".rept 1\n{MFMA} v[0:3], v[4:5], v[6:7], 0\n.endr\ns_branch 3\nv_nop_e64\ns_nop 7\nv_mov_b32 v8, v0\n"
    assert [each["consumer"]["line"] for each in findings(wavesched, text + "s_endpgm", "--cpu", "gfx942")] == [7]


@pytest.mark.parametrize("operand", ["v0", "v[zero]"])
def test_repair_keeps_numeric_branches_on_their_targets(wavesched, tmp_path, operand):
    def kernel(back, on):
        return (
            f"zero = 0\ntop: {MFMA} v[0:3], v[4:5], v[6:7], 0\ns_cbranch_vccz {on}\nv_add_f32 v8, 1.5, {operand}\n"
            f"on: v_mov_b32 v9, v1\ns_cbranch_scc1 {back}\ns_endpgm\n"
        )

    def words(text):
        repaired = run(wavesched, "hazards", "--cpu", "gfx942", "-", input=text)
        assert repaired.count("s_nop") == 2
        return as_words(disassembly("gfx942", repaired, tmp_path), ".long")

    assert words(kernel(-7, 2)) == words(kernel("top", "on"))


@pytest.mark.parametrize(
    "data",
    [
        ".long 0xd3cd0000\n.long 0x02020d04",
        ".inst 0xd3cd0000, 0x02020d04\n",
        ".byte 0, 0, 0xcd\n.byte 0xd3, 4, 13, 2, 1 + 1",
        ".quad 0x02020d04d3cd0000\n",
    ],
)
def test_data_is_decoded_and_keeps_its_line(wavesched, data):
    text = f"s_nop 0\n{data}\n.long 0x7e100300\ns_endpgm\ntable: .long 0, -1\n"
    [found] = findings(wavesched, text, "--cpu", "gfx942")
    assert (found["producer"]["line"], found["consumer"]["line"]) == (2, 4)
    assert found["consumer"]["text"] == "v_mov_b32_e32 v8, v0"
    repaired = run(wavesched, "hazards", "--cpu", "gfx942", "-", input=text)
    assert repaired == text.replace(".long 0x7e", "s_nop 6\n.long 0x7e")


@pytest.mark.parametrize("data", [".long -1", ".long 0xd3cd0000", ".byte 1"])
def test_data_that_is_no_instruction_is_refused(wavesched, data):
    result = hazards(wavesched, "--cpu", "gfx942", "--check", "-", input=f"s_nop 0\n{data}\ns_endpgm\n", status=2)
    assert result.stderr.startswith("<stdin>:2: error: this data may be executed")


def test_what_an_older_disassembler_left_as_data_is_decoded(wavesched, tmp_path):
    text = "v_mfma_f32_16x16x32_bf16 v[0:3], v[4:7], v[4:7], 0\nv_mov_b32 v8, v0\ns_endpgm\n"
    listing = disassembly("gfx950", text, tmp_path, "--mcpu=gfx90a")
    assert ".long" in listing
    found = findings(wavesched, listing, "--cpu", "gfx950")
    assert summary(found) == summary(findings(wavesched, text, "--cpu", "gfx950")) != []
    assert found[0]["consumer"]["address"] == 8


def test_two_labels_at_one_address_survive_a_disassembly(wavesched, tmp_path):
    text = f"k: {MFMA} v[0:3], v[4:5], v[6:7], 0\ns_cbranch_scc1 a\ns_nop 7\ns_cbranch_vccz b\n"
    text += "a:\nb: v_mov_b32 v8, v0\ns_endpgm\n"
    [found] = findings(wavesched, disassembly("gfx942", text, tmp_path), "--cpu", "gfx942")
    assert (found["function"], found["present"]) == ("k", 1)


def test_a_descriptor_may_insist_that_xnack_is_off(wavesched):
    fields = ["next_free_vgpr 4", "next_free_sgpr 4", "reserve_xnack_mask 0"]
    descriptor = "".join(f".amdhsa_{field}\n" for field in fields)
    text = f".rept 1\nk: s_endpgm\n.endr\n.rodata\n.amdhsa_kernel k\n{descriptor}.end_amdhsa_kernel\n"
    assert findings(wavesched, text, "--cpu", "gfx908") == []
