"""The final assembly of both routes, executed and simulated beside a stock compile."""

import shlex
import sys

import pytest
from final_slots import loop_slots
from support import cpu_of, judge, run

STOCK = ["llc-22", "-O3", "-mtriple=amdgcn-amd-amdhsa", "-o", "-"]


@pytest.fixture
def judged(wavesched, plugin, shared, tmp_path):
    """The judge's figures for a folder of IR, and all that the route wrote to standard error."""

    def figures(folder, route, objective):
        log = tmp_path / "log"
        in_llc = [f"-load={plugin}", "-misched=wavesched", f"-wavesched-objective={objective}"]
        command = {
            "compile": [wavesched, "compile", "--cpu", "{cpu}", "--objective", objective, "{}"],
            "plugin": [*STOCK, "-mcpu={cpu}", *in_llc, "-verify-machineinstrs", "{}"],
        }[route]
        logged = ["sh", "-c", f'exec "$@" 2>>{shlex.quote(str(log))}', "sh", *command]
        return judge(shared, folder, "--", *logged), log.read_text()

    return figures


@pytest.fixture(scope="module")
def unseen(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    run(sys.executable, shared / "corpus/fresh_shapes.py", 13, 100, folder)
    return folder / "ll"


@pytest.mark.parametrize(("objective", "most_stalls", "most_slower"), [("hints", 0.6, 1), ("cycles", 0.5, 2)])
@pytest.mark.parametrize("route", ["compile", "plugin"])
def test_the_corpus_gives_stocks_results_with_fewer_stalls(judged, shared, route, objective, most_stalls, most_slower):
    figures, log = judged(shared / "corpus/clang/ll", route, objective)
    assert figures["executed"] == figures["files"] == 31
    assert [figures[name] for name in ("faulty", "more_spills", "lower_occupancy")] == [0, 0, 0]
    assert figures["stalls"] <= most_stalls
    assert figures["slower"] <= most_slower
    assert log.count("falls back") <= 3, log
    assert "nothing is scheduled after" not in log


@pytest.mark.parametrize("objective", ["hints", "cycles"])
@pytest.mark.parametrize("route", ["compile", "plugin"])
def test_unseen_shapes_give_stocks_results(judged, unseen, route, objective):
    figures, log = judged(unseen, route, objective)
    assert [figures[name] for name in ("files", "executed", "faulty")] == [100, 100, 0]
    assert log.count("falls back") <= 20, log


def test_compiled_loops_fill_as_many_slots_as_stock(wavesched, shared):
    gains = {}
    for source in sorted((shared / "corpus/clang/ll").iterdir()):
        ours, stock = run(wavesched, "compile", source), run(*STOCK, f"-mcpu={cpu_of(source)}", source)
        gains[source.name] = loop_slots(ours)[0] - loop_slots(stock)[0]
    assert min(gains.values()) >= 0 < max(gains.values()), gains
