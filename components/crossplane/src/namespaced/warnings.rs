//! `crossplane/template-place` and `crossplane/unmapped-group`

use regraft_crossplane_shared::NEW_SUFFIX;
use regraft_crossplane_shared::kinds::{is_managed, is_namespaced};
use regraft_crossplane_shared::object::Object;
use regraft_sdk::{Finding, Fix, Severity};

use super::api::Api;
use super::{Migration, changing_names, code, places, sources};
use crate::composition;

pub fn check(migration: &Migration, findings: &mut Vec<Finding>) {
    let repository = migration.context.repository;
    for api in migration.apis.iter() {
        for old in &api.compositions {
            changing_names::check(repository, api, old, findings);
            let is_twin = |it: &&Object| {
                it.name() == old.name() + NEW_SUFFIX
                    && composition::composite_type(it).0 == api.new_group
            };
            match migration
                .apis
                .has_twin_of(api, old)
                .then(|| composition::all(repository).find(is_twin))
                .flatten()
            {
                Some(twin) => template_places(migration, None, twin, findings),
                None => template_places(migration, Some(api), old, findings),
            }
        }
    }
    let is_unmapped = |it: &&Object| {
        is_managed(&it.root) && !is_namespaced(&it.group()) && !migration.kinds.knows(&it.group())
    };
    for object in repository.objects.iter().filter(is_unmapped).filter(|it| {
        migration
            .apis
            .iter()
            .all(|api| api.group != it.group() && api.new_group != it.group())
    }) {
        let reason = migration
            .kinds
            .twin_of(&object.root)
            .err()
            .unwrap_or_default();
        let message = format!("{} is cluster-scoped.", object.address());
        findings.push(object.finding(
            "crossplane/unmapped-group",
            Severity::Warning,
            &object.get("apiVersion"),
            &message,
            Fix::Blocked(reason),
        ));
    }
}

/// With `rewrite_for`, the composition is an old one, and the places are those that its twin will have.
fn template_places(
    migration: &Migration,
    rewrite_for: Option<&Api>,
    object: &Object,
    findings: &mut Vec<Finding>,
) {
    sources::each(
        migration.context.repository,
        object,
        |file, within, text, language| {
            let rewritten = rewrite_for.map_or(Ok(text.to_owned()), |api| {
                code::rewrite(migration, api, text, language, &mut Vec::new())
            });
            let mut from = within.start;
            for (line, why) in
                places::places(&migration.kinds, rewritten.as_deref().unwrap_or_default())
            {
                // A source that is one escaped string has no lines of its own in the file.
                let found = file.text[from..within.end]
                    .find(line)
                    .map(|at| from + at..from + at + line.len());
                from = found.as_ref().map_or(from, |range| range.end);
                let message = format!(
                    "`{}` is left for you in the namespaced twin of this source.",
                    line.chars().take(80).collect::<String>()
                );
                let place = file.at(found.unwrap_or(within.start..within.start));
                findings.push(Finding::new(
                    "crossplane/template-place",
                    Severity::Warning,
                    place,
                    message,
                    Fix::Manual(why),
                ));
            }
        },
    );
}
