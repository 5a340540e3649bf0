//! Rules that migrate cluster-scoped Crossplane APIs to namespaced ones. They run only with
//! `--set crossplane.namespaced=true`.
//!
//! The scope of a live object cannot change, so the rules write a namespaced copy next to each old
//! object and report the steps that remain manual. That copy is called the object's *twin*.

pub mod changing_name;
pub mod cluster_provider_config;
pub mod inactive_kind;
pub mod legacy_api;
pub mod template_place;
pub mod unknown_provider_config;
pub mod unmapped_group;

mod api;
mod api_index;
mod composite_paths;
mod rewrite_code;
mod stage_field;
mod step_sources;

use crate::manifests::kinds::Kinds;
use crate::manifests::repository::Repository;
use regraft_sdk::Finding;

use crate::Context;
use api_index::ApiIndex;

/// The kind of provider config that cluster-scoped resources use. In a namespaced API group, this
/// kind only applies to resources in its own namespace.
const PROVIDER_CONFIG: &str = "ProviderConfig";

/// The kind of provider config that namespaced resources can use from any namespace.
const CLUSTER_PROVIDER_CONFIG: &str = "ClusterProviderConfig";

/// The API version of a Usage on Crossplane 2.
const NEW_USAGE_API_VERSION: &str = "protection.crossplane.io/v1beta1";

/// The inputs shared by all rules in this module.
struct Migration<'c> {
    context: &'c Context<'c>,
    repository: &'c Repository<'c>,
    kinds: Kinds,
    apis: ApiIndex<'c>,
}

/// Runs all rules in this module.
pub fn check(context: &Context, findings: &mut Vec<Finding>) {
    let repository = context.repository;
    let migration = Migration {
        context,
        repository,
        kinds: Kinds::load(repository),
        apis: ApiIndex::read(repository),
    };

    legacy_api::check(&migration, findings);
    cluster_provider_config::check(&migration, findings);
    unknown_provider_config::check(&migration, findings);
    inactive_kind::check(&migration, findings);
    for api in migration.apis.iter() {
        for composition in &api.compositions {
            changing_name::check(repository, api, composition, findings);
            template_place::check(&migration, api, composition, findings);
        }
    }
    unmapped_group::check(&migration, findings);
}
