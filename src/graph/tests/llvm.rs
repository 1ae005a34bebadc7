//! Holds the graph against LLVM's: both must imply the same orders, but for `SCHED_BARRIER`'s.

use std::path::{Path, PathBuf};
use std::process::Command;

use fixedbitset::FixedBitSet;

use super::{ancestors, random};
use crate::graph::{Dependence, Edge, Graph, NodeId, build};
use crate::ir::{BlockId, Instruction};
use crate::mir::Module;

/// Prints the judge's view of a file in the format of Triton's listing.
const LIST_GRAPH: &str = "
import sys, pathlib
sys.dont_write_bytecode = True
sys.path.insert(0, 'judge')
import llvm_view
for region in llvm_view.regions(sys.argv[1], pathlib.Path(sys.argv[2])):
    print('region', region.block[1], region.block[0])
    print(*(f'node {node}' for node in region.masks), sep='\\n')
    print(*(f'edge {a} {b}' for a, b, _ in region.edges), sep='\\n')
";

/// A region of LLVM's, by positions in a block.
#[derive(Default)]
struct Region {
    function: usize,
    block: usize,
    nodes: Vec<usize>,
    edges: Vec<(usize, usize)>,
}

/// The pairs that only one of the two graphs orders, as text.
#[derive(Default)]
struct Differences {
    missing: Vec<String>,
    needless: Vec<String>,
    /// How many pairs LLVM orders.
    orders: usize,
}

/// What `corpus/build.py` put in one of its folders.
fn files(folder: &str) -> Vec<PathBuf> {
    let entries = Path::new("target/corpus").join(folder).read_dir().expect("run corpus/build.py first");
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn regions(module: &Module, listing: &str) -> Vec<Region> {
    let mut regions = Vec::<Region>::new();
    for words in listing.lines().map(|line| line.split(' ').collect::<Vec<_>>()) {
        let number = |index: usize| words[index].parse().unwrap();
        match words[0] {
            "region" => {
                let function =
                    module.functions.iter().position(|function| function.name == words[2]).unwrap_or(0);
                regions.push(Region { function, block: number(1), ..Region::default() });
            }
            "node" => regions.last_mut().unwrap().nodes.push(number(1)),
            "edge" => regions.last_mut().unwrap().edges.push((number(1), number(2))),
            _ => {}
        }
    }
    regions
}

fn compare(path: &Path, module: &Module, listing: &str, found: &mut Differences) {
    for mut region in regions(module, listing) {
        let function = &module.functions[region.function];
        let block = &function.blocks[BlockId::from_usize(region.block)].instructions;
        region.nodes.retain(|&position| !block[position].is_hint());
        let instructions: Vec<&Instruction> = region.nodes.iter().map(|&position| &block[position]).collect();
        let node = |position| NodeId::from_usize(region.nodes.binary_search(&position).unwrap());
        let edges = region.edges.iter().map(|&(from, to)| Edge {
            from: node(from),
            to: node(to),
            kind: Dependence::Data,
        });
        let (ours, theirs) =
            (build(function, &instructions, Vec::new()), Graph::new(instructions.len(), edges.collect()));
        let (our_orders, their_orders) =
            (ancestors(&ours, |edge| edge.kind != Dependence::SchedBarrier), ancestors(&theirs, |_| true));
        let describe = |edge: Edge| {
            let line =
                |node: NodeId| module.line_of(region.function, instructions[node.index()].origin.unwrap());
            format!("{}: line {} before line {}", path.display(), line(edge.from), line(edge.to))
        };
        let lacks = |orders: &[FixedBitSet], edge: &Edge| {
            edge.kind != Dependence::SchedBarrier && !orders[edge.to.index()][edge.from.index()]
        };
        found.missing.extend(theirs.edges().filter(|edge| lacks(&our_orders, edge)).map(describe));
        found.needless.extend(ours.edges().filter(|edge| lacks(&their_orders, edge)).map(describe));
        found.orders += their_orders.iter().map(|set| set.count_ones(..)).sum::<usize>();
    }
}

fn assert_none(kind: &str, differences: &[String]) {
    assert!(differences.is_empty(), "{} {kind} edges:\n{}", differences.len(), differences.join("\n"));
}

/// Asks LLVM 22 for the graph of a file named `NAME.CPU.mir`.
fn compare_with_llvm(path: &Path, found: &mut Differences) {
    let cpu = Path::new(path.file_stem().unwrap()).extension().unwrap();
    let listed = Command::new("python3").args(["-c", LIST_GRAPH]).arg(cpu).arg(path).output().unwrap();
    assert!(listed.status.success(), "{}", String::from_utf8_lossy(&listed.stderr));
    let text = std::fs::read_to_string(path).unwrap();
    compare(path, &Module::parse(&text).unwrap(), str::from_utf8(&listed.stdout).unwrap(), found);
}

#[test]
#[ignore = "needs LLVM"]
fn random_addresses_keep_every_order_of_llvm_22() {
    let mut found = Differences::default();
    let path = tempfile::tempdir().unwrap().keep().join("random.gfx942.mir");
    std::fs::write(&path, random::module(1, 1000)).unwrap();
    compare_with_llvm(&path, &mut found);
    assert_none("missing", &found.missing);
    // LLVM also looks at each arm of a select, and at the size of an object.
    assert!(found.needless.len() < found.orders / 4, "{} of {}", found.needless.len(), found.orders);
    std::fs::remove_dir_all(path.parent().unwrap()).unwrap();
}

#[test]
#[ignore = "needs LLVM"]
fn orders_are_those_of_llvm_22() {
    let mut found = Differences::default();
    files("clang/mir").iter().for_each(|path| compare_with_llvm(path, &mut found));
    assert!(found.orders > 0);
    assert_none("missing", &found.missing);
    assert_none("needless", &found.needless);
}

#[test]
#[ignore = "needs LLVM"]
fn orders_are_those_of_tritons_listings() {
    let mut found = Differences::default();
    for path in files("triton/mir") {
        let text = std::fs::read_to_string(&path).unwrap();
        let listing = text.split_once("SCHEDULING DAG").unwrap().1;
        let mut module = Module::parse(&text).unwrap();
        // The listing was made without alias scopes.
        let blocks = module.functions.iter_mut().flat_map(|function| &mut function.blocks);
        let instructions = blocks.flat_map(|block| &mut block.instructions);
        instructions.flat_map(|instruction| &mut instruction.memory).for_each(|access| access.tags = None);
        compare(&path, &module, listing, &mut found);
    }
    assert!(found.orders > 0);
    assert_none("missing", &found.missing);
    assert_none("needless", &found.needless);
}
