//! Each region's integer program, as a file that any solver reads.

use std::fmt;

use crate::ir::Function;
use crate::isa::Cpu;
use crate::pipeline::{self, IntegerProgram};
use crate::report::readable_name;
use crate::schedule::regions::{Region, regions};
use crate::{Error, schedule, text};

/// A program of this size takes about 800 MB to write, and 400 MB as a file.
const MOST_ROWS: usize = 8_000_000;
/// Of a function's name, in a file's.
const MOST_NAME_BYTES: usize = 100;

/// The integer program of one region. `Display` gives it in the LP file format.
pub struct ExportedProgram {
    /// A plain name for its file, such as `gemm.bb1.line240.lp`. No other program of the same MIR has it.
    pub file_name: String,
    /// The comments at the top.
    legend: Vec<String>,
    program: IntegerProgram,
}

impl ExportedProgram {
    /// How many variables and rows it has.
    pub fn size(&self) -> (usize, usize) {
        (self.program.model.gains().len(), self.program.model.rows().len())
    }
}

impl fmt::Display for ExportedProgram {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.legend.iter().try_for_each(|line| writeln!(out, "\\ {line}"))?;
        self.program.model.fmt(out)
    }
}

/// The program of each region of a MIR file that has a slot to fill. Its optimum is the most slots that any legal order
/// fills, with registers ignored. Each is built as it is asked for, and one that is too large is an error.
///
/// ```
/// let mir = std::fs::read_to_string("examples/attention.gfx942.mir")?;
/// for program in wavesched::export(&mir, None)? {
///     assert!(program?.to_string().contains("Maximize"));
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// As for [`schedule`](crate::schedule()).
pub fn export(
    mir: &str,
    cpu: Option<Cpu>,
) -> Result<impl Iterator<Item = Result<ExportedProgram, Error>>, Error> {
    let mut module = text::read(mir)?;
    let cpus = text::cpus_of(&module, cpu)?;
    let mut found = Vec::new();
    for (index, cpu) in cpus.into_iter().enumerate() {
        let function = &mut module.functions[index];
        let prepared = schedule::prepare(function, cpu);
        let own = regions(function, cpu)
            .0
            .into_iter()
            .filter(|region| pipeline::has_slots(&region.problem.pipelines));
        let own: Vec<_> = own.collect();
        match prepared {
            Err((origin, objection)) if !own.is_empty() => {
                let cause = format!("`{}` has no program: {objection}", readable_name(&function.name));
                let line = origin.map(|origin| module.line_of(index, origin));
                found.push(Err(Error { line, ..Error::new(cause) }));
            }
            _ => found.extend(own.into_iter().map(|region| Ok((index, region)))),
        }
    }
    Ok(found.into_iter().map(move |found| {
        let (index, region) = found?;
        let function = &module.functions[index];
        let line = |at: usize| {
            function.blocks[region.block].instructions[at].origin.map(|at| module.line_of(index, at))
        };
        program_of(function, &region, |at| line(at).unwrap_or(0))
    }))
}

/// `line` gives that of an instruction of the region's block.
fn program_of(
    function: &Function,
    region: &Region,
    line: impl Fn(usize) -> u32,
) -> Result<ExportedProgram, Error> {
    let (problem, first) = (&region.problem, line(region.span.start));
    let (program, sync_ids) = pipeline::integer_program(&problem.graph, &problem.pipelines, MOST_ROWS)
        .ok_or_else(|| {
            let cause =
                format!("this region's program has over {MOST_ROWS} rows; a sched_barrier(0) would split it");
            Error { line: Some(first), ..Error::new(cause) }
        })?;
    let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
    let name: String = function.name.chars().map(plain).take(MOST_NAME_BYTES).collect();
    let block = function.blocks[region.block].number;
    let mut legend = vec![
        format!("The most slots that a legal order fills in {name}, bb.{block}, from line {first}."),
        "by_P_G_N is 1 if instruction N stands at or before group G of pipeline P.".into(),
        "fills_P_G_N is 1 if it fills a slot of that group.".into(),
        "inside_P_G_Q_H is 1 if group G of pipeline P ends no later than group H of pipeline Q.".into(),
    ];
    legend.extend(
        sync_ids.iter().enumerate().map(|(number, id)| format!("Pipeline {number} has sync id {id}.")),
    );
    legend.extend(region.nodes.iter().enumerate().map(|(node, &at)| {
        let opcode = region.instruction(function, node.into()).opcode.map_or("", |opcode| opcode.name());
        format!("Instruction {node} is line {}: {opcode}", line(at))
    }));
    Ok(ExportedProgram { file_name: format!("{name}.bb{block}.line{first}.lp"), legend, program })
}
