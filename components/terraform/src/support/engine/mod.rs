//! Determines which *engine* (Terraform or OpenTofu) and which versions run a directory, and
//! whether they support a language feature.
//!
//! The input is a list of *bounds* found in the repository. A bound is either a *pin*, which
//! selects the release that runs, or a *constraint* such as `required_version`, which limits the
//! releases that may run. Bounds are grouped by root module, because several roots with different
//! engines can call one module.

#[path = "../../../../shared/engine_features.rs"]
pub mod features;
mod shortfall;
pub mod version;

use regraft_sdk::{Directory, Engine, EngineBound, Version};

use features::Feature;
pub use shortfall::Shortfall;

pub const BOTH_ENGINES: &[Engine] = &[Engine::Terraform, Engine::Opentofu];

/// The bounds of each root module that uses a directory. Roots without bounds are omitted.
pub struct Engines {
    pub roots: Vec<RootBounds>,
}

/// The bounds on the engine of one root.
pub struct RootBounds {
    pub bounds: Vec<EngineBound>,
}

/// Returns the display name of an engine.
pub fn engine_name(engine: Engine) -> &'static str {
    match engine {
        Engine::Terraform => "Terraform",
        Engine::Opentofu => "OpenTofu",
    }
}

impl Feature {
    /// Returns the first release of `engine` that supports the feature, or `None` if none does.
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
        // `chunk_by` groups only neighbours, so this relies on each root's bounds being adjacent.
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
    pub fn all_pin_only(&self, engine: Engine) -> bool {
        !self.roots.is_empty()
            && self
                .roots
                .iter()
                .all(|root| root.pinned_engines() == [engine])
    }

    /// Returns whether a bound of any root may rule out `feature`.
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

    /// Finds the bounds that rule out `feature`. `loading_engines` lists the engines that load the
    /// file in which the feature is used.
    pub fn find_shortfalls(
        &self,
        feature: &Feature,
        loading_engines: &[Engine],
    ) -> Vec<Shortfall<'_>> {
        let pinned = self.pinned_engines();

        let mut shortfalls = Vec::new();
        for bound in &self.bounds {
            // If the bound rules the feature out on both engines, the failure is certain even when
            // the engine is unknown.
            let fails_on_both = bound.engine.is_none()
                && loading_engines.len() == BOTH_ENGINES.len()
                && !allows_feature_on_any_engine(bound, feature);

            for engine in engines_under_bound(bound, &pinned, feature) {
                if !loading_engines.contains(&engine) || !excludes_feature(bound, feature, engine) {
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

/// Returns the engines that `bound` is assumed to apply to. `pinned_engines` lists the engines that
/// its root pins.
fn engines_under_bound(
    bound: &EngineBound,
    pinned_engines: &[Engine],
    feature: &Feature,
) -> Vec<Engine> {
    match bound.engine {
        Some(engine) if pinned_engines.is_empty() || pinned_engines.contains(&engine) => {
            vec![engine]
        }
        // The bound is about an engine that this root does not run.
        Some(_) => Vec::new(),
        None if !pinned_engines.is_empty() => pinned_engines.to_vec(),
        // Without a pin, assume Terraform, unless only OpenTofu has the feature.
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
