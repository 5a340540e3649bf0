//! A baseline for regraft's speed: the least that any checker must do.
//!
//! It lists the `.tf` files below the current folder, and reads and parses them on all cores.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let paths: Vec<PathBuf> = ignore::Walk::new(".")
        .flatten()
        .map(ignore::DirEntry::into_path)
        .collect();

    let count = paths
        .par_iter()
        .filter(|path| is_terraform(path) && parses(path))
        .count();

    println!("{count} files parse");
}

fn is_terraform(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "tf")
}

fn parses(path: &Path) -> bool {
    let Ok(text) = std::fs::read_to_string(path) else {
        return false;
    };
    hcl_edit::parser::parse_body(&text).is_ok()
}
