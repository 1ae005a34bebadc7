"""Prints IR for gfx1201: a scratch variable, and a far branch across which every SGPR is live.

Right: the emergency save has a slot of its own, as in stock. Without scavengeFI, it lands on the variable.
"""

regs = [(f"s[{n}:{n + 1}]", "i64") for n in range(0, 104, 2) if n != 32] + [("s104", "i32"), ("vcc_lo", "i32")]
print("""target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(i32 %n) "target-cpu"="gfx1201" {
  %slot = alloca i32, addrspace(5)
  store volatile i32 1234, ptr addrspace(5) %slot""")
for i, (r, t) in enumerate(regs):
    print(f'  %r{i} = call {t} asm sideeffect "", "={{{r}}}"()')
print("""  %c = call i32 asm sideeffect "s_mov_b32 $0, 0", "={m0}"()
  %z = icmp eq i32 %c, 0
  br i1 %z, label %far, label %long
long:
  call void asm sideeffect ".space 140000", ""()
  br label %far
far:""")
for i, (r, t) in enumerate(regs):
    print(f'  call void asm sideeffect "", "{{{r}}}"({t} %r{i})')
print("""  %v = load volatile i32, ptr addrspace(5) %slot
  store volatile i32 %v, ptr addrspace(1) null
  ret void
}""")
