//! Runs the fuzz targets as property tests, each on a fixed series of mutated seeds.
//!
//! `PROPERTY_CASES=N` sets the length of the series, and `FUZZ_TARGET=NAME` picks one target.

mod targets;

use std::panic::catch_unwind;
use std::path::Path;
use std::{env, fs};

use fastrand::Rng;
use rayon::prelude::*;

use targets::FuzzTarget;

/// Pieces of text that have a meaning in HCL or YAML, or that readers often get wrong.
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

#[test]
fn every_target_keeps_its_properties() {
    let only_target = env::var("FUZZ_TARGET").ok();

    let mut failures = Vec::new();
    for target in targets::ALL {
        if only_target.as_ref().is_some_and(|name| name != target.name) {
            continue;
        }
        let Some(input) = find_failing_input(target) else {
            continue;
        };

        let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}-failure", target.name));
        fs::write(&file, input).unwrap();
        failures.push(file);
    }

    assert!(
        failures.is_empty(),
        "these inputs break a property: {failures:#?}"
    );
}

/// Returns the first input of the series that makes a target panic.
fn find_failing_input(target: &FuzzTarget) -> Option<Vec<u8>> {
    let cases = match env::var("PROPERTY_CASES") {
        Ok(count) => count.parse().unwrap(),
        Err(_) => target.cases,
    };
    let seeds = (target.seeds)();

    (0..cases)
        .into_par_iter()
        .map(|case| mutate_seed(&seeds, &mut Rng::with_seed(case)))
        .find_first(|input| panics(target, input))
}

fn panics(target: &FuzzTarget, input: &[u8]) -> bool {
    catch_unwind(|| (target.run)(input)).is_err()
}

/// Picks a seed, and makes one to three random changes to it.
fn mutate_seed(seeds: &[Vec<u8>], random: &mut Rng) -> Vec<u8> {
    let mut data = seeds[random.usize(..seeds.len())].clone();
    for _ in 0..random.usize(1..4) {
        mutate_once(&mut data, seeds, random);
    }
    data
}

/// Deletes a few bytes, replaces them with a token or with noise, or inserts a line of any seed.
fn mutate_once(data: &mut Vec<u8>, seeds: &[Vec<u8>], random: &mut Rng) {
    let start = random.usize(..=data.len());
    let end = data.len().min(start + random.usize(..4).pow(2));
    let other_seed = &seeds[random.usize(..seeds.len())];

    match random.u8(..4) {
        0 => {
            data.drain(start..end);
        }
        1 => {
            let token = random.choice(TOKENS).unwrap();
            data.splice(start..end, token.bytes());
        }
        2 => {
            for byte in &mut data[start..end] {
                *byte = random.u8(..128);
            }
        }
        _ => {
            let lines: Vec<&[u8]> = other_seed.split_inclusive(|&byte| byte == b'\n').collect();
            let line = random.choice(lines).unwrap_or_default();
            let offset = line_start(data, start);
            data.splice(offset..offset, line.iter().copied());
        }
    }
}

fn line_start(data: &[u8], offset: usize) -> usize {
    match data[..offset].iter().rposition(|&byte| byte == b'\n') {
        Some(line_break) => line_break + 1,
        None => 0,
    }
}
