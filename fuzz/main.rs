//! Runs one target under libFuzzer. `fuzz/run.sh` builds and starts it.

#![no_main]

mod targets;

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use targets::Target;

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    targets::ALL
        .iter()
        .find(|it| it.name == name)
        .unwrap_or_else(|| {
            let names: Vec<_> = targets::ALL.iter().map(|it| it.name).collect();
            eprintln!(
                "There is no target `{name}`. Choose one of: {}.",
                names.join(", ")
            );
            std::process::exit(2)
        })
});

libfuzzer_sys::fuzz_target!(init: plant_seeds(), |data: &[u8]| (TARGET.run)(data));

fn plant_seeds() {
    let Some(corpus) = env::var_os("FUZZ_CORPUS") else {
        return;
    };
    let seeds = (TARGET.seeds)();
    fs::create_dir_all(&corpus).unwrap();
    for (index, seed) in seeds.iter().enumerate() {
        fs::write(Path::new(&corpus).join(format!("seed-{index}")), seed).unwrap();
    }
}
