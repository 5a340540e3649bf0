//! What the first plan after an import does to a resource.

use std::collections::BTreeSet;

use regraft_sdk::{Block, Directory, Expr, ImportNote};

use crate::hidden_keys::Map;
use crate::ignored::Ignored;
use crate::provider::Providers;
use crate::traps::{self, OR_BY_STATE, may_be_set};
use crate::types;

/// Settings that only the provider knows: the family, the argument, its default, and the value that makes an update.
const UNSET_BY_IMPORT: [(&str, &str, bool, bool); 9] = [
    ("daemonset", "wait_for_rollout", true, true),
    ("deployment", "wait_for_rollout", true, true),
    ("ingress", "wait_for_load_balancer", false, true),
    ("job", "wait_for_completion", true, true),
    ("namespace", "wait_for_default_service_account", false, true),
    ("persistent_volume_claim", "wait_until_bound", true, false),
    ("secret", "wait_for_service_account_token", true, true),
    ("service", "wait_for_load_balancer", true, true),
    ("stateful_set", "wait_for_rollout", true, true),
];

/// The provider updates these by sending a whole new object, without what the state does not hold.
const SENT_WHOLE: [&str; 3] = ["cron_job", "ingress", "ingress_class"];

/// The API server raises it with each write.
const REVISION: &str = "metadata.resource_version";

/// A dotted path, and whether the first plan is sure to update it. `None` is maybe.
type Update = (String, Option<bool>);

pub fn note(
    providers: &Providers,
    block: &Block,
    is_revision_read: impl FnOnce() -> bool,
) -> Option<ImportNote> {
    let family = types::family(block.label(0))
        .filter(|_| block.kind == "resource")?
        .old;
    let directory = providers.directory;
    let ignored = Ignored::of(directory, block);
    let maps = maps(providers, block, family, &ignored);

    let mut updates = unset_by_import(directory, block, family);
    updates.extend(maps.iter().map(|map| (map.path.clone(), map.is_updated())));
    updates.retain(|(path, is_sure)| *is_sure != Some(false) && !ignored.covers(path));
    let paths = |answer: Option<bool>| -> Vec<String> {
        updates
            .iter()
            .filter(|(_, is_sure)| *is_sure == answer)
            .map(|(path, _)| path.clone())
            .collect()
    };
    let overwritten = overwritten_maps(directory, block, family, &maps);
    let doubts: Vec<String> = traps::doubt(directory, block, family, &ignored)
        .into_iter()
        .chain(overwrite(family, &overwritten, &updates))
        .collect();
    let mut altered = altered(directory, block, family, &ignored, &maps);
    if !updates.is_empty() && is_revision_read() {
        altered.push(REVISION.to_owned());
    }
    Some(ImportNote {
        resource: block.address(),
        refusal: traps::refusal(directory, block, family, &ignored),
        id_in_state: traps::id_in_state(directory, block),
        doubt: (!doubts.is_empty()).then(|| doubts.join(" ")),
        updates: paths(Some(true)),
        possible_updates: paths(None),
        altered,
    })
}

/// The maps in which an import hides keys. Of all pod templates, it does so only in a replication controller's.
fn maps(providers: &Providers, block: &Block, family: &str, ignored: &Ignored) -> Vec<Map> {
    let template = (family == "replication_controller").then_some("spec.template.metadata");
    let mut maps = Vec::new();
    for metadata in ["metadata"].into_iter().chain(template) {
        maps.extend(
            ["labels", "annotations"]
                .map(|name| Map::read(providers, block, ignored, metadata, name)),
        );
    }
    maps
}

/// The paths of the maps that the update may send whole. A key that is new since the base is not live yet, so it is no help.
fn overwritten_maps<'m>(
    directory: &Directory,
    block: &Block,
    family: &str,
    now: &'m [Map],
) -> Vec<&'m str> {
    let updated: Vec<&Map> = now
        .iter()
        .filter(|map| map.is_updated() != Some(false))
        .collect();
    let before = if updated.is_empty() {
        None
    } else {
        maps_in_base(directory, block, family)
    };
    let was_overwritten = |map: &Map| {
        before
            .iter()
            .flatten()
            .any(|old| old.path == map.path && old.is_overwritten())
    };
    updated
        .into_iter()
        .filter(|map| map.is_overwritten() || was_overwritten(map))
        .map(|map| map.path.as_str())
        .collect()
}

