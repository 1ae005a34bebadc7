"""Fixtures for the checks against LLVM. They need the release build, LLVM 19 and 22, and the shared folder."""

import importlib
import os
import shlex
from pathlib import Path

import pytest
from support import run
from triton import knobs

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def wavesched():
    binary = ROOT / "target/release/wavesched"
    assert binary.exists(), "run `cargo build --release` first"
    return binary


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("WAVESCHED_SHARED", ROOT.parent / "shared")).resolve()
    assert (folder / "judge/judge.py").exists(), "set WAVESCHED_SHARED to the folder with the judge and the corpus"
    return folder


@pytest.fixture(scope="session")
def plugin(wavesched, tmp_path_factory):
    built = tmp_path_factory.mktemp("plugin") / "it's a plugin.so"
    where = ["--build-dir", ROOT / "target", "-o", built]
    run(wavesched, "plugin", "build", "--llvm-config", "llvm-config-22", *where)
    return built


@pytest.fixture(scope="session")
def flags(wavesched, plugin):
    def printed(tool, *options):
        return shlex.split(run(wavesched, "plugin", "flags", plugin, "--quoted", "--for", tool, "--", *options))

    return printed


@pytest.fixture(scope="session")
def faults(shared):
    return shared / "faults/wrong-code"


@pytest.fixture
def hook(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "integrations/python")
    module = importlib.import_module("wavesched.triton")
    monkeypatch.setattr(knobs.runtime, "add_stages_inspection_hook", None)
    with knobs.cache.scope():
        knobs.cache.dir = str(tmp_path / "cache")
        yield module
    module.uninstall()
