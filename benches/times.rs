//! Criterion times for reading, solving and scheduling each kernel.

mod kernels;

use std::time::Duration;

use criterion::Criterion;
use wavesched::{Options, Region, Solver, schedule, solve_with};

fn main() {
    let defaults = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(300));
    let mut criterion = defaults.measurement_time(Duration::from_secs(1)).configure_from_args();
    for kernel in kernels::all() {
        let mut group = criterion.benchmark_group(&kernel.name);
        group.bench_function("read", |bencher| bencher.iter(|| Region::from_mir(&kernel.mir)));
        let regions = Region::from_mir(&kernel.mir).expect("valid MIR");
        let hottest = regions.iter().max_by_key(|region| (region.is_loop(), region.instructions().len()));
        let hottest = hottest.expect("a kernel has a region");
        for (name, solver) in [("greedy", Solver::Greedy), ("exact", Solver::Exact)] {
            let options = Options { solver, ..Options::default() };
            group.bench_function(format!("solve/{name}"), |bencher| {
                bencher.iter(|| solve_with(hottest, kernel.cpu, &options));
            });
            group.bench_function(format!("schedule/{name}"), |bencher| {
                bencher.iter(|| schedule(&kernel.mir, Some(kernel.cpu), &options));
            });
        }
    }
    criterion.final_summary();
}
