//! Seeded MIR whose blocks each hold two stores through randomly computed pointers.

use std::fmt::Write;

use fastrand::Rng;

const PREAMBLE: &str = r#"--- |
  %S = type { i8, i32, <2 x float>, [3 x half] }
  @A = addrspace(3) global [65536 x i8] poison
  @B = addrspace(3) global [65536 x i8] poison
  declare i32 @llvm.amdgcn.workitem.id.x()
  !0 = !{!"root"}
  !1 = !{!"char", !0, i64 0}
  !2 = !{!"int", !1, i64 0}
  !3 = !{!"float", !1, i64 0}
  !4 = !{!"inner", !2, i64 0, !2, i64 4, !3, i64 8}
  !5 = !{!"outer", !3, i64 0, !4, i64 4}
  !10 = !{!1, !1, i64 0}
  !11 = !{!2, !2, i64 0}
  !12 = !{!3, !3, i64 0}
  !13 = !{!4, !2, i64 0}
  !14 = !{!4, !2, i64 4}
  !15 = !{!5, !2, i64 8}
  !16 = !{!5, !3, i64 0}
  !20 = distinct !{!20}
  !21 = distinct !{!21}
  !22 = distinct !{!22, !20}
  !23 = distinct !{!23, !20}
  !24 = distinct !{!24, !21}
  !30 = !{!22}
  !31 = !{!23}
  !32 = !{!22, !23}
  !33 = !{!24, !22}
  !34 = !{!24}
"#;
const ARGUMENTS: &str = "ptr addrspace(1) noalias %a, ptr addrspace(1) noalias %b, ptr addrspace(1) %g, \
                         ptr addrspace(3) %l, ptr %f, i16 %s, i32 %x, i32 %y, i64 %z, i1 %c";
const ROOTS: [(&str, u32); 7] = [("%a", 1), ("%b", 1), ("%g", 1), ("%l", 3), ("@A", 3), ("@B", 3), ("%f", 0)];
const CONSTANTS: [i32; 18] = [1, 2, 3, 4, 8, 12, 15, 16, 32, 63, 64, 255, 256, 4096, 32767, -1, -4, -16];

struct Kernel<'r> {
    rng: &'r mut Rng,
    code: String,
    /// Names, with their widths or address spaces.
    integers: Vec<(String, u32)>,
    pointers: Vec<(String, u32)>,
}

pub fn module(seed: u64, functions: usize) -> String {
    let (mut rng, mut ir, mut mir) = (Rng::with_seed(seed), PREAMBLE.to_owned(), String::new());
    for number in 0..functions {
        let named = |(name, number): (&str, u32)| (name.to_owned(), number);
        let pointers = (0..rng.usize(1..4)).map(|_| named(rng.choice(ROOTS).unwrap())).collect();
        let integers = [("%s", 16), ("%x", 32), ("%y", 32), ("%z", 64), ("%id", 32)].map(named).into();
        let code = "    %id = call range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()\n".to_owned();
        let mut kernel = Kernel { rng: &mut rng, code, integers, pointers };
        // Metadata that denies an overlap which holds on both arms of a select is undefined behaviour.
        let has_selects = number % 2 == 0;
        (0..kernel.rng.usize(2..15)).for_each(|_| kernel.add_integer());
        (0..kernel.rng.usize(4..19)).for_each(|_| kernel.add_pointer(has_selects));
        writeln!(
            ir,
            "  define amdgpu_kernel void @k{number}({ARGUMENTS}) {{\n{}    ret void\n  }}",
            kernel.code
        )
        .unwrap();
        writeln!(mir, "---\nname: k{number}\ntracksRegLiveness: true\nbody: |").unwrap();
        for block in 0..16 {
            writeln!(
                mir,
                "  bb.{block}:\n{}\n{}",
                kernel.store(1, !has_selects),
                kernel.store(2, !has_selects)
            )
            .unwrap();
        }
        mir += "    S_ENDPGM 0\n...\n";
    }
    ir + "...\n" + &mir
}

/// One of the values of a kind, most often a recent one.
fn recent(rng: &mut Rng, values: &[(String, u32)], kind: Option<u32>) -> (String, u32) {
    let fitting: Vec<_> =
        values.iter().rev().filter(|value| kind.is_none_or(|kind| kind == value.1)).collect();
    fitting[rng.usize(..fitting.len()).min(rng.usize(..fitting.len()))].clone()
}

