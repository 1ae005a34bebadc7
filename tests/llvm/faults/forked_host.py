"""A JIT host: compiles in process, and again in each of three generations of children. Usage: forked_host.py PLUGIN

Right: every generation prints 0, and none hangs.
"""

import ctypes
import os
import signal
import sys
from ctypes import byref, c_void_p

TRIPLE = b"amdgcn-amd-amdhsa"
IR = b"define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %x) {\n store i32 %x, ptr addrspace(1) %p\n ret void\n}"

llvm = ctypes.CDLL("libLLVM.so.22.1", ctypes.RTLD_GLOBAL)
ctypes.CDLL(sys.argv[1])
for part in "TargetInfo", "Target", "TargetMC", "AsmPrinter":
    getattr(llvm, f"LLVMInitializeAMDGPU{part}")()
llvm.LLVMParseCommandLineOptions(2, (ctypes.c_char_p * 2)(b"jit", b"-misched=wavesched"), b"")
for name in "LLVMContextCreate", "LLVMCreateMemoryBufferWithMemoryRangeCopy", "LLVMCreateTargetMachine":
    getattr(llvm, name).restype = c_void_p


def build():
    module, target, error, output = (c_void_p() for _ in range(4))
    text = c_void_p(llvm.LLVMCreateMemoryBufferWithMemoryRangeCopy(IR, ctypes.c_size_t(len(IR)), b"k"))
    llvm.LLVMParseIRInContext(c_void_p(llvm.LLVMContextCreate()), text, byref(module), byref(error))
    llvm.LLVMSetTarget(module, TRIPLE)
    llvm.LLVMGetTargetFromTriple(TRIPLE, byref(target), byref(error))
    machine = c_void_p(llvm.LLVMCreateTargetMachine(target, TRIPLE, b"gfx942", b"", 3, 0, 0))
    return llvm.LLVMTargetMachineEmitToMemoryBuffer(machine, module, 0, byref(error), byref(output))


print("parent", build(), flush=True)
for generation in 1, 2, 3:
    if os.fork():
        os._exit(os.waitstatus_to_exitcode(os.wait()[1]))
    signal.alarm(15)
    print(generation, build(), flush=True)
os._exit(0)
