"""`hazards --check` on code objects, bundles and macros, which need LLVM's tools."""

import json
import struct

from support import execute, run

HAZARD = "v_mfma_f32_16x16x16f16 v[0:3], v[4:5], v[6:7], 0\nv_add_f32 v8, v0, v1\n"


def check(wavesched, folder, *arguments, status):
    return execute(wavesched, "hazards", "--check", *arguments, cwd=folder, status=status).stderr


def code_object(path, cpu, body=""):
    text = f".text\n.globl k\n.type k,@function\nk:\n{body}s_endpgm\n.size k, .-k\n"
    run("llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={cpu}", "-filetype=obj", "-o", path, input=text)
    return path.read_bytes()


def bundle(path, bodies):
    """Writes an offload bundle, with a code object for each CPU."""
    images = {f"hipv4-amdgcn-amd-amdhsa--{cpu}": code_object(path, cpu, body) for cpu, body in bodies.items()}
    header, data = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(images)), b""
    for name, image in images.items():
        header += struct.pack("<3Q", 4096 + len(data), len(image), len(name)) + name.encode()
        data += image
    path.write_bytes(header.ljust(4096, b"\0") + data)


def test_a_folder_gives_its_code_objects_by_content(wavesched, tmp_path):
    whole = code_object(tmp_path / "kernel", "gfx942", HAZARD)
    (tmp_path / "cut.co").write_bytes(whole[:100])
    said = check(wavesched, tmp_path, ".", "--report", "r.json", status=2)
    assert "./cut.co: error: " in said
    assert "./kernel:0x8: error: mfma-valu-read" in said
    refused, checked = json.loads((tmp_path / "r.json").read_text())["inputs"]
    assert (refused["status"], checked["object"]) == ("refused", {"name": None, "cpu": "gfx942"})
    assert checked["findings"][0]["consumer"]["address"] == 8
    assert "`absent` could not be run" in check(wavesched, tmp_path, "kernel", "--llvm-objdump", "absent", status=2)


def test_a_binary_may_be_larger_than_a_text(wavesched, tmp_path):
    bundle(tmp_path / "fat", {"gfx942": HAZARD})
    with (tmp_path / "fat").open("r+b") as file:
        file.truncate(130 << 20)
    assert "fat(gfx942):0x8: error: " in check(wavesched, tmp_path, "fat", status=1)


def test_another_cpu_is_passed_over_only_beside_one_that_is_checked(wavesched, tmp_path):
    bundle(tmp_path / "fat", {"gfx803": "", "gfx90a": HAZARD, "gfx942": ""})
    assert "fat(gfx803): note: passed over" in check(wavesched, tmp_path, "fat", status=1)
    assert "1 input checked; 2 passed over" in check(wavesched, tmp_path, "fat", "--cpu", "gfx942", status=0)
    assert "3 refused" in check(wavesched, tmp_path, "fat", "--cpu", "gfx950", status=2)
    bundle(tmp_path / "fat", {"gfx803": ""})
    assert "fat(gfx803): error: " in check(wavesched, tmp_path, "fat", status=2)


def test_a_baseline_survives_shifted_addresses_and_tells_cpus_apart(wavesched, tmp_path):
    arguments = ["fat", "--baseline", "b.json"]
    bundle(tmp_path / "fat", {"gfx90a": HAZARD, "gfx942": ""})
    check(wavesched, tmp_path, *arguments, "--update-baseline", status=0)
    check(wavesched, tmp_path, *arguments, "--update-baseline", "--cpu", "gfx942", status=0)
    bundle(tmp_path / "fat", {"gfx942": HAZARD, "gfx90a": "s_mov_b32 s0, 0\n" + HAZARD})
    said = check(wavesched, tmp_path, *arguments, status=1)
    assert "fat(gfx942):0x8: error: " in said
    assert "fat(gfx90a)" not in said


def test_a_baseline_survives_a_file_coming_to_need_the_assembler(wavesched, tmp_path):
    arguments = ["k.s", "--cpu", "gfx942", "--baseline", "b.json"]
    hazard = HAZARD.replace("16f16", "16_f16")
    (tmp_path / "k.s").write_text(f"k:\n{hazard}")
    check(wavesched, tmp_path, *arguments, "--update-baseline", status=0)
    (tmp_path / "k.s").write_text(".set sum, 8\nk:\n" + hazard.replace("v8", "v[sum]"))
    assert "1 in the baseline" in check(wavesched, tmp_path, *arguments, status=0)


def test_a_macro_is_waived_on_its_line_or_where_it_is_used(wavesched, tmp_path):
    waiver = "; wavesched: allow(mfma-valu-read)"
    (tmp_path / "k.s").write_text(f".macro pair\n{HAZARD}.endm\npair {waiver}\npair\n")
    said = check(wavesched, tmp_path, "k.s", "--cpu", "gfx942", status=1)
    assert "(expanded at line 6)" in said
    assert "1 waived" in said
    (tmp_path / "k.s").write_text(f".macro pair\n{HAZARD.strip()} {waiver}\n.endm\npair\npair\n")
    assert "2 waived" in check(wavesched, tmp_path, "k.s", "--cpu", "gfx942", status=0)
