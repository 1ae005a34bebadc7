"""The checks of waits and barriers, against stock builds and the judge's interpreter."""

import json
import re
import sys

import pytest
from support import ROOT, execute, run


def stock_builds(corpus):
    return sorted(corpus.glob("*/asm/*.gfx9*.s"))


def test_stock_builds_have_no_error(wavesched, corpus):
    summary = json.loads(run(wavesched, "hazards", "--check", "--report", "-", *stock_builds(corpus)))["summary"]
    assert (summary["checked"], summary["errors"]) == (35, 0)


@pytest.mark.slow
def test_every_weakened_wait_that_does_harm_is_found(wavesched, corpus):
    output = run(sys.executable, ROOT / "judge/wait_mutants.py", wavesched, *stock_builds(corpus), "--every", "100")
    counts = {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", output)}
    assert counts["found"] > 2000 and counts["found_harmful"] > 20
    assert counts["passed"] == counts["passed_harmless"]


def test_a_kernel_without_waits_is_repaired_in_all_but_its_races(wavesched, corpus):
    for kernel in stock_builds(corpus):
        stripped = re.sub(r"(?m)^\s*s_waitcnt .*\n", "", kernel.read_text())
        execute(wavesched, "hazards", "--check", "-", input=stripped, status=1)
        repaired = run(wavesched, "hazards", "-", input=stripped)
        left = json.loads(run(wavesched, "hazards", "--check", "--report", "-", "-", input=repaired))["findings"]
        assert all("race" in finding for finding in left), kernel.name
