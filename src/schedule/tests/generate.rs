//! Random functions: an entry, a loop, a conditional block and an exit, with every kind of dependence.

use fastrand::Rng;

struct Generator<'a> {
    rng: &'a mut Rng,
    lines: Vec<String>,
    next: u32,
    /// Operands that hold a value on every path to here.
    vectors: Vec<String>,
    scalars: Vec<String>,
    pairs: Vec<String>,
}

pub fn function(rng: &mut Rng) -> String {
    let (vectors, scalars) = (vec!["%0".to_owned()], vec!["%1".to_owned()]);
    let mut code = Generator { rng, lines: Vec::new(), next: 2, vectors, scalars, pairs: Vec::new() };
    code.push("bb.0:\n%0:vgpr_32 = COPY $vgpr0\n%1:sreg_32 = COPY $sgpr0");
    code.instructions();
    // Enough cheap values, wanted only at the end, to make sinking them worth a try.
    let held: Vec<String> = (0..code.rng.usize(..90)).map(|_| code.cheap_value()).collect();
    code.push("bb.1:");
    code.instructions();
    code.push("S_CMP_LT_U32 %1, 7, implicit-def $scc\nS_CBRANCH_SCC1 %bb.1, implicit killed $scc\nbb.2:");
    code.push("S_CMP_LT_U32 %1, 9, implicit-def $scc\nS_CBRANCH_SCC1 %bb.4, implicit killed $scc\nbb.3:");
    let known = (code.vectors.clone(), code.scalars.clone(), code.pairs.clone());
    code.instructions();
    if let Some(value) = held.first() {
        code.store(value.clone());
    }
    (code.vectors, code.scalars, code.pairs) = known;
    code.push("bb.4:");
    code.instructions();
    held.into_iter().for_each(|value| code.store(value));
    let results: Vec<_> = (0..4).map(|_| format!(", implicit {}", code.vector())).collect();
    code.push(&format!("S_ENDPGM 0{}", results.concat()));
    super::mir(&code.lines.join("\n"))
}

impl Generator<'_> {
    fn push(&mut self, line: &str) {
        self.lines.push(line.to_owned());
    }

    fn fresh(&mut self) -> String {
        self.next += 1;
        format!("%{}", self.next)
    }

    fn vector(&mut self) -> String {
        self.vectors[self.rng.usize(..self.vectors.len())].clone()
    }

    fn scalar(&mut self) -> String {
        self.scalars[self.rng.usize(..self.scalars.len())].clone()
    }

    fn cheap_value(&mut self) -> String {
        let (result, number) = (self.fresh(), self.next);
        let input = if self.rng.u8(..4) == 0 { self.vector() } else { "%0".to_owned() };
        let line = match self.rng.u8(..8) {
            0 => format!(
                "{result}:vgpr_32 = DS_READ_B32_gfx9 {input}, 4, 0, implicit $exec :: (load (s32), addrspace 3)"
            ),
            1..=3 => format!("{result}:vgpr_32 = V_MOV_B32_e32 {number}, implicit $exec"),
            _ => format!("{result}:vgpr_32 = V_ADD_U32_e32 {number}, {input}, implicit $exec"),
        };
        self.push(&line);
        result
    }

    fn store(&mut self, value: String) {
        let (address, offset) = (self.vector(), 4 * self.rng.u8(..3));
        self.push(&format!(
            "DS_WRITE_B32_gfx9 {address}, {value}, {offset}, 0, implicit $exec :: (store (s32), addrspace 3)"
        ));
    }

    /// A new register, a lane of a pair, or a register that already holds a value.
    fn write_vector(&mut self, operation: &str) {
        let result = if self.rng.u8(..4) == 0 && self.vectors.len() > 1 {
            self.vectors[self.rng.usize(1..self.vectors.len())].clone()
        } else {
            let result = self.fresh();
            self.vectors.push(result.clone());
            result + ":vgpr_32"
        };
        self.push(&format!("{result} = {operation}"));
    }

    fn build_pair(&mut self) {
        let reused = self.rng.bool().then(|| self.pairs.pop()).flatten();
        let pair = reused.unwrap_or_else(|| self.fresh());
        self.vectors.retain(|vector| !vector.starts_with(&format!("{pair}.")));
        for (flag, lane) in [("undef ", 1), ("", 0)] {
            let (a, b) = (self.vector(), self.vector());
            self.push(&format!(
                "{flag}{pair}.sub{lane}:vreg_64_align2 = V_XOR_B32_e32 {a}, {b}, implicit $exec"
            ));
            self.vectors.push(format!("{pair}.sub{lane}"));
        }
        self.pairs.push(pair);
    }

    fn instructions(&mut self) {
        for _ in 0..self.rng.usize(2..30) {
            self.instruction();
        }
        for _ in 0..self.rng.usize(..6) {
            let (mask, size) = ([2, 4, 32, 128, 256, 512, 1024][self.rng.usize(..7)], self.rng.u8(1..3));
            let sync_id = self.rng.u8(..2);
            self.push(&format!("SCHED_GROUP_BARRIER {mask}, {size}, {sync_id}"));
        }
    }

    fn instruction(&mut self) {
        let (a, b, s, offset) = (self.vector(), self.vector(), self.scalar(), 4 * self.rng.u8(..3));
        match self.rng.u8(..40) {
            0..=9 => self.write_vector(&format!("V_ADD_U32_e32 {a}, {b}, implicit $exec")),
            10..=12 => self.write_vector(&format!("V_EXP_F32_e32 {a}, implicit $mode, implicit $exec")),
            13..=17 => self.write_vector(&format!(
                "DS_READ_B32_gfx9 {a}, {offset}, 0, implicit $exec :: (load (s32), addrspace 3)"
            )),
            18..=21 => self.store(b),
            22..=26 => self.build_pair(),
            27..=29 if !self.pairs.is_empty() => {
                let address = self.pairs[self.rng.usize(..self.pairs.len())].clone();
                self.write_vector(&format!(
                    "GLOBAL_LOAD_DWORD {address}, 0, 0, implicit $exec :: (load (s32), addrspace 1)"
                ));
            }
            27..=31 => {
                let result = self.fresh();
                self.push(&format!("{result}:sreg_32 = S_ADD_I32 {s}, {offset}, implicit-def dead $scc"));
                self.write_vector(&format!("V_MOV_B32_e32 {result}, implicit $exec"));
                self.scalars.push(result);
            }
            32..=34 => {
                let (low, high) = (self.fresh(), self.fresh());
                self.push(&format!("{low}:sreg_32 = S_ADD_U32 {s}, {offset}, implicit-def $scc"));
                self.push(&format!(
                    "{high}:sreg_32 = S_ADDC_U32 {low}, 0, implicit-def dead $scc, implicit killed $scc"
                ));
                self.scalars.push(high);
            }
            35 => self.push("ATOMIC_FENCE 5, 2"),
            36 => self
                .push(["SCHED_BARRIER 0", "SCHED_BARRIER 2", "SCHED_BARRIER 128"][usize::from(offset / 4)]),
            37 if offset == 0 => self.push(&format!("$exec_lo = S_MOV_B32 {s}")),
            _ => self.push(&format!("DBG_VALUE {a}, $noreg")),
        }
    }
}
