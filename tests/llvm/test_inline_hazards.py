"""Hazards that start or end in inline assembly, which llc leaves to luck, are padded on every way into it."""

import pytest
from support import execute, run

KERNEL = """
define amdgpu_kernel void @mixed(ptr addrspace(1) %p, <4 x half> %a) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr <4 x float>, ptr addrspace(1) %p, i32 %t
  %d = call <4 x float> asm "v_mfma_f32_16x16x16_f16 $0, $1, $1, 0", "=&v,v"(<4 x half> %a)
  %sum = fadd <4 x float> %d, %d
  store <4 x float> %sum, ptr addrspace(1) %own
  ret void
}
"""
LLC = ["llc-22", "-O3", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-verify-machineinstrs"]


def findings(wavesched, assembly):
    return execute(wavesched, "hazards", "--check", "-", input=assembly, status=None).stderr.count(": error: ")


@pytest.mark.parametrize("route", ["plugin", "llc-22", "llc-19"])
def test_the_result_of_assembly_is_waited_for(wavesched, plugin, route):
    assert findings(wavesched, run(*LLC, input=KERNEL)) > 0
    by_plugin = [*LLC, f"-load={plugin}", "-misched=wavesched"]
    by_compile = [wavesched, "compile", "--cpu=gfx942", f"--llc={route}", "-", "--", "-verify-machineinstrs"]
    ours = execute(*(by_plugin if route == "plugin" else by_compile), input=KERNEL)
    assert "warning" not in ours.stderr
    assert findings(wavesched, ours.stdout) == 0
