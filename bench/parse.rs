//! The least that any checker must do: list the `.tf` files below the current folder, read them and parse them, on all cores.

use rayon::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let paths: Vec<_> = ignore::Walk::new(".")
        .flatten()
        .map(ignore::DirEntry::into_path)
        .collect();
    let code = paths
        .par_iter()
        .filter(|path| path.extension().is_some_and(|ending| ending == "tf"));
    let parsed = code
        .filter_map(|path| hcl_edit::parser::parse_body(&std::fs::read_to_string(path).ok()?).ok());
    println!("{} files parse", parsed.count());
}
