"""The final assembly of both routes, executed and simulated beside a stock compile."""

import sys
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import product

import pytest
from final_code import OBJECTIVES, ROUTES
from final_slots import loop_slots
from support import ROOT, cpu_of, execute, run

import comparison
import judge

LLC = ["llc-22", "-O3", "-mtriple=amdgcn-amd-amdhsa", "-o", "-", "-verify-machineinstrs"]


@dataclass
class Builds:
    """What one route and objective made of a set."""

    results: list = field(default_factory=list)
    assembly: dict = field(default_factory=dict)
    log: str = ""

    def figures(self):
        for result in self.results:
            print(judge.row(result), *judge.remarks(result))
        print(figures := judge.summary(self.results))
        return figures


def judged(wavesched, plugin, folder):
    """By route and objective. A kernel's builds are judged in a row, so that the judge runs its stock build once."""
    builds = defaultdict(Builds)
    for stock in sorted(folder.glob("asm/*.s")):
        cpu, source, verdicts = cpu_of(stock), folder / f"ll/{stock.stem}.ll", {}
        for route, objective in product(ROUTES, OBJECTIVES):
            in_llc = [f"-load={plugin}", "-misched=wavesched", f"-wavesched-objective={objective}"]
            command = {
                "compile": [wavesched, "compile", "--cpu", cpu, "--objective", objective],
                "plugin": [*LLC, f"-mcpu={cpu}", *in_llc],
            }[route]
            done, own = execute(*command, source), builds[route, objective]
            if done.stdout not in verdicts:
                verdicts[done.stdout] = verdict(stock, done.stdout)
            own.results.append(verdicts[done.stdout])
            own.assembly[stock] = done.stdout
            own.log += done.stderr
    return builds


def verdict(stock, ours):
    try:
        return judge.Result(stock, final=comparison.compare(cpu_of(stock), stock, ours, stock.read_text()))
    except RuntimeError as error:
        return judge.Result(stock, order_faults=[str(error)])


@pytest.fixture(scope="module")
def known(wavesched, plugin, corpus):
    return judged(wavesched, plugin, corpus / "clang")


@pytest.fixture(scope="module")
def unseen(wavesched, plugin, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    run(sys.executable, ROOT / "corpus/fresh_shapes.py", 13, 100, folder)
    return judged(wavesched, plugin, folder)


@pytest.mark.parametrize(("objective", "most_stalls", "most_slower"), [("hints", 0.6, 1), ("cycles", 0.5, 2)])
@pytest.mark.parametrize("route", ROUTES)
def test_the_corpus_gives_stocks_results_with_fewer_stalls(known, route, objective, most_stalls, most_slower):
    figures, log = known[route, objective].figures(), known[route, objective].log
    assert figures["executed"] == figures["files"] == 31
    assert [figures[name] for name in ("faulty", "more_spills", "lower_occupancy")] == [0, 0, 0]
    assert figures["stalls"] <= most_stalls
    assert figures["slower"] <= most_slower
    assert log.count("falls back") <= 3, log
    assert "nothing is scheduled after" not in log


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("route", ROUTES)
def test_unseen_shapes_give_stocks_results(unseen, route, objective):
    figures, log = unseen[route, objective].figures(), unseen[route, objective].log
    assert [figures[name] for name in ("files", "executed", "faulty")] == [100, 100, 0]
    assert log.count("falls back") <= 20, log


def test_compiled_loops_fill_as_many_slots_as_stock(known):
    compiled = known["compile", "hints"].assembly
    gains = {stock.name: loop_slots(ours)[0] - loop_slots(stock.read_text())[0] for stock, ours in compiled.items()}
    assert min(gains.values()) >= 0 < max(gains.values()), gains
