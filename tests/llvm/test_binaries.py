"""Code objects, bundles and libraries, as clang and its linker build them."""

import json
import os

import pytest
from support import execute, run

MFMA = "v_mfma_f32_16x16x16f16 v[0:3], v[4:5], v[6:7], 0"
READ = "v_add_f32 v8, v0, v1"
HIP = ["clang-22", "-x", "hip", "-nogpulib", "-nogpuinc", "-O2", "-fPIC", "-c"]
CPUS = ["--offload-arch=gfx90a:xnack-", "--offload-arch=gfx942"]
LAUNCH = """
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
"""


def inputs(wavesched, *arguments, status):
    report = json.loads(run(wavesched, "hazards", "--check", "--report", "-", *arguments, status=status))
    return report.get("inputs", [report])


def hazards(checked):
    return [(each["function"], each["rule"]) for each in checked["findings"] if each["rule"].startswith("mfma")]


def hip(folder, name, *flags, **options):
    source = f'{LAUNCH}extern "C" __attribute__((global)) void {name}() {{ asm volatile("{MFMA}\\n{READ}"); }}'
    (folder / f"{name}.hip").write_text(source)
    run(*HIP, *CPUS, *flags, "-o", folder / f"{name}.o", folder / f"{name}.hip", **options)
    return folder / f"{name}.o"


def assembled(folder, text, cpu="gfx942", *flags):
    path = folder / "k.o"
    run("llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={cpu}", *flags, "-filetype=obj", "-o", path, input=text)
    return path


@pytest.mark.parametrize(
    ("flags", "version"),
    [
        ([], 3),
        (["--offload-compress"], 2),
        (["--offload-compress"], 3),
        (["--offload-new-driver"], 3),
        (["--cuda-device-only"], 3),
        (["-mcode-object-version=4"], 3),
    ],
)
def test_each_cpu_of_a_fat_object_is_checked(wavesched, tmp_path, flags, version):
    path = hip(tmp_path, "k", *flags, env=os.environ | {"COMPRESSED_BUNDLE_FORMAT_VERSION": str(version)})
    found = {each["object"]["name"]: hazards(each) for each in inputs(wavesched, path, status=1)}
    assert found == {name: [("k", "mfma-valu-read")] for name in ["gfx90a:xnack-", "gfx942"]}


def test_libraries_hold_a_bundle_for_each_source(wavesched, tmp_path):
    objects = [hip(tmp_path, "a"), hip(tmp_path, "b", "--offload-compress")]
    run("ld.lld-22", "-shared", "-o", tmp_path / "lib.so", *objects)
    run("llvm-ar-22", "rc", tmp_path / "lib.a", *objects)
    for library, names in ("lib.so", ["gfx942", "gfx942#2"]), ("lib.a", ["a.o/gfx942", "b.o/gfx942"]):
        checked = [each for each in inputs(wavesched, tmp_path / library, status=1) if each["object"]["name"] in names]
        assert [hazards(each) for each in checked] == [[(name, "mfma-valu-read")] for name in "ab"]


@pytest.mark.parametrize("driver", ["--offload-new-driver", "--no-offload-new-driver"])
def test_bitcode_is_refused_with_its_cause(wavesched, tmp_path, driver):
    said = execute(wavesched, "hazards", "--check", hip(tmp_path, "k", "-fgpu-rdc", driver), status=2).stderr
    assert said.count("LLVM bitcode, as -fgpu-rdc") == 2


def test_an_offload_binary_may_hold_a_code_object(wavesched, tmp_path):
    path = assembled(tmp_path, f"k: {MFMA}\n{READ}")
    image = f"--image=file={path},triple=amdgcn-amd-amdhsa,arch=gfx942"
    run("llvm-offload-binary-22", "-o", tmp_path / "k.bin", image)
    embed = ["-Xclang", f"-fembed-offload-object={tmp_path / 'k.bin'}"]
    run("clang-22", "-x", "c", "-c", *embed, "-o", tmp_path / "host.o", "-", input="int x;")
    assert [hazards(each) for each in inputs(wavesched, tmp_path / "host.o", status=1)] == [[("k", "mfma-valu-read")]]


FUNCTIONS = f"""
.globl first, second, far
.protected first, second, far
.type first,@function
.type second,@function
first:
zz_start:
    {MFMA}
    s_cbranch_scc1 far
    s_nop 7
far:
    {READ}
    s_endpgm
label_0005:
    {MFMA}
    {READ}
    {MFMA}
.size first, .-first
.p2align 8
second:
    {READ}
    s_nop 7
    {MFMA}
    {READ}
    s_endpgm
"""


@pytest.mark.parametrize("link", [None, [], ["--strip-all"]])
def test_functions_come_from_the_symbols(wavesched, tmp_path, link):
    path = assembled(tmp_path, FUNCTIONS.replace(".size first, .-first", "").replace(".p2align", "s_endpgm\n.p2align"))
    if link is not None:
        run("ld.lld-22", "-shared", *link, "-o", tmp_path / "k.co", path)
        path = tmp_path / "k.co"
    [checked] = inputs(wavesched, path, status=1)
    assert [name for name, _ in hazards(checked)] == ["first", "first", "second"]
    assert len(checked["findings"][0]["path"]) == 1


def test_a_function_without_a_last_jump_ends_where_its_symbol_says(wavesched, tmp_path):
    [checked] = inputs(wavesched, assembled(tmp_path, FUNCTIONS), status=1)
    assert (checked["functions"], hazards(checked)[-1][0]) == (2, "second")


@pytest.mark.parametrize("machine", [0x40, 0x4B])
def test_gfx940_and_gfx941_are_gfx942(wavesched, tmp_path, machine):
    path = assembled(tmp_path, f"k: {MFMA}\n{READ}\ns_endpgm")
    image = bytearray(path.read_bytes())
    image[48] = machine
    path.write_bytes(image)
    [checked] = inputs(wavesched, path, "--cpu", "gfx942", status=1)
    assert checked["findings"][0]["needed"] == 7


def test_a_generic_target_is_checked_for_its_strictest_member(wavesched, tmp_path):
    path = assembled(tmp_path, f"k: {MFMA}\n{READ}\ns_endpgm", "gfx9-4-generic", "--amdhsa-code-object-version=6")
    for arguments, needed in ([], 8), (["--cpu", "gfx942"], 7):
        assert inputs(wavesched, path, *arguments, status=1)[0]["findings"][0]["needed"] == needed


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (".long -1", "at 0x4 in `k`: this data may be executed"),
        ("s_branch elsewhere", "cannot follow the jump to `elsewhere`"),
        ("s_setpc_b64 s[4:5]", "at 0x4 in `k`: cannot follow this jump"),
    ],
)
def test_code_that_is_not_understood_is_refused_at_its_address(wavesched, tmp_path, body, cause):
    path = assembled(tmp_path, f".globl k, elsewhere\nk: s_nop 0\n{body}\ns_endpgm\n.data\nelsewhere:")
    assert cause in execute(wavesched, "hazards", "--check", path, status=2).stderr
