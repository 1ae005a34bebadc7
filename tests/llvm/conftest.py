"""Fixtures for the checks against LLVM. They need the release build, and what .ci/run installs."""

import fcntl
import importlib
import os
import shlex
import sys
from pathlib import Path

import pytest
from support import ROOT, run
from triton import knobs

MARKS_BY_FIXTURE = {"llvm_tests": pytest.mark.external, "plugin": pytest.mark.slow}


# First, so that `-m` sees the marks.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for fixture in MARKS_BY_FIXTURE.keys() & item.fixturenames:
            item.add_marker(MARKS_BY_FIXTURE[fixture])


@pytest.fixture(scope="session")
def wavesched():
    binary = ROOT / "target/release/wavesched"
    assert binary.exists(), "run `cargo build --release` first"
    return binary


@pytest.fixture(scope="session")
def corpus():
    run(sys.executable, ROOT / "corpus/build.py")
    return ROOT / "target/corpus"


@pytest.fixture(scope="session")
def llvm_tests():
    advice = "set WAVESCHED_EXTERNAL as CONTRIBUTING.md says, or pass -m 'not external'"
    assert os.environ.get("WAVESCHED_EXTERNAL"), advice
    folder = Path(os.environ["WAVESCHED_EXTERNAL"], "llvm-tests").resolve()
    assert folder.is_dir(), advice
    return folder


@pytest.fixture(scope="session")
def plugin(wavesched, tmp_path_factory):
    built = tmp_path_factory.mktemp("plugin") / "it's a plugin.so"
    where = ["--build-dir", ROOT / "target", "-o", built]
    # Parallel workers share the intermediate files, so all but the first only link.
    with (ROOT / "target/plugin.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run(wavesched, "plugin", "build", "--llvm-config", "llvm-config-22", *where)
    return built


@pytest.fixture(scope="session")
def flags(wavesched, plugin):
    def printed(tool, *options):
        return shlex.split(run(wavesched, "plugin", "flags", plugin, "--quoted", "--for", tool, "--", *options))

    return printed


@pytest.fixture(scope="session")
def faults():
    return ROOT / "tests/llvm/faults"


@pytest.fixture
def hook(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "integrations/python")
    module = importlib.import_module("wavesched.triton")
    monkeypatch.setattr(knobs.runtime, "add_stages_inspection_hook", None)
    with knobs.cache.scope():
        knobs.cache.dir = str(tmp_path / "cache")
        yield module
    module.uninstall()
