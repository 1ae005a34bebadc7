"""`wavesched explain` on the corpus: its causes, its advice applied to MIR and to HIP, and its page in Chromium."""

import html
import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

import pytest
from support import run

import build_clang

TWO_SCREENS = 100
CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1400,1000"
)
HINT = re.compile(r"^\s*(SCHED_GROUP_BARRIER|IGLP_OPT) ")
CALL = re.compile(r"__builtin_amdgcn_sched_group_barrier\((\w+), (\d+), (\d+)\);")
LOOP = re.compile(r"for \(int \w = 0; \w < (\d+);")

# Points at the first matrix instruction of the last order, zooms, and writes down what the page shows.
PROBE = """<script>
const frame = canvas.getBoundingClientRect(), last = panels.at(-1);
const [first, time] = last.order.issues.find(([step]) => trace.steps[step].lane === 0);
const at = { clientX: frame.left + xOf(time + 1), clientY: frame.top + laneTop(last, first) + LANE / 2 };
canvas.dispatchEvent(new PointerEvent("pointermove", at));
const pixels = new Uint32Array(backdrop.getContext("2d").getImageData(0, 0, width, height).data.buffer);
const seen = {
  selected: byId("traces").selectedOptions[0].textContent,
  function: byId("function").textContent,
  orders: panels.map(panel => panel.order.name),
  steps: trace.steps.length,
  figures: byId("figures").textContent,
  legend: byId("legend").textContent,
  detail: detail.hidden ? "" : detail.textContent,
  colors: new Set(pixels).size,
  injected: document.querySelectorAll("img").length,
  requests: performance.getEntriesByType("resource").length,
};
byId("in").click();
seen.zoom = cycles / view.span;
document.body.replaceChildren(element("output", JSON.stringify(seen)));
</script>"""


def kernel(corpus: Path, name: str) -> Path:
    [path] = (corpus / "clang/mir").glob(f"{name}.*.mir")
    return path


def advised(text: str) -> list[str]:
    """The source code under each `help:`."""
    return re.findall(r"^help: .*\n +solved again: .*\n((?:    [^`\n]*\n)+)", text, re.MULTILINE)


def unrolled(code: str) -> list[str]:
    """Advised source code as MIR."""
    bodies: list[list[str]] = [[]]
    repeats: list[int] = []
    for line in code.splitlines():
        if call := CALL.search(line):
            bodies[-1].append(f"    SCHED_GROUP_BARRIER {int(call[1], 0)}, {call[2]}, {call[3]}")
        elif loop := LOOP.search(line):
            bodies.append([])
            repeats.append(int(loop[1]))
        elif line.strip() == "}":
            body = bodies.pop()
            bodies[-1] += body * repeats.pop()
    return bodies[0]


def with_groups(mir: str, groups: list[str]) -> str:
    """The MIR of a kernel with hints in one region, with these groups at the end of that region instead."""
    lines = mir.splitlines()
    last = max(number for number, line in enumerate(lines) if HINT.match(line))
    ends = re.compile(r"\s*(SCHED_BARRIER 0|S_CBRANCH|S_BRANCH)")
    end = next(number for number in range(last, len(lines)) if ends.match(lines[number]))
    return "\n".join([line for line in lines[:end] if not HINT.match(line)] + groups + lines[end:]) + "\n"


def in_browser(page: Path) -> Any:
    chromium = shutil.which("chromium")
    assert chromium, "install chromium"
    probed = page.with_name("probed.html")
    probed.write_text(page.read_text().replace("</body>", PROBE + "</body>"))
    flags = [*CHROMIUM_FLAGS.split(), f"--user-data-dir={page.parent / 'profile'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    output = re.search("<output>(.*)</output>", run(chromium, *flags, "--dump-dom", probed.as_uri(), timeout=120))
    assert output, "the page's script failed"
    return json.loads(html.unescape(output[1]))


def test_every_kernel_fits_two_screens_and_matches_schedule(wavesched: Path, corpus: Path, tmp_path: Path) -> None:
    kernels = sorted(corpus.glob("clang/mir/*.mir")) + sorted(corpus.glob("triton/mir-lines/*.mir"))
    assert len(kernels) >= 43
    for path in kernels:
        text = run(wavesched, "explain", path, "--report", tmp_path / "explained.json")
        assert len(text.splitlines()) <= TWO_SCREENS, path.name
        report = run(wavesched, "schedule", path, "-o", tmp_path / "out.mir", "--report", "-")
        assert (tmp_path / "explained.json").read_text() == report, path.name
        empty = sum(region["asked"] - region["filled"] for region in json.loads(report)["regions"])
        complete = run(wavesched, "explain", "--all", path) if empty else text
        assert sum(map(int, re.findall(r"^warning: (\d+) slots? .*empty", complete, re.MULTILINE))) == empty, path.name


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("gemm_stale_large", ["MFMA: asked 32, the region has 16", "DS_READ: asked 16, the region has 8"]),
        ("gemm_stale_small", ["MFMA: asked 32, the region has 48", "DS_WRITE: asked 8, the region has 10"]),
        ("gemm_64x64", ["1 slot stays empty: dependences forbid", "overwrites a register that it reads"]),
        ("attention_debug_info", ["--> src/attention.hip:43:7", "group<MFMA, M::Issues, pv_sync>();"]),
    ],
)
def test_the_cause_is_named(wavesched: Path, corpus: Path, name: str, expected: list[str]) -> None:
    text = run(wavesched, "explain", "--deny-unfilled", kernel(corpus, name), status=1)
    assert [part for part in expected if part not in text] == [], text


