//! The seeds, which are the inputs that a search starts from. Most come from the test fixtures.

use std::fs;
use std::path::Path;

use regraft::commands::author::archive;

/// Returns whole fixtures, without their expected results.
pub fn repositories() -> Vec<Vec<u8>> {
    read_fixtures().into_iter().map(Vec::from).collect()
}

pub fn terraform() -> Vec<Vec<u8>> {
    let files = files_ending_in(&[".tf", ".tf.json", ".hcl"]);
    files.into_iter().map(Vec::from).collect()
}

/// Returns YAML texts of one document each.
pub fn yaml() -> Vec<Vec<u8>> {
    let mut files = files_ending_in(&[".yaml", ".yml"]);
    files.push(include_str!("../samples/styles.yaml").to_owned());

    let mut documents = Vec::new();
    for file in &files {
        documents.extend(file.split("---\n").map(Vec::from));
    }
    documents
}

pub fn plans() -> Vec<Vec<u8>> {
    vec![include_bytes!("../samples/plan.json").to_vec()]
}

pub fn states() -> Vec<Vec<u8>> {
    let mut files = files_ending_in(&["state.json"]);
    files.push(include_str!("../samples/state.json").to_owned());
    files.into_iter().map(Vec::from).collect()
}

/// Returns random bytes, for the targets that read their input as decisions.
pub fn noise() -> Vec<Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(0);
    let mut seeds = vec![vec![0; 200]; 500];
    for byte in seeds.iter_mut().flatten() {
        *byte = random.u8(..);
    }
    seeds
}

/// Returns the text of each file in the fixtures whose path has one of these endings.
fn files_ending_in(endings: &[&str]) -> Vec<String> {
    let mut texts = Vec::new();
    for fixture in read_fixtures() {
        for (path, text) in archive::split(&fixture).files {
            if endings.iter().any(|ending| path.ends_with(ending)) {
                texts.push(text);
            }
        }
    }
    texts
}

/// Returns the part of each fixture before its expected result, in the order of their paths.
fn read_fixtures() -> Vec<String> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let entries = ignore::WalkBuilder::new(folder)
        .sort_by_file_path(Path::cmp)
        .build();

    let mut fixtures = Vec::new();
    for entry in entries {
        if let Ok(text) = fs::read_to_string(entry.unwrap().path())
            && let Some((input, _)) = text.split_once("-- expected --")
        {
            fixtures.push(input.to_owned());
        }
    }
    fixtures
}
