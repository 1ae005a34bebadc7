//! The kernels that the benchmarks run on.

use std::fs;
use std::path::PathBuf;

use wavesched::Cpu;

pub struct Kernel {
    pub name: String,
    pub cpu: Cpu,
    pub mir: String,
}

/// Every `NAME.CPU.mir` in the folder that `WAVESCHED_KERNELS` names, or else in examples/.
pub fn all() -> Vec<Kernel> {
    let folder = std::env::var("WAVESCHED_KERNELS").unwrap_or_else(|_| "examples".into());
    let entries = fs::read_dir(&folder).unwrap_or_else(|error| panic!("{folder}: {error}"));
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.expect("a readable folder").path()).collect();
    paths.sort();
    let kernel = |path: &PathBuf| {
        let name = path.file_name()?.to_str()?.strip_suffix(".mir")?;
        let cpu = name.rsplit('.').next()?.parse().unwrap_or_else(|error| panic!("{name}: {error}"));
        Some(Kernel { name: name.to_owned(), cpu, mir: fs::read_to_string(path).expect("a readable file") })
    };
    paths.iter().filter_map(kernel).collect()
}
