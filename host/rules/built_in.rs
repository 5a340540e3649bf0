//! The components of `components/dist`, embedded.

pub struct BuiltIn {
    pub name: &'static str,
    pub wasm: &'static [u8],
    /// What its `describe` returned when it was built, as JSON. So a run compiles only the components that it calls.
    pub description: &'static str,
}

macro_rules! built_in {
    ($name:literal) => {
        BuiltIn {
            name: $name,
            wasm: include_bytes!(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/components/dist/",
                $name,
                ".wasm"
            )),
            description: include_str!(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/components/dist/",
                $name,
                ".json"
            )),
        }
    };
}

/// Runs TOML rules.
pub const TOML: &[u8] = include_bytes!(concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/components/dist/toml.wasm"
));

pub const ALL: &[BuiltIn] = include!(concat!(env!("OUT_DIR"), "/built_in.rs"));
