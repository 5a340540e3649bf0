//! Finds language features that the engine (the Terraform or OpenTofu release that runs the code)
//! does not support. Most such features fail every plan, and some are silently ignored.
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
//! `uses`, `paths` and `expressions` find where each feature is used. This file checks those uses
//! against the *bounds* on the engine's version, and `conflict` reports the result. A bound is
//! either a *pin*, which selects the release that runs, or a *constraint* such as
//! `required_version`.

mod conflict;
mod expressions;
mod finder;
mod paths;
mod unknown_engine;
mod uses;

use regraft_sdk::{Engine, EngineBound, Finding, Location};

use crate::support::MAX_RELATED;
use crate::support::context::RuleContext;
use crate::support::engine::BOTH_ENGINES;
use crate::support::engine::features::{IMPORT_IN_CHILD, TOFU_FILE, feature};
use crate::support::tofu_files::is_tofu_file;
use conflict::Conflicts;
use finder::{FeatureUse, UseSite};

pub const ID: &str = "terraform/engine-too-old";
pub const PAGE: &str = include_str!("engine_too_old.md");

pub fn check(context: &RuleContext, findings: &mut Vec<Finding>) {
    unknown_engine::check(context, findings);

    let mut conflicts = Conflicts::default();
    find_pins_below_constraints(context, &mut conflicts);
    // Searching the code is costly, and most directories have no bound that could matter.
    if context.engines().bounds().any(may_exclude_features) {
        find_missing_features(context, &mut conflicts);
    }
    conflicts.report(findings);
}

/// Returns whether a bound can rule out a feature, by setting a maximum version or by selecting one
/// engine.
fn may_exclude_features(bound: &EngineBound) -> bool {
    bound.versions.below.is_some() || bound.engine.is_some()
}

/// Finds the pins that are older than the minimum version of a constraint in this directory.
///
/// The constraint is modelled as a feature that needs that minimum version, so that it is reported
/// in the same way as other conflicts.
fn find_pins_below_constraints<'c>(context: &'c RuleContext, conflicts: &mut Conflicts<'c>) {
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
            // A constraint that names no engine applies to both.
            let loading_engines = match &constraint.engine {
                Some(engine) => std::slice::from_ref(engine),
                None => BOTH_ENGINES,
            };
            for shortfall in root.find_shortfalls(&requirement, loading_engines) {
                // Only a pin selects a release. Two constraints that contradict each other are
                // skipped.
                if shortfall.bound.pin {
                    let site = UseSite::always_failing(location.clone());
                    conflicts.add(&requirement, shortfall, vec![site]);
                }
            }
        }
    }
}

/// Returns whether the checked directory is responsible for reporting a constraint.
///
/// That is the case if the constraint is in one of its files. A Terragrunt file (`.hcl`) belongs to
/// no module, so the root module that it configures reports it.
fn is_own_constraint(context: &RuleContext, constraint: &EngineBound, location: &Location) -> bool {
    context.has_file(&location.path)
        || (location.path.ends_with(".hcl") && constraint.root == context.directory.path())
}

/// Records a conflict for each feature that the directory uses and that a bound rules out.
fn find_missing_features<'c>(context: &'c RuleContext, conflicts: &mut Conflicts<'c>) {
    let directory_path = context.directory.path();

    for group in group_uses(context, uses::find_uses(context)) {
        // No group is empty, and all its uses share the feature and the loading engines.
        let feature = group[0].feature;
        let loading_engines = engines_loading_file(context, &group[0]);
        let sites: Vec<UseSite> = group
            .iter()
            // Keep one site for the finding itself, and the rest for its related locations.
            .take(1 + MAX_RELATED)
            .map(|feature_use| feature_use.site.clone())
            .collect();

        for root in &context.engines().roots {
            for shortfall in root.find_shortfalls(feature, loading_engines) {
                // Skip bounds of the directory itself: when it runs as the root module, its imports
                // are not in a child module.
                if *feature == IMPORT_IN_CHILD && shortfall.bound.root == directory_path {
                    continue;
                }
                conflicts.add(feature, shortfall, sites.clone());
            }
        }
    }
}

/// Groups uses by their feature and by the engines that load their file. Within each group, the
/// uses that always fail come first.
fn group_uses(context: &RuleContext, mut uses: Vec<FeatureUse>) -> Vec<Vec<FeatureUse>> {
    uses.sort_by_cached_key(|feature_use| {
        let loading_engines = engines_loading_file(context, feature_use);
        let may_work = feature_use.site.caveat.is_some();
        (
            feature_use.feature.name,
            // The list has one engine or both, so its length and first item identify it.
            loading_engines.len(),
            loading_engines[0] as u8,
            may_work,
        )
    });

    let mut groups: Vec<Vec<FeatureUse>> = Vec::new();
    for feature_use in uses {
        if let Some(group) = groups.last_mut()
            && group[0].feature == feature_use.feature
            && engines_loading_file(context, &group[0])
                == engines_loading_file(context, &feature_use)
        {
            group.push(feature_use);
        } else {
            groups.push(vec![feature_use]);
        }
    }
    groups
}

/// Returns the engines that load the file in which a feature is used.
fn engines_loading_file(context: &RuleContext, feature_use: &FeatureUse) -> &'static [Engine] {
    let path = &feature_use.site.location.path;
    if *feature_use.feature == TOFU_FILE {
        // The problem with a `.tofu` file is that Terraform does not load it, so Terraform must be
        // checked too.
        BOTH_ENGINES
    } else if context.is_shadowed(path) {
        // OpenTofu skips `x.tf` if `x.tofu` exists.
        &[Engine::Terraform]
    } else if is_tofu_file(path) {
        &[Engine::Opentofu]
    } else {
        BOTH_ENGINES
    }
}
