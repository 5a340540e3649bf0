//! Runs one target under libFuzzer. `fuzz/run.sh` builds and starts it.

#![no_main]

mod targets;

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs, process};

use targets::FuzzTarget;

static TARGET: LazyLock<&FuzzTarget> = LazyLock::new(select_target);

libfuzzer_sys::fuzz_target!(init: write_seeds(), |data: &[u8]| (TARGET.run)(data));

/// Returns the target that `FUZZ_TARGET` names. Exits with the list of names if there is none.
fn select_target() -> &'static FuzzTarget {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    if let Some(target) = targets::ALL.iter().find(|target| target.name == name) {
        return target;
    }

    let names: Vec<&str> = targets::ALL.iter().map(|target| target.name).collect();
    let names = names.join(", ");
    eprintln!("There is no target `{name}`. Choose one of: {names}.");
    process::exit(2)
}

/// Writes the target's seeds into the folder that `FUZZ_CORPUS` names, where libFuzzer starts.
fn write_seeds() {
    let Some(corpus) = env::var_os("FUZZ_CORPUS") else {
        return;
    };
    let seeds = (TARGET.seeds)();

    fs::create_dir_all(&corpus).unwrap();
    for (index, seed) in seeds.iter().enumerate() {
        fs::write(Path::new(&corpus).join(format!("seed-{index}")), seed).unwrap();
    }
}