def test_barriers_at_the_top_of_the_loop(wavesched: Path, corpus: Path) -> None:
    lines = kernel(corpus, "gemm_128x128").read_text().splitlines()
    hints, rest = [line for line in lines if HINT.match(line)], [line for line in lines if not HINT.match(line)]
    header = next(number for number, line in enumerate(rest) if line.startswith("  bb.1"))
    top = next(number for number in range(header, len(rest)) if "ATOMIC_FENCE" in rest[number])
    text = run(wavesched, "explain", "-", input="\n".join(rest[:top] + hints + rest[top:]) + "\n")
    assert "the barriers stand at the top of the loop" in text


@pytest.mark.parametrize(
    "name",
    [
        "gemm_stale_large",
        "gemm_stale_small",
        "gemm_64x64",
        "gemm_128x64",
        "gemm_broad_masks",
        "gemm_wmma",
        "attention_d64",
        "attention_d128_causal",
        "dequant_fp8",
    ],
)
def test_advice_applied_to_the_mir_passes(wavesched: Path, corpus: Path, name: str) -> None:
    path = kernel(corpus, name)
    run(wavesched, "schedule", "--deny-unfilled", path, status=1)
    suggestions = advised(run(wavesched, "explain", "--all", path))
    assert suggestions
    for code in suggestions:
        run(wavesched, "schedule", "--deny-unfilled", "-", input=with_groups(path.read_text(), unrolled(code)))


@pytest.mark.parametrize("name", ["gemm_stale_large", "gemm_stale_small"])
def test_advice_pasted_into_the_source_passes(wavesched: Path, corpus: Path, name: str) -> None:
    folder = build_clang.SOURCES / "src"
    [case] = [row for row in build_clang.load_cases() if row["name"] == name]
    clang = [*build_clang.CLANG.split(), f"--offload-arch={case['cpu']}", *case["defines"].split(), f"-I{folder}"]
    source = (folder / case["source"]).read_text()
    run(wavesched, "compile", "--deny-unfilled", "-", input=run(*clang, "-", "-o", "-", input=source), status=1)
    suggestions = advised(run(wavesched, "explain", "--all", kernel(corpus, name)))
    assert suggestions
    for code in suggestions:
        ir = run(*clang, "-", "-o", "-", input=source.replace("schedule<HINT>();", f"\n{code}sched_barrier();"))
        assert ir.count("call void @llvm.amdgcn.sched.group.barrier") == len(unrolled(code))
        run(wavesched, "compile", "--deny-unfilled", "-", input=ir)


def test_the_page_opens_on_the_loop_and_keeps_names_as_text(wavesched: Path, corpus: Path, tmp_path: Path) -> None:
    name = "</script><img src=x><!--"
    mir = re.sub(r"(?m)^name: +gemm$", f"name: '{name}'", kernel(corpus, "gemm_64x64").read_text())
    run(wavesched, "explain", "--cpu", "gfx942", "-", "--html", tmp_path / "page.html", input=mir)
    seen = in_browser(tmp_path / "page.html")
    assert seen["selected"].startswith("loop bb.1 · ") and seen["selected"].endswith(name)
    assert seen["function"] == f"{name} (gfx942)"
    assert (seen["injected"], seen["requests"], seen["zoom"]) == (0, 0, 2)
    assert seen["orders"] == ["Input order", "New order"]
    assert "Slots filled, of 32" in seen["figures"]
    assert "LDS wait" in seen["legend"]
    assert "V_MFMA" in seen["detail"]
    assert "Needed by" in seen["detail"]


def test_llvms_assembly_has_a_timeline(wavesched: Path, corpus: Path, tmp_path: Path) -> None:
    assembly = (corpus / "clang/asm/gemm_64x64.gfx942.s").read_text()
    text = run(wavesched, "explain", "-", "--html", tmp_path / "page.html", input=assembly)
    assert re.search(r"s_waitcnt.*LDS wait, on ds_", text)
    seen = in_browser(tmp_path / "page.html")
    assert seen["orders"] == ["As written"]
    assert "v_mfma" in seen["detail"]


def test_a_page_of_5000_instructions_works(wavesched: Path, tmp_path: Path) -> None:
    body = "ds_read_b64 v[2:3], v0\ns_waitcnt lgkmcnt(0)\nv_mfma_f32_16x16x16_f16 a[0:3], v[2:3], v[2:3], a[0:3]\n"
    assembly = "f:\n.Loop:\n" + (body + "v_add_u32 v0, 4, v0\n") * 1250 + "s_cbranch_scc1 .Loop\ns_endpgm\n"
    run(wavesched, "explain", "--cpu", "gfx942", "-", "--html", tmp_path / "page.html", input=assembly)
    seen = in_browser(tmp_path / "page.html")
    assert seen["steps"] == 5001
    assert "v_mfma" in seen["detail"]
    assert seen["colors"] > 10
