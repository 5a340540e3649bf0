//! The fuzz targets as property tests: each gets a fixed series of damaged seeds. `PROPERTY_CASES=N` makes it longer.

mod targets;

use std::panic::catch_unwind;
use std::path::Path;

use fastrand::Rng;
use rayon::prelude::*;

const TOKENS: &[&str] = &[
    "\n",
    "\r\n",
    "\t",
    " ",
    "\"",
    "'",
    "\\",
    "{",
    "}",
    "[",
    "]",
    "(",
    ")",
    "${",
    "%{",
    "$$",
    "#",
    "/*",
    "*/",
    "<<E\n",
    "\nE\n",
    "=",
    ":",
    ",",
    ".",
    "*",
    "-",
    "- ",
    "&a ",
    "*a",
    "|",
    "---\n",
    "é",
    "\u{feff}",
    "0",
    "4294967295",
    "null",
];

fn damaged(seeds: &[Vec<u8>], random: &mut Rng) -> Vec<u8> {
    let mut data = seeds[random.usize(..seeds.len())].clone();
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=data.len());
        let end = data.len().min(start + random.usize(..4).pow(2));
        let other = &seeds[random.usize(..seeds.len())];
        let lines: Vec<_> = other.split_inclusive(|byte| *byte == b'\n').collect();
        let line_start = data[..start]
            .iter()
            .rposition(|byte| *byte == b'\n')
            .map_or(0, |at| at + 1);
        let (range, new) = match random.u8(..4) {
            0 => (start..end, Vec::new()),
            1 => (
                start..end,
                random.choice(TOKENS).unwrap().as_bytes().to_vec(),
            ),
            2 => (start..end, (start..end).map(|_| random.u8(..128)).collect()),
            _ => (
                line_start..line_start,
                random.choice(lines).unwrap_or_default().to_vec(),
            ),
        };
        data.splice(range, new);
    }
    data
}

#[test]
fn every_target_keeps_its_properties() {
    let cases = std::env::var("PROPERTY_CASES")
        .ok()
        .map(|text| text.parse().unwrap());
    let wanted = std::env::var("FUZZ_TARGET").ok();
    let mut failures = Vec::new();
    for target in targets::ALL
        .iter()
        .filter(|it| wanted.as_ref().is_none_or(|name| name == it.name))
    {
        let seeds = (target.seeds)();
        let inputs = (0..cases.unwrap_or(target.cases)).into_par_iter();
        let inputs = inputs.map(|case| damaged(&seeds, &mut Rng::with_seed(case)));
        if let Some(input) =
            inputs.find_first(|input| catch_unwind(|| (target.run)(input)).is_err())
        {
            let file =
                Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}-failure", target.name));
            std::fs::write(&file, input).unwrap();
            failures.push(file);
        }
    }
    assert!(
        failures.is_empty(),
        "these inputs break a property: {failures:#?}"
    );
}
