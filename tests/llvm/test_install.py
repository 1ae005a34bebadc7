"""Each way to install, outside the checkout, followed by the main job. The git routes take the last commit."""

import json
import os
import shutil
import sys
import tarfile

import pytest
import support
from support import ROOT

pytestmark = pytest.mark.slow

HOOK = """
import build_triton, wavesched.triton
wavesched.triton.install()
cases = build_triton.load_cases()
kernel = build_triton.compile_case(next(case for case in cases if case.name.startswith("softmax")))
print(wavesched.find_binary(), kernel.metadata.wavesched["functions"][0]["function"])
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside")
    # The four builds share their dependencies. They check packaging, which optimisation would only slow.
    build = {"CARGO_TARGET_DIR": str(folder / "target")}
    build |= {"CARGO_PROFILE_RELEASE_LTO": "off", "CARGO_PROFILE_RELEASE_OPT_LEVEL": "0"}

    def call(*words, cwd=folder, **variables):
        environment = {**os.environ, **build, **variables}
        return support.run(*words, cwd=cwd, env=environment)

    yield call
    shutil.rmtree(folder)


@pytest.fixture
def check_main_job(run, tmp_path):
    def check(binary):
        source = shutil.copy(ROOT / "examples/attention.gfx942.mir", tmp_path)
        mir = run(binary, "schedule", source, "--report", tmp_path / "report.json")
        regions = json.loads((tmp_path / "report.json").read_text())["regions"]
        assert sum(region["filled"] for region in regions) > sum(region["before"]["filled"] for region in regions)
        assert "V_MFMA" in mir

    return check


@pytest.fixture
def check_pip(run, check_main_job, tmp_path):
    def check(requirement):
        venv = tmp_path / "venv"
        run(sys.executable, "-m", "venv", venv)
        run(venv / "bin/pip", "install", requirement)
        check_main_job(venv / "bin/wavesched")
        (packages,) = venv.glob("lib/*/site-packages")
        assert (packages / "wavesched/py.typed").exists()
        assert list(packages.glob("wavesched-*.dist-info/licenses/NOTICE"))
        # This interpreter has Triton, and takes wavesched from the new environment.
        variables = {"PYTHONPATH": f"{packages}:{ROOT / 'corpus'}", "TRITON_CACHE_DIR": str(tmp_path / "cache")}
        printed = run(sys.executable, "-c", HOOK, **variables)
        assert printed == f"{(venv / 'bin/wavesched').resolve()} softmax\n"

    return check


def test_cargo_install_from_a_packaged_crate(run, check_main_job, corpus, tmp_path):
    run("cargo", "package", "--no-verify", "--allow-dirty", "--target-dir", tmp_path, cwd=ROOT)
    (crate,) = tmp_path.glob("package/*.crate")
    with tarfile.open(crate) as archive:
        archive.extractall(tmp_path, filter="data")
    shipped = {path.name for path in (tmp_path / crate.stem).iterdir()}
    assert "NOTICE" in shipped and not shipped & {"judge", "corpus"}
    run("cargo", "install", "--locked", "--path", tmp_path / crate.stem, "--root", tmp_path)
    shutil.rmtree(tmp_path / crate.stem)
    check_main_job(tmp_path / "bin/wavesched")

    # With its source gone, the program still builds the plugin, from the manifest that packaging rewrote.
    run(tmp_path / "bin/wavesched", "plugin", "build", "--llvm-config", "llvm-config-22", "--build-dir", "target")
    flags = run(tmp_path / "bin/wavesched", "plugin", "flags", "--for", "llc").split()
    kernel = corpus / "clang/ll/gemm_64x64.gfx942.ll"
    assert json.loads(run("llc-22", *flags, "-wavesched-report=-", kernel, "-o", "gemm.s"))["functions"]


def test_cargo_install_from_git(run, check_main_job, tmp_path):
    run("cargo", "install", "--locked", "--git", ROOT.as_uri(), "wavesched", "--root", tmp_path)
    check_main_job(tmp_path / "bin/wavesched")


def test_pip_install_of_a_wheel(run, check_pip, tmp_path):
    run(sys.executable, "-m", "maturin", "build", "--release", "--manifest-path", ROOT / "Cargo.toml", "-o", tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    check_pip(wheel)


def test_pip_install_from_git(check_pip):
    check_pip(f"git+{ROOT.as_uri()}")