impl Kernel<'_> {
    fn pick<T: Copy, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices[self.rng.usize(..N)]
    }

    fn define(&mut self, expression: &str) -> String {
        let name = format!("%v{}", self.code.len());
        writeln!(self.code, "    {name} = {expression}").unwrap();
        name
    }

    fn operand(&mut self, bits: u32) -> String {
        if self.rng.bool() {
            self.pick(CONSTANTS).to_string()
        } else {
            recent(self.rng, &self.integers, Some(bits)).0
        }
    }

    fn add_integer(&mut self) {
        let (left, bits) = recent(self.rng, &self.integers, None);
        let (right, flags) = (self.operand(bits), self.pick(["", "", "nuw", "nsw", "nuw nsw"]));
        let (shift, cast) = (self.rng.u32(..9), self.pick(["zext", "sext", "zext nneg"]));
        let (expression, bits) = match self.rng.u32(..12) {
            0 | 1 if bits < 64 => (format!("{cast} i{bits} {left} to i{}", bits * 2), bits * 2),
            2 if bits > 16 => (format!("trunc i{bits} {left} to i{}", bits / 2), bits / 2),
            3 => (format!("select i1 %c, i{bits} {left}, i{bits} {right}"), bits),
            4 => (format!("shl {flags} i{bits} {left}, {shift}"), bits),
            5 => (format!("lshr i{bits} {left}, {shift}"), bits),
            6..9 => (
                format!("{} i{bits} {left}, {right}", self.pick(["and", "and", "or", "or disjoint", "xor"])),
                bits,
            ),
            _ => {
                (format!("{} {flags} i{bits} {left}, {right}", self.pick(["add", "add", "sub", "mul"])), bits)
            }
        };
        let name = self.define(&expression);
        self.integers.push((name, bits));
    }

    fn index(&mut self) -> String {
        let bits = self.pick([16, 32, 32, 64]);
        format!(", i{bits} {}", self.operand(bits))
    }

    fn add_pointer(&mut self, has_selects: bool) {
        let (base, space) = recent(self.rng, &self.pointers, None);
        let typed = format!("ptr addrspace({space})");
        let (expression, space) = match self.rng.u32(..16) {
            0 if space != 0 => (format!("addrspacecast {typed} {base} to ptr"), 0),
            1 | 2 if has_selects => {
                let other = recent(self.rng, &self.pointers, Some(space)).0;
                (format!("select i1 %c, {typed} {base}, {typed} {other}"), space)
            }
            _ => {
                let element =
                    self.pick(["i8", "i8", "half", "float", "<4 x float>", "<3 x i32>", "[7 x i16]", "%S"]);
                let inner = match element {
                    "[7 x i16]" => self.index(),
                    "%S" => format!(", i32 {}", self.rng.u32(..4)),
                    _ => String::new(),
                };
                let (flags, index) = (self.pick(["", "inbounds", "inbounds nuw"]), self.index());
                (format!("getelementptr {flags} {element}, {typed} {base}{index}{inner}"), space)
            }
        };
        let name = self.define(&expression);
        self.pointers.push((name, space));
    }

    fn store(&mut self, register: u32, has_metadata: bool) -> String {
        let (pointer, space) = recent(self.rng, &self.pointers, None);
        let mut place = pointer.replace('%', "%ir.") + self.pick(["", "", "", "", " + 4", " + 16"]);
        if has_metadata && self.rng.bool() {
            write!(place, ", !tbaa !{}", self.rng.u32(10..17)).unwrap();
        }
        if has_metadata && self.rng.bool() {
            write!(place, ", !alias.scope !{}, !noalias !{}", self.rng.u32(30..35), self.rng.u32(30..35))
                .unwrap();
        }
        format!(
            "    FLAT_STORE_DWORD undef %{register}:vreg_64_align2, undef %0:vgpr_32, 0, 0, implicit $exec, \
             implicit $flat_scr :: (store (s{}) into {place}, addrspace {space})",
            self.pick([8, 16, 32, 32, 64, 128])
        )
    }
}
