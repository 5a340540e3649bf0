//! Each target takes any bytes, and panics if a property does not hold for them.

mod hcl;
mod lift;
mod pipeline;
mod rollout;
mod samples;
mod versions;
mod yaml;

pub struct Target {
    pub name: &'static str,
    pub run: fn(&[u8]),
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// How many inputs the property test gives it.
    #[allow(dead_code, reason = "libFuzzer runs by the clock")]
    pub cases: u64,
}

pub const ALL: &[Target] = &[
    Target {
        name: "hcl",
        run: hcl::read,
        seeds: samples::terraform,
        cases: 2000,
    },
    Target {
        name: "legacy",
        run: hcl::read_legacy,
        seeds: samples::terraform,
        cases: 3000,
    },
    Target {
        name: "hcl-edit",
        run: hcl::edit,
        seeds: samples::terraform,
        cases: 2000,
    },
    Target {
        name: "yaml-edit",
        run: yaml::edit,
        seeds: samples::yaml,
        cases: 2000,
    },
    Target {
        name: "versions",
        run: versions::run,
        seeds: samples::noise,
        cases: 3000,
    },
    Target {
        name: "lift",
        run: lift::run,
        seeds: samples::noise,
        cases: 1000,
    },
    Target {
        name: "plan",
        run: rollout::plan,
        seeds: samples::plans,
        cases: 2000,
    },
    Target {
        name: "state",
        run: rollout::state,
        seeds: samples::states,
        cases: 2000,
    },
    Target {
        name: "fix",
        run: pipeline::run,
        seeds: samples::repositories,
        cases: 60,
    },
];

/// Reads bytes as decisions. Once they run out, each takes the first option.
struct Choices<'d>(std::slice::Iter<'d, u8>);

impl Choices<'_> {
    fn below(&mut self, count: usize) -> usize {
        self.0.next().map_or(0, |byte| usize::from(*byte) % count)
    }

    fn one_of<'o, T>(&mut self, options: &'o [T]) -> &'o T {
        &options[self.below(options.len())]
    }
}

/// Decisions for a target whose input is all text. The same text gives the same ones.
fn random_for(text: &str) -> fastrand::Rng {
    fastrand::Rng::with_seed(text.bytes().fold(0, |hash: u64, byte| {
        hash.wrapping_mul(31).wrapping_add(byte.into())
    }))
}
