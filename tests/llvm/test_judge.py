"""The judge passes what is right and fails what is wrong, or else the tests that rest on it show nothing."""

import sys

import pytest
from support import ROOT, judge, run

KERNEL = "gemm_64x64.gfx942"


def test_a_stock_compile_is_level_with_itself(corpus):
    figures = judge(corpus / f"clang/ll/{KERNEL}.ll", "--", "cat", corpus / f"clang/asm/{KERNEL}.s")
    assert [figures[name] for name in ("faulty", "executed", "time", "stalls")] == [0, 1, 1, 1]


@pytest.mark.parametrize(
    ("kind", "suffix", "edit", "fault"),
    [
        ("asm", "s", "/s_waitcnt vmcnt/d", "touched before the wait"),
        ("asm", "s", "/s_barrier/d", "LDS race"),
        ("asm", "s", "0,/v_mfma/{/v_mfma/d}", "the result differs"),
        ("mir", "mir", "/^    S_BARRIER/d", "lost `S_BARRIER"),
        # Each barrier goes above the line before it.
        ("mir", "mir", r"/^    ATOMIC_FENCE/{N;s/\(.*\)\n\(    S_BARRIER\)/\2\n\1/}", "edge broken"),
    ],
)
def test_a_broken_build_is_a_fault(corpus, kind, suffix, edit, fault):
    path = corpus / f"clang/{kind}/{KERNEL}.{suffix}"
    assert fault in run(sys.executable, ROOT / "judge/judge.py", path, "--", "sed", edit, "{}", status=1)
