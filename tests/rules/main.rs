//! Third parties' rules: how they are written and loaded, and what they cannot do.

mod authoring;
mod loading;
mod misbehaving;
mod questions;
#[allow(dead_code, reason = "the tests of the other commands use the rest")]
#[path = "../cli/repo.rs"]
mod repo;
mod tables;
mod trust;
mod world;
mod world_1_1;

use repo::{Repo, items, text};
use serde_json::Value;

/// See `probe/src/lib.rs` for its script.
const PROBE: &[u8] = include_bytes!("probe-1.0.wasm");

/// The probe under another name, or with another interest.
fn probe_as(name: &str, interest: &str) -> Vec<u8> {
    let old = b"probe everything    ";
    let at = PROBE
        .windows(old.len())
        .position(|window| window == old)
        .unwrap();
    [
        &PROBE[..at],
        format!("{name:5} {interest:14}").as_bytes(),
        &PROBE[at + old.len()..],
    ]
    .concat()
}

fn with_probe(files: &str, script: &str, trust: bool) -> Repo {
    let repo = Repo::new(files);
    repo.write("rules/probe.wasm", PROBE);
    let script = toml::Value::from(script);
    let entry = format!("[[rule]]\npath = \"rules/probe.wasm\"\ntrust = {trust}\n");
    repo.write(
        "regraft.toml",
        format!("set.probe.script = {script}\n\n{entry}"),
    );
    repo
}

fn findings_of<'r>(report: &'r Value, component: &str) -> Vec<&'r Value> {
    items(&report["findings"])
        .filter(|finding| text(&finding["rule"]).starts_with(&format!("{component}/")))
        .collect()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}
