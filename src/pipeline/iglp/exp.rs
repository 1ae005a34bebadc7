//! `IGLP_OPT 2`: attention's softmax, overlapped with the matrix product that consumes it.
//!
//! The MFMAs that need the same exponentials form a *round*. Each value is scaled, exponentiated, converted and
//! multiplied, and each step runs one round ahead of the next: between the MFMAs of round r stand the conversions
//! of r + 1, the exponentials of r + 2 and the scalings of r + 3. LLVM knows two kernel shapes by their counts;
//! here the rounds are read from the data flow, so any tile size suits.

use fixedbitset::FixedBitSet;

use super::region::{Pattern, Region, Supply};
use crate::graph::NodeId;
use crate::ir::{Operand, RegisterOperand};
use crate::isa::{OperandName, class};

/// The MFMAs that become possible together, and the work that no earlier round needed.
#[derive(Default)]
struct Round {
    scalings: Vec<NodeId>,
    exps: Vec<NodeId>,
    conversions: Vec<NodeId>,
    /// The LDS reads of the MFMAs' other input.
    reads: Vec<NodeId>,
    matrices: Vec<NodeId>,
    /// The additions of its exponentials to the row's sum.
    sums: Vec<NodeId>,
}

pub fn patterns(region: &Region) -> Result<Vec<Pattern>, &'static str> {
    let rounds = rounds(region);
    match rounds.len() {
        0 => {
            return Err("transcendental whose result reaches a matrix instruction's input through registers");
        }
        1 => return Err("matrix instruction that can start before the last transcendental"),
        _ => {}
    }
    let supply = |round: usize, mask, part: fn(&Round) -> &Vec<NodeId>| {
        region.supply(mask, rounds.get(round).map_or(&[], |round| part(round)))
    };
    let scalings = |round| supply(round, class::VALU, |round| &round.scalings);
    let exps = |round| supply(round, class::TRANS, |round| &round.exps);
    let conversions = |round| supply(round, class::VALU, |round| &round.conversions);
    // With more exponentials than MFMAs the sums are placed too, and otherwise the LDS reads.
    let is_exp_bound = rounds[0].exps.len() > rounds[0].matrices.len();
    let reads = |round| {
        supply(round, class::DS_READ, |round| &round.reads).at_most(if is_exp_bound { 0 } else { usize::MAX })
    };
    let sums = |round| {
        supply(round, class::VALU, |round| &round.sums).at_most(if is_exp_bound { usize::MAX } else { 0 })
    };

    let mut pattern = Pattern::default();
    for mut all in [scalings(0), scalings(1), reads(0), exps(0)] {
        pattern.ask_share(&mut all, 1);
    }
    softmax_steps(&mut pattern, &mut [conversions(0), scalings(2), exps(1)], 1);
    for round in 0..rounds.len() {
        let mut matrices = supply(round, class::MFMA, |round| &round.matrices);
        let mut ahead = [conversions(round + 1), scalings(round + 3), exps(round + 2)];
        let (mut sums, mut reads) = (sums(round), reads(round + 1));
        for turns in (1..=matrices.left()).rev() {
            pattern.ask(&mut matrices, 1);
            pattern.ask_share(&mut sums, turns);
            pattern.ask_share(&mut reads, 1);
            softmax_steps(&mut pattern, &mut ahead, turns);
        }
    }
    Ok(vec![pattern])
}

/// One turn's share of a conversion, a scaling and an exponential, over and over.
fn softmax_steps(pattern: &mut Pattern, supplies: &mut [Supply; 3], turns: usize) {
    let steps = supplies.iter().map(Supply::left).max().unwrap_or(0);
    for remaining in (1..=steps).rev().take(steps.div_ceil(turns)) {
        supplies.iter_mut().for_each(|supply| pattern.ask_share(supply, remaining));
    }
}

fn rounds(region: &Region) -> Vec<Round> {
    let mut rounds: Vec<Round> = Vec::new();
    let mut round_of_exp = vec![None; region.graph.len()];
    let mut claimed = FixedBitSet::with_capacity(region.graph.len());
    for matrix in region.all(class::MFMA) {
        let sources = sources(region, matrix);
        let exps: Vec<_> = sources.iter().copied().filter(|&node| region.is(node, class::TRANS)).collect();
        let next = rounds.len();
        let Some(number) = exps.iter().map(|exp| *round_of_exp[exp.index()].get_or_insert(next)).max() else {
            continue;
        };
        rounds.resize_with(next.max(number + 1), Round::default);
        let round = &mut rounds[number];
        round.matrices.push(matrix);
        let follows_exp = |node| exps.iter().any(|&exp| region.must_precede(exp, node));
        for &node in sources.iter().filter(|node| !claimed.put(node.index())) {
            if region.is(node, class::TRANS) {
                round.exps.push(node);
            } else if region.is(node, class::DS_READ) {
                round.reads.push(node);
            } else if region.is(node, class::VALU) && region.is_named(node, "V_CVT_") && follows_exp(node) {
                round.conversions.push(node);
            }
        }
    }
    for round in &mut rounds {
        let is_free = |node: &NodeId| region.is(*node, class::VALU) && !claimed.put(node.index());
        round.scalings = round.exps.iter().flat_map(|&exp| region.inputs(exp)).filter(is_free).collect();
    }
    // An addition may take two rounds' exponentials, and then waits for the later.
    for sum in region.all(class::VALU).into_iter().filter(|&node| !claimed[node.index()]) {
        let number = region.inputs(sum).filter_map(|input| round_of_exp[input.index()]).max();
        if let Some(number) = number.filter(|_| region.is_named(sum, "V_ADD_F32")) {
            rounds[number].sums.push(sum);
        }
    }
    rounds
}

/// What a matrix instruction's two factors are made from, back to transcendentals and loads. The accumulator is
/// left out: the exponential that rescales it belongs to no round.
fn sources(region: &Region, matrix: NodeId) -> Vec<NodeId> {
    let factors = [OperandName::Src0, OperandName::Src1].map(|name| region.instruction(matrix).operand(name));
    let is_factor = |write: RegisterOperand| {
        let overlaps = |factor: &Operand| matches!(factor, Operand::Register(read) if read.register.overlaps(write.register));
        write.is_def() && factors.into_iter().flatten().any(overlaps)
    };
    let mut found: Vec<_> = region
        .inputs(matrix)
        .filter(|&input| region.instruction(input).all_registers().any(is_factor))
        .collect();
    let mut seen: FixedBitSet = found.iter().map(|node| node.index()).collect();
    seen.grow(region.graph.len());
    let mut next = 0;
    while let Some(&node) = found.get(next) {
        if !region.is(node, class::TRANS | class::MFMA) && !region.instruction(node).may_load() {
            found.extend(region.inputs(node).filter(|input| !seen.put(input.index())));
        }
        next += 1;
    }
    found
}
