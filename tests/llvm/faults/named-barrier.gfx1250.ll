; Right: k.num_named_barrier is at least 1, as in stock.
; A kernel with a named barrier that also makes an indirect call.
target triple = "amdgcn-amd-amdhsa"
@bar = internal addrspace(3) global target("amdgcn.named.barrier", 0) poison
define amdgpu_kernel void @k(ptr %f) "target-cpu"="gfx1250" {
  call void @llvm.amdgcn.s.barrier.signal.var(ptr addrspace(3) @bar, i32 4)
  call void @llvm.amdgcn.s.barrier.join(ptr addrspace(3) @bar)
  call void @llvm.amdgcn.s.barrier.wait(i16 1)
  call void %f()
  ret void
}
