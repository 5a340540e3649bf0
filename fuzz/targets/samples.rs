//! The inputs that a search starts from.

use std::path::Path;

use regraft::commands::author::archive;

fn fixtures() -> impl Iterator<Item = String> {
    let mut walk =
        ignore::WalkBuilder::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures"));
    let entries = walk.sort_by_file_path(Path::cmp).build();
    let texts = entries.filter_map(|entry| std::fs::read_to_string(entry.unwrap().path()).ok());
    texts.filter_map(|text| Some(text.split_once("-- expected --")?.0.to_owned()))
}

pub fn repositories() -> Vec<Vec<u8>> {
    fixtures().map(String::into_bytes).collect()
}

fn ending_in(endings: &[&str]) -> Vec<Vec<u8>> {
    let files = fixtures().flat_map(|text| archive::split(&text).1);
    files
        .filter(|(path, _)| endings.iter().any(|it| path.ends_with(it)))
        .map(|(_, text)| text.into_bytes())
        .collect()
}

pub fn terraform() -> Vec<Vec<u8>> {
    ending_in(&[".tf", ".tf.json", ".hcl"])
}

/// One document each.
pub fn yaml() -> Vec<Vec<u8>> {
    let texts = ending_in(&[".yaml", ".yml"])
        .into_iter()
        .filter_map(|bytes| String::from_utf8(bytes).ok());
    let texts = texts.chain([include_str!("../samples/styles.yaml").to_owned()]);
    texts
        .flat_map(|text| text.split("---\n").map(Vec::from).collect::<Vec<_>>())
        .collect()
}

pub fn plans() -> Vec<Vec<u8>> {
    vec![include_bytes!("../samples/plan.json").to_vec()]
}

pub fn states() -> Vec<Vec<u8>> {
    [
        ending_in(&["state.json"]),
        vec![include_bytes!("../samples/state.json").to_vec()],
    ]
    .concat()
}

/// For the targets that read their input as decisions.
pub fn noise() -> Vec<Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(0);
    (0..500)
        .map(|_| (0..200).map(|_| random.u8(..)).collect())
        .collect()
}