fn maps_in_base(directory: &Directory, block: &Block, family: &str) -> Option<Vec<Map>> {
    let base = directory.changed_from()?;
    let is_same = |old: &Block| {
        old.label(1) == block.label(1)
            && types::family(old.label(0)).is_some_and(|entry| entry.old == family)
    };
    let old = base
        .find(&["resource"], Some(crate::PROVIDER))
        .into_iter()
        .find(is_same)?;
    Some(maps(
        &Providers::of(&base),
        &old,
        family,
        &Ignored::of(&base, &old),
    ))
}

fn unset_by_import(directory: &Directory, block: &Block, family: &str) -> Vec<Update> {
    let mut updates = Vec::new();
    for (_, name, default, updating) in UNSET_BY_IMPORT.iter().filter(|setting| setting.0 == family)
    {
        let value = |value: &Expr| {
            if value.is_null() {
                Some(*default)
            } else {
                value.boolean()
            }
        };
        let answers: Vec<_> = directory
            .values(block, name)
            .iter()
            .map(|it| value(it).map(|it| it == *updating))
            .collect();
        let all_agree = answers.windows(2).all(|pair| pair[0] == pair[1]);
        updates.push((
            (*name).to_owned(),
            answers.first().copied().flatten().filter(|_| all_agree),
        ));
    }
    let others = [
        (
            "binary_data",
            family == "secret" && may_be_set(directory, block, "binary_data"),
        ),
        (
            "target_state",
            family == "pod" && may_be_set(directory, block, "target_state"),
        ),
        (
            "spec.update_strategy",
            family == "stateful_set" && !block.nested("spec.update_strategy").is_empty(),
        ),
        ("timeouts", block.written("timeouts").next().is_some()),
    ];
    updates.extend(others.map(|(path, is_updated)| (path.to_owned(), Some(is_updated))));
    updates
}

/// How the update would delete what something else has set on the live object.
fn overwrite(family: &str, overwritten: &[&str], updates: &[Update]) -> Option<String> {
    // An ingress has no state route.
    let otherwise = if family == "ingress" {
        String::new()
    } else {
        format!(" {OR_BY_STATE}")
    };
    let mut updated = updates.iter().map(|(path, _)| path);
    let (cause, part) = if let Some(path) = updated
        .clone()
        .find(|path| path.starts_with("spec.template."))
    {
        (path, "spec")
    } else if SENT_WHOLE.contains(&family) {
        (updated.next()?, "object")
    } else {
        return (!overwritten.is_empty()).then(|| {
            format!(
                "An import hides the keys under `kubernetes.io` and those that the provider ignores, and the applied code \
                 may set no other in `{}`. The first apply then deletes each hidden key that something else has set. \
                 Write one other key there, merge and apply that, and run regraft again.{otherwise}",
                overwritten.join("` and `")
            )
        });
    };
    Some(format!(
        "The first plan may update `{cause}`, for which the provider sends the whole {part} anew. That deletes what something \
         else has set and the plan does not show. Check that the live {part} has no more than the code.{otherwise}"
    ))
}

/// The addresses of the resources whose revision the directory's code reads.
pub fn with_revision_read(directory: &Directory) -> BTreeSet<String> {
    if directory
        .files_with(&["resource_version".to_owned()])
        .is_empty()
    {
        return BTreeSet::new();
    }
    let readings = directory
        .references()
        .into_iter()
        .filter(|reference| reference.members.join(".") == REVISION);
    readings.map(|reference| reference.target).collect()
}

/// What other code will read with another value than before.
fn altered(
    directory: &Directory,
    block: &Block,
    family: &str,
    ignored: &Ignored,
    maps: &[Map],
) -> Vec<String> {
    let is_binary = family == "secret" && may_be_set(directory, block, "binary_data");
    let has_strategy = family == "stateful_set" && !block.nested("spec.update_strategy").is_empty();
    let has_token = traps::lists_default_token(directory, block, family);
    let paths = [
        ("data", is_binary),
        ("binary_data", is_binary && ignored.touches("binary_data")),
        (
            "spec.update_strategy",
            has_strategy && ignored.covers("spec.update_strategy"),
        ),
        ("default_secret_name", has_token),
        ("secret", has_token),
    ];
    let arguments = paths
        .into_iter()
        .filter(|(_, is_altered)| *is_altered)
        .map(|(path, _)| path.to_owned());
    arguments
        .chain(
            maps.iter()
                .filter(|map| map.is_altered())
                .map(|map| map.path.clone()),
        )
        .collect()
}
