"""The final assembly of both routes under llvm-mca, beside a stock compile."""

import shlex

import pytest
from final_slots import loop_slots
from support import cpu_of, judge, run

STOCK = ["llc-22", "-O3", "-mtriple=amdgcn-amd-amdhsa", "-o", "-"]


@pytest.mark.parametrize(("objective", "most_stalls", "most_slower"), [("hints", 0.7, 3), ("cycles", 0.5, 0)])
@pytest.mark.parametrize("route", ["compile", "plugin"])
def test_stalls_and_registers(wavesched, plugin, shared, tmp_path, route, objective, most_stalls, most_slower):
    log = tmp_path / "log"
    in_llc = [f"-load={plugin}", "-misched=wavesched", f"-wavesched-objective={objective}", "-verify-machineinstrs"]
    command = {
        "compile": [wavesched, "compile", "--cpu", "{cpu}", "--objective", objective, "{}"],
        "plugin": [*STOCK, "-mcpu={cpu}", *in_llc, "{}"],
    }[route]
    logged = ["sh", "-c", f'exec "$@" 2>>{shlex.quote(str(log))}', "sh", *command]
    figures = judge(shared, shared / "corpus/clang/ll", "--", *logged)
    assert [figures[name] for name in ("files", "more_spills", "lower_occupancy")] == [31, 0, 0]
    assert figures["stalls"] <= most_stalls
    assert figures["slower"] <= most_slower
    assert log.read_text().count("falls back") <= 3, log.read_text()
    assert "nothing is scheduled after" not in log.read_text()


def test_compiled_loops_fill_as_many_slots_as_stock(wavesched, shared):
    gains = {}
    for source in sorted((shared / "corpus/clang/ll").iterdir()):
        ours, stock = run(wavesched, "compile", source), run(*STOCK, f"-mcpu={cpu_of(source)}", source)
        gains[source.name] = loop_slots(ours)[0] - loop_slots(stock)[0]
    assert min(gains.values()) >= 0 < max(gains.values()), gains
