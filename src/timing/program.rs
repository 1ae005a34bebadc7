//! A run of code, ready to be timed in any legal order.

use super::inputs::{Finder, Input};
use super::parameters::Parameters;
use super::step::{Slot, Step};
use crate::ir::Instruction;
use crate::isa::Cpu;

/// Straight-line code or a loop's body. Step `i` is the `i`th instruction given.
pub struct Program {
    pub steps: Vec<Step>,
    /// A loop's body: the first step follows the last.
    pub repeats: bool,
    /// Whether a wait is charged for a result that no wait in the code covers.
    pub(super) foresees_waits: bool,
    inputs: Vec<Input>,
    first_input: Vec<u32>,
}

impl Program {
    pub fn new(instructions: &[&Instruction], repeats: bool, cpu: Cpu, parameters: &Parameters) -> Self {
        let steps: Vec<Step> = instructions.iter().map(|one| Step::new(one, cpu, parameters)).collect();
        let mut finder = Finder::new(instructions, &steps, cpu, parameters);
        if repeats {
            (0..steps.len()).for_each(|index| finder.pass(index));
        }
        let (mut inputs, mut first_input) = (Vec::new(), vec![0]);
        for index in 0..steps.len() {
            finder.find(index, &mut inputs);
            finder.pass(index);
            first_input.push(inputs.len() as u32);
        }
        drop(finder);
        Self { steps, repeats, foresees_waits: !parameters.as_llvm_mca, inputs, first_input }
    }

    pub fn inputs(&self, step: usize) -> &[Input] {
        &self.inputs[self.first_input[step] as usize..self.first_input[step + 1] as usize]
    }

    /// The fewest slots from the issue of an input to the issue of the step that has it.
    pub fn delay(&self, input: Input) -> Slot {
        let from = &self.steps[input.from as usize];
        let padded = from.issue + Slot::from(input.wait_states.max(input.valu));
        if input.completed { padded.max(from.latency + Slot::from(input.early)) } else { padded }
    }
}
