//! Finds language features that the engine which runs the code does not have. Most of them fail
//! every plan, and some are silently ignored.
//!
//! ```hcl
//! terraform {
//!   required_version = "~> 1.5.0"
//! }
//! removed {  # needs Terraform 1.7
//!   from = aws_instance.web
//! }
//! ```
//!
//! `uses`, `paths` and `expressions` find where each feature is used. This file sets those uses
//! against the bounds on the engine, and `conflict` reports the result.

mod conflict;
mod expressions;
mod finder;
mod paths;
mod unknown_engine;
mod uses;

use regraft_sdk::{Engine, EngineBound, Finding, Location};

use crate::support::MAX_RELATED;
use crate::support::context::Context;
use crate::support::engine::BOTH_ENGINES;
use crate::support::engine::features::{IMPORT_IN_CHILD, TOFU_FILE, feature};
use crate::support::tofu_files::is_tofu_file;
use conflict::Conflicts;
use finder::{FeatureUse, UseSite};

pub const ID: &str = "terraform/engine-too-old";
pub const PAGE: &str = include_str!("engine_too_old.md");

pub fn check(context: &Context, findings: &mut Vec<Finding>) {
    unknown_engine::check(context, findings);

    let mut conflicts = Conflicts::default();
    find_pins_below_constraints(context, &mut conflicts);
    // Searching the code is costly, and most directories have no bound that could matter.
    if context.engines().bounds().any(may_exclude_features) {
        find_missing_features(context, &mut conflicts);
    }
    conflicts.report(findings);
}

fn may_exclude_features(bound: &EngineBound) -> bool {
    bound.versions.below.is_some() || bound.engine.is_some()
}

/// Finds the pins that lie below the minimum version of one of the directory's own constraints.
/// Such a constraint is treated as a feature that needs its minimum version.
fn find_pins_below_constraints<'c>(context: &'c Context, conflicts: &mut Conflicts<'c>) {
    for root in &context.engines().roots {
        for constraint in &root.bounds {
            let (Some(location), Some(minimum)) =
                (&constraint.location, constraint.versions.lowest)
            else {
                continue;
            };
            if constraint.pin || !is_own_constraint(context, constraint, location) {
                continue;
            }

            let requirement = feature("This constraint", Some(minimum), Some(minimum));
            let readers = match &constraint.engine {
                Some(engine) => std::slice::from_ref(engine),
                None => BOTH_ENGINES,
            };
            for shortfall in root.find_shortfalls(&requirement, readers) {
                if shortfall.bound.pin {
                    let site = UseSite::always_failing(location.clone());
                    conflicts.add(&requirement, shortfall, vec![site]);
                }
            }
        }
    }
}

/// Returns whether the checked directory is the one to report a constraint. A Terragrunt file is
/// no directory's own, so its root reports it.
fn is_own_constraint(context: &Context, constraint: &EngineBound, location: &Location) -> bool {
    context.has_file(&location.path)
        || (location.path.ends_with(".hcl") && constraint.root == context.directory.path())
}

/// Finds the bounds that keep a feature from working which the directory uses.
fn find_missing_features<'c>(context: &'c Context, conflicts: &mut Conflicts<'c>) {
    let here = context.directory.path();

    for group in group_uses(context, uses::find_uses(context)) {
        let feature = group[0].feature;
        let readers = engines_reading(context, &group[0]);
        let shown = group.iter().take(1 + MAX_RELATED);
        let sites: Vec<UseSite> = shown.map(|used| used.site.clone()).collect();

        for root in &context.engines().roots {
            for shortfall in root.find_shortfalls(feature, readers) {
                // Where the directory is the root itself, its imports are in no child module.
                if *feature == IMPORT_IN_CHILD && shortfall.bound.root == here {
                    continue;
                }
                conflicts.add(feature, shortfall, sites.clone());
            }
        }
    }
}

/// Groups uses by their feature, and by the engines that load their file. In each group, those that
/// always fail come first.
fn group_uses(context: &Context, mut uses: Vec<FeatureUse>) -> Vec<Vec<FeatureUse>> {
    uses.sort_by_cached_key(|used| {
        let readers = engines_reading(context, used);
        let may_work = used.site.caveat.is_some();
        (used.feature.name, readers.len(), readers[0] as u8, may_work)
    });

    let mut groups: Vec<Vec<FeatureUse>> = Vec::new();
    for used in uses {
        if let Some(group) = groups.last_mut()
            && group[0].feature == used.feature
            && engines_reading(context, &group[0]) == engines_reading(context, &used)
        {
            group.push(used);
        } else {
            groups.push(vec![used]);
        }
    }
    groups
}

/// Returns the engines that load the file in which a feature is used.
fn engines_reading(context: &Context, used: &FeatureUse) -> &'static [Engine] {
    let path = &used.site.location.path;
    if *used.feature == TOFU_FILE {
        // Here the problem is the very engine that does not load the file.
        BOTH_ENGINES
    } else if context.is_shadowed(path) {
        &[Engine::Terraform]
    } else if is_tofu_file(path) {
        &[Engine::Opentofu]
    } else {
        BOTH_ENGINES
    }
}
