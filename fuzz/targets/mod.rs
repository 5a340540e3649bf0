//! The fuzz targets. Each takes any bytes, and panics if a property does not hold for them.

mod hcl;
mod hcl_path;
mod lift;
mod pipeline;
mod rollout;
mod samples;
mod versions;
mod yaml;

/// A property, and the inputs from which the search for a counterexample starts.
pub struct FuzzTarget {
    /// The name that `FUZZ_TARGET` and `fuzz/run.sh` take.
    pub name: &'static str,
    pub run: fn(&[u8]),
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// How many inputs the property test gives it.
    #[allow(dead_code, reason = "libFuzzer runs by the clock")]
    pub cases: u64,
}

pub const ALL: &[FuzzTarget] = &[
    FuzzTarget {
        name: "hcl",
        run: hcl::check_reading,
        seeds: samples::terraform,
        cases: 2000,
    },
    FuzzTarget {
        name: "legacy",
        run: hcl::check_legacy_reading,
        seeds: samples::terraform,
        cases: 3000,
    },
    FuzzTarget {
        name: "hcl-edit",
        run: hcl::check_editing,
        seeds: samples::terraform,
        cases: 2000,
    },
    FuzzTarget {
        name: "hcl-path",
        run: hcl_path::check_editing,
        seeds: samples::terraform,
        cases: 2000,
    },
    FuzzTarget {
        name: "yaml-edit",
        run: yaml::check_editing,
        seeds: samples::yaml,
        cases: 2000,
    },
    FuzzTarget {
        name: "versions",
        run: versions::check_constraints,
        seeds: samples::noise,
        cases: 3000,
    },
    FuzzTarget {
        name: "lift",
        run: lift::check_lifting,
        seeds: samples::noise,
        cases: 1000,
    },
    FuzzTarget {
        name: "plan",
        run: rollout::check_plan,
        seeds: samples::plans,
        cases: 2000,
    },
    FuzzTarget {
        name: "state",
        run: rollout::check_state,
        seeds: samples::states,
        cases: 2000,
    },
    FuzzTarget {
        name: "fix",
        run: pipeline::check_fixing,
        seeds: samples::repositories,
        cases: 60,
    },
];

/// Reads an input as a series of decisions, one for each byte.
///
/// Once the bytes run out, each decision takes the first option.
struct Choices<'d> {
    bytes: std::slice::Iter<'d, u8>,
}

impl<'d> Choices<'d> {
    fn new(data: &'d [u8]) -> Self {
        Self { bytes: data.iter() }
    }

    /// Chooses a number from 0 up to, but not including, `count`.
    fn below(&mut self, count: usize) -> usize {
        match self.bytes.next() {
            Some(&byte) => usize::from(byte) % count,
            None => 0,
        }
    }

    fn one_of<'o, T>(&mut self, options: &'o [T]) -> &'o T {
        &options[self.below(options.len())]
    }
}

/// Returns the decisions for a target whose input is all text. The same text gives the same ones.
fn random_from_text(text: &str) -> fastrand::Rng {
    let mut hash: u64 = 0;
    for byte in text.bytes() {
        hash = hash.wrapping_mul(31).wrapping_add(byte.into());
    }
    fastrand::Rng::with_seed(hash)
}
