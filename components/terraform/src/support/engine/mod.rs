//! What the repository says about the engines that run a directory.
//!
//! A *bound* is either a pin, which says what release runs, or a constraint such as
//! `required_version`, which says what may run.

#[path = "../../../../shared/engine_features.rs"]
pub mod features;
mod shortfall;
pub mod version;

use regraft_sdk::{Directory, Engine, EngineBound, Version};

use features::Feature;
pub use shortfall::Shortfall;

pub const BOTH_ENGINES: &[Engine] = &[Engine::Terraform, Engine::Opentofu];

/// The bounds of each root that reaches a directory. A root without any is left out.
pub struct Engines {
    pub roots: Vec<RootBounds>,
}

/// The bounds on the engine of one root.
pub struct RootBounds {
    pub bounds: Vec<EngineBound>,
}

/// Returns the name of an engine as messages spell it.
pub fn engine_name(engine: Engine) -> &'static str {
    match engine {
        Engine::Terraform => "Terraform",
        Engine::Opentofu => "OpenTofu",
    }
}

impl Feature {
    /// Returns the first release of an engine that has the feature, if any has.
    pub fn since(&self, engine: Engine) -> Option<Version> {
        match engine {
            Engine::Terraform => self.terraform,
            Engine::Opentofu => self.opentofu,
        }
    }

    /// Returns the first release of each engine that has the feature.
    pub fn first_releases(&self) -> impl Iterator<Item = Version> {
        [self.terraform, self.opentofu].into_iter().flatten()
    }
}

impl Engines {
    pub fn read(directory: &Directory) -> Self {
        let all_bounds = directory.engines();

        let mut roots = Vec::new();
        for bounds in all_bounds.chunk_by(|one, other| one.root == other.root) {
            roots.push(RootBounds {
                bounds: bounds.to_vec(),
            });
        }
        Self { roots }
    }

    /// Returns the bounds of all roots.
    pub fn bounds(&self) -> impl Iterator<Item = &EngineBound> {
        self.roots.iter().flat_map(|root| &root.bounds)
    }

    /// Returns whether some root is known to run this engine.
    pub fn certainly_include(&self, engine: Engine) -> bool {
        self.roots.iter().any(|root| root.certainly_runs(engine))
    }

    /// Returns whether every root has a pin of this engine, and none of the other.
    pub fn are_only(&self, engine: Engine) -> bool {
        !self.roots.is_empty()
            && self
                .roots
                .iter()
                .all(|root| root.pinned_engines() == [engine])
    }

    /// Returns whether a bound of any root may keep a feature from working.
    pub fn may_lack(&self, feature: &Feature) -> bool {
        self.roots
            .iter()
            .any(|root| !root.find_shortfalls(feature, BOTH_ENGINES).is_empty())
    }
}

impl RootBounds {
    /// Returns the engines that a pin names, whether or not that pin is certain to apply.
    pub fn pinned_engines(&self) -> Vec<Engine> {
        let mut engines = Vec::new();
        for &engine in BOTH_ENGINES {
            if self.bounds.iter().any(|bound| is_pin_of(bound, engine)) {
                engines.push(engine);
            }
        }
        engines
    }

    /// Finds the bounds that keep a feature from working. `readers` are the engines that load the
    /// file which uses it.
    pub fn find_shortfalls(&self, feature: &Feature, readers: &[Engine]) -> Vec<Shortfall<'_>> {
        let pinned = self.pinned_engines();

        let mut shortfalls = Vec::new();
        for bound in &self.bounds {
            // Which engine runs does not matter if the bound keeps the feature from both.
            let fails_on_both = bound.engine.is_none()
                && readers.len() == BOTH_ENGINES.len()
                && !allows_feature_on_any_engine(bound, feature);

            for engine in engines_under_bound(bound, &pinned, feature) {
                if !readers.contains(&engine) || !excludes_feature(bound, feature, engine) {
                    continue;
                }
                shortfalls.push(Shortfall {
                    root: self,
                    bound,
                    engine,
                    is_certain: bound.certain && (self.certainly_runs(engine) || fails_on_both),
                });
            }
        }
        shortfalls
    }

    fn certainly_runs(&self, engine: Engine) -> bool {
        self.bounds
            .iter()
            .any(|bound| bound.certain && is_pin_of(bound, engine))
    }
}

fn is_pin_of(bound: &EngineBound, engine: Engine) -> bool {
    bound.pin && bound.engine == Some(engine)
}

/// Returns the engines that a bound is taken to limit, in a root that has pins of `pinned`.
fn engines_under_bound(bound: &EngineBound, pinned: &[Engine], feature: &Feature) -> Vec<Engine> {
    match bound.engine {
        Some(engine) if pinned.is_empty() || pinned.contains(&engine) => vec![engine],
        Some(_) => Vec::new(),
        None if !pinned.is_empty() => pinned.to_vec(),
        // Without a pin the engine is taken to be Terraform, unless only OpenTofu has the feature.
        None if feature.terraform.is_some() => vec![Engine::Terraform],
        None if feature.opentofu.is_some() => vec![Engine::Opentofu],
        None => Vec::new(),
    }
}

/// Returns whether the bound is the reason why `engine` lacks a feature.
fn excludes_feature(bound: &EngineBound, feature: &Feature, engine: Engine) -> bool {
    match feature.since(engine) {
        Some(since) => !bound.versions.reaches(since),
        // No release of this engine has it, so the cause is the pin that chooses the engine.
        None => bound.pin && bound.engine.is_some(),
    }
}

fn allows_feature_on_any_engine(bound: &EngineBound, feature: &Feature) -> bool {
    feature
        .first_releases()
        .any(|since| bound.versions.reaches(since))
}
