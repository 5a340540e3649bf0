//! `crossplane/removed-flag`

use regraft_crossplane_shared::object::Object;
use regraft_crossplane_shared::repository::Repository;
use regraft_crossplane_shared::{Draft, fix};
use regraft_sdk::{Finding, Fix, Safety, Yaml};

use super::{packages, secret_store};
use crate::Context;
use crate::release::{VERSION_2, names_chart};

const RULE: &str = "crossplane/removed-flag";
const REGISTRY: &str = "--registry";
pub const SECRET_STORES: &str = "--enable-external-secret-stores";
/// The removed flags that no other program has.
pub const CORE_FLAGS: [&str; 2] = [
    SECRET_STORES,
    "--enable-composition-webhook-schema-validation",
];

fn flag_of(argument: &str) -> Option<&'static str> {
    let name = argument.split(['=', ' ']).next()?;
    CORE_FLAGS
        .into_iter()
        .chain([REGISTRY])
        .find(|flag| *flag == name)
}

/// The chart's `args`, and texts that hold its values.
fn arguments<'r>(repository: &'r Repository) -> Vec<(&'r Object, Yaml)> {
    let mut found = Vec::new();
    let objects = repository
        .objects
        .iter()
        .chain(repository.kustomizations.iter().map(|it| &it.object));
    for object in objects.filter(|it| {
        CORE_FLAGS
            .iter()
            .chain(&[REGISTRY])
            .any(|flag| it.file.holds(flag))
    }) {
        let nodes = object.root.descendants();
        if nodes.iter().any(|node| names_chart(object, node)) {
            let holds_values = |node: &Yaml| {
                node.name() == "args"
                    || (["values", "value"].contains(&node.name()) && !node.text().is_empty())
            };
            found.extend(
                nodes
                    .into_iter()
                    .filter(holds_values)
                    .map(|node| (object, node)),
            );
        } else if holds_only_values(object) {
            let keys = ["args", "crossplane.args", "universal-crossplane.args"].into_iter();
            found.extend(
                keys.map(|keys| (object, object.get(keys)))
                    .filter(|(_, node)| node.exists()),
            );
        }
    }
    found
}

/// The packages that the chart's values install.
pub fn listed_packages<'r>(repository: &'r Repository) -> Vec<(&'r Object, Yaml)> {
    let suspects = repository
        .objects
        .iter()
        .filter(|it| it.kind() != "Composition" && it.file.holds("packages"));
    let in_object = |object: &'r Object| {
        let nodes = object.root.descendants();
        let is_ours =
            nodes.iter().any(|node| names_chart(object, node)) || holds_only_values(object);
        let holders = nodes.into_iter().filter(move |it| {
            is_ours && ["provider", "configuration", "function"].contains(&it.name())
        });
        holders
            .flat_map(|it| it.key("packages").items())
            .map(move |node| (object, node))
    };
    suspects.flat_map(in_object).collect()
}

fn holds_only_values(object: &Object) -> bool {
    let speaks_of_it = ["crossplane"]
        .iter()
        .chain(&CORE_FLAGS)
        .any(|it| object.file.holds(it));
    object.kind().is_empty() && (speaks_of_it || object.file.path.contains("crossplane"))
}

/// The hosts that `--registry` is given.
pub fn registries(repository: &Repository) -> Vec<String> {
    let mut hosts = Vec::new();
    for (_, list) in arguments(repository) {
        let all = list
            .items()
            .iter()
            .chain([&list])
            .map(|it| it.text().replace(['"', '\''], ""))
            .collect::<Vec<_>>()
            .join(" ");
        let values = all
            .split(REGISTRY)
            .skip(1)
            .filter(|rest| rest.starts_with(['=', ' ', '\n']));
        hosts.extend(
            values
                .filter_map(|rest| {
                    rest.split(['=', ' ', '\n', ',', '}', ']'])
                        .find(|it| !["", "-"].contains(it))
                })
                .map(str::to_owned),
        );
    }
    hosts.sort();
    hosts.dedup();
    hosts
}

pub fn check(context: &Context, findings: &mut Vec<Finding>) {
    for (object, list) in arguments(context.repository) {
        let release = context.releases.of(&object.file.path);
        let mut report = |node: &Yaml, flag: &str, fix: Fix| {
            let message = format!("Crossplane 2 does not start with `{flag}`.");
            findings.push(
                object
                    .finding(
                        RULE,
                        release.on_version_2(),
                        node,
                        &message,
                        release.gate(VERSION_2, fix),
                    )
                    .about(format!("{} {flag}", object.file.path)),
            );
        };
        for flag in list
            .text()
            .split([' ', '\n', '"', '\'', '{', '}', '[', ']', ','])
            .filter_map(flag_of)
        {
            report(
                &list,
                flag,
                Fix::Manual("It stands inside a text. Remove it by hand.".to_owned()),
            );
        }
        let items = list.items();
        let flags: Vec<(usize, &str)> = items
            .iter()
            .enumerate()
            .filter_map(|(at, item)| Some((at, flag_of(item.text())?)))
            .collect();
        let held = |flag: &str| match flag {
            SECRET_STORES if secret_store::is_used(context.repository) => {
                Some("The repository still uses a secret store. Move off it first.")
            }
            REGISTRY if packages::any_short(context.repository) => {
                Some("Some packages in the repository still rely on it. Give them a host first.")
            }
            _ => None,
        };
        // One edit for the whole list, which may stand on one line.
        let going = flags
            .iter()
            .filter(|(_, flag)| held(flag).is_none())
            .flat_map(|(at, _)| *at..=at + usize::from(items[*at].text() == REGISTRY));
        let edits: Vec<_> = going
            .rev()
            .filter_map(|at| items.get(at))
            .map(Yaml::remove)
            .collect();
        for (at, flag) in &flags {
            let draft = held(flag).map_or_else(|| object.change(&edits), |why| Err(why.to_owned())).map(Draft::from).map(|mut draft| {
                draft.notes.extend((*flag == REGISTRY).then(|| "Without `--registry`, packages that are installed from elsewhere need a host in their names too.".to_owned()));
                draft
            });
            report(&items[*at], flag, fix(draft, Safety::Safe));
        }
    }
}
