//! Rules that find features removed in Crossplane 2 and convert them in place.
//!
//! *In place* means that the existing manifests are edited and the objects in the cluster are kept.
//! The `namespaced` rules, in contrast, create new objects.

pub mod controller_config;
pub mod native_composition;
pub mod old_api_version;
pub mod old_constraint;
pub mod removed_flag;
pub mod secret_store;
pub mod short_package_name;
pub mod unnamed_template;

mod chart_values;
mod unparsed_files;

use regraft_sdk::Outcome;

use crate::Context;

/// Runs all rules of this set.
pub fn check(context: &Context, outcome: &mut Outcome) {
    unparsed_files::check(context, outcome);

    let findings = &mut outcome.findings;
    native_composition::check(context, findings);
    unnamed_template::check(context, findings);
    controller_config::check(context, findings);
    short_package_name::check(context, findings);
    removed_flag::check(context, findings);
    old_api_version::check(context, findings);
    secret_store::check(context, findings);
    old_constraint::check(context, findings);
}
