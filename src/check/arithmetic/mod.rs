//! Whether two compilers' builds of one kernel compute the same floating-point results.
//!
//! # The argument
//!
//! Both builds are run for one lane, on made-up inputs. A load gives a hash of its address ([`memory`]), and integer
//! instructions are really computed ([`integer`]), so it does not matter how a compiler forms an address, packs
//! halves or flips a sign. An instruction that rounds gives a hash of its operation and operands ([`float`]), and so
//! does any that is not known. A hash thus stands for a whole expression, down to the bytes that were loaded. No
//! condition is evaluated: all paths are run, and a choice gives a hash of its alternatives ([`walk`]).
//!
//! The builds agree if they have the same float modes, round and compare the same expressions, and store the same
//! ones at the same addresses. The work is the code's length times the depth of its loops.
//!
//! # What it does not prove
//!
//! It finds where two right compilers used their freedom differently. It is no proof of equivalence:
//!
//! - Conditions, trip counts and the high words of addresses are taken to agree. Copies to LDS are not followed.
//! - Two loads of one address are taken to be equal, unless it is in LDS and a barrier stands between them.
//! - The sign and payload of a NaN are ignored, and so is the order of a chain of minima or maxima.
//! - A hash has the width of its register, so two 16-bit inputs are confused about once in 30,000 times.
//! - A product's sign, and what a mask does to a few bits, show only in their users, and bit operations may hide them.

mod comments;
mod float;
mod integer;
mod memory;
mod operands;
mod result;
mod state;
mod step;
#[cfg(test)]
mod tests;
mod walk;

use rustc_hash::FxHashSet;

use crate::asm::Listing;
use crate::isa::Cpu;
use state::Observation;

/// The descriptor's fields that change what an instruction computes.
const FLOAT_MODES: [&str; 4] =
    [".amdhsa_float_", ".amdhsa_ieee_mode", ".amdhsa_dx10_clamp", ".amdhsa_fp16_overflow"];

/// The first difference between two whole assembly texts, or why none can be ruled out.
pub(crate) fn difference(ours: &str, stock: &str, cpu: Cpu) -> Option<String> {
    if float_modes(ours) != float_modes(stock) {
        return Some("its floating-point modes are not the stock compile's".into());
    }
    let texts = [ours, stock].map(comments::spelled_out);
    match (Build::run(&texts[0], cpu), Build::run(&texts[1], cpu)) {
        (Ok(ours), Ok(stock)) => (ours.first_beyond(&stock))
            .map(|text| format!("the stock compile computes nothing equal to its `{text}`"))
            .or_else(|| {
                Some(format!(
                    "it computes nothing equal to the stock compile's `{}`",
                    stock.first_beyond(&ours)?
                ))
            }),
        (Err(reason), _) | (_, Err(reason)) => Some(format!("its arithmetic cannot be compared: {reason}")),
    }
}

struct Build<'a> {
    listing: Listing<'a>,
    events: Vec<Observation>,
}

impl<'a> Build<'a> {
    fn run(text: &'a str, cpu: Cpu) -> Result<Self, String> {
        let listing = Listing::parse(text, Some(cpu)).map_err(|error| error.to_string())?;
        let [kernel] = &listing.functions[..] else { return Err("there are several functions".into()) };
        Ok(Self { events: walk::events(&listing, kernel)?, listing })
    }

    fn first_beyond(&self, other: &Self) -> Option<&str> {
        let known: FxHashSet<u64> = other.events.iter().map(|event| event.0).collect();
        self.events.iter().find(|event| !known.contains(&event.0)).map(|event| self.listing.text_of(event.1))
    }
}

fn float_modes(text: &str) -> Vec<&str> {
    text.lines().map(str::trim).filter(|line| FLOAT_MODES.iter().any(|mode| line.starts_with(mode))).collect()
}
