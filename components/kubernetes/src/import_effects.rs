//! What the first plan after an import does to a resource.

use regraft_sdk::{Block, Directory, Expr, ExpressionKind, ImportNote};

use crate::{traps, types};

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

pub fn note(directory: &Directory, block: &Block) -> Option<ImportNote> {
    let family = types::family(block.label(0)).filter(|_| block.kind == "resource")?.old;
    // Each path, with whether it is sure to be updated. `None` is maybe.
    let mut paths: Vec<(String, Option<bool>)> = Vec::new();
    let mut judge = |path: &str, answers: Vec<Option<bool>>| {
        let all_agree = answers.windows(2).all(|pair| pair[0] == pair[1]);
        paths.push((path.to_owned(), answers.first().copied().flatten().filter(|_| all_agree)));
    };
    for (_, name, default, updating) in UNSET_BY_IMPORT.iter().filter(|setting| setting.0 == family) {
        let value = |value: &Expr| if value.is_null() { Some(*default) } else { value.boolean() };
        judge(name, directory.values(block, name).iter().map(|it| value(it).map(|it| it == *updating)).collect());
    }
    if let Some(metadata) = block.child("metadata") {
        for name in ["labels", "annotations"] {
            judge(&format!("metadata.{name}"), directory.values(metadata, name).iter().map(has_internal_key).collect());
        }
    }
    let is_set = |name: &str| !directory.values(block, name).iter().all(Expr::is_empty);
    let binary = family == "secret" && is_set("binary_data");
    judge("binary_data", vec![Some(binary)]);
    judge("target_state", vec![Some(family == "pod" && is_set("target_state"))]);
    judge(
        "spec.update_strategy",
        vec![Some(family == "stateful_set" && !block.nested("spec.update_strategy").is_empty())],
    );
    judge("timeouts", vec![Some(block.written("timeouts").next().is_some())]);
    let ignored = ignored_paths(directory, block);
    paths.retain(|(path, _)| {
        !ignored.iter().any(|ignored| ignored == "all" || format!("{path}.").starts_with(&format!("{ignored}.")))
    });
    let with =
        |answer: Option<bool>| paths.iter().filter(|(_, it)| *it == answer).map(|(path, _)| path.clone()).collect();
    Some(ImportNote {
        resource: block.address(),
        refusal: traps::refusal(directory, block, family),
        id_in_state: traps::id_in_state(directory, block),
        doubt: doubt(block, family),
        updates: with(Some(true)),
        possible_updates: with(None),
        altered: binary.then(|| "data".to_owned()).into_iter().collect(),
    })
}

fn doubt(block: &Block, family: &str) -> Option<String> {
    let is_empty = |selector: &&Block| selector.attributes.is_empty() && selector.children.is_empty();
    (family == "pod_disruption_budget" && block.nested("spec.selector").iter().any(is_empty))
        .then(|| "Its empty selector matches no pod in the old API, and every pod in the new one.".to_owned())
}

/// The provider drops keys under `kubernetes.io` from what it imports, so the plan adds them again.
fn has_internal_key(map: &Expr) -> Option<bool> {
    let internal = |key: &str| {
        let host = key.split('/').next().unwrap_or_default();
        host.ends_with("kubernetes.io") && !["app.kubernetes.io", "service.beta.kubernetes.io"].contains(&host)
    };
    let answers: Vec<Option<bool>> = match map.entries() {
        Some(entries) => entries.map(|(key, _)| key.text().map(internal)).collect(),
        None if map.is_null() => Vec::new(),
        None if map.calls("merge") => map.children.iter().map(has_internal_key).collect(),
        None => return None,
    };
    if answers.contains(&Some(true)) { Some(true) } else { (!answers.contains(&None)).then_some(false) }
}

/// The dotted paths in `ignore_changes`, apart from single keys of a map.
fn ignored_paths(directory: &Directory, block: &Block) -> Vec<String> {
    let lifecycle = block.child("lifecycle");
    let Some(list) =
        lifecycle.and_then(|lifecycle| directory.written(lifecycle, lifecycle.attribute("ignore_changes")?))
    else {
        return Vec::new();
    };
    let items =
        if matches!(list.kind, ExpressionKind::Sequence) { &list.children[..] } else { std::slice::from_ref(&list) };
    let one_key = |item: &&Expr| {
        matches!(item.kind, ExpressionKind::Index) && item.children.last().is_some_and(|key| key.text().is_some())
    };
    items.iter().filter(|item| !one_key(item)).map(|item| item.names().join(".")).collect()
}
