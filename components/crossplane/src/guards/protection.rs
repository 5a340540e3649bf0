//! `crossplane/lost-protection`

use regraft_crossplane_shared::field_path::FieldPath;
use regraft_crossplane_shared::kinds::is_managed;
use regraft_crossplane_shared::kustomize::{Kustomization, Overlay};
use regraft_crossplane_shared::object::Object;
use regraft_crossplane_shared::policy::Policies;
use regraft_crossplane_shared::repository::Repository;
use regraft_sdk::{Finding, Fix, Severity, Yaml};

use super::templates::code_of;
use crate::composition::{self, Template};
use crate::source_lines::has_word;

const RULE: &str = "crossplane/lost-protection";

/// When the cloud resource outlives its managed resource.
#[derive(PartialEq, PartialOrd)]
enum Protection {
    Never,
    /// Only if the composite asks for it.
    OnRequest,
    /// Unless the composite says otherwise.
    ByDefault,
    Always,
}

/// Whether deleting a managed resource certainly deletes the cloud resource.
pub fn deletes(resource: &Yaml) -> bool {
    of_resource(resource) == Protection::Never
}

fn of_resource(resource: &Yaml) -> Protection {
    let mut policies = Policies::in_effect(&resource.key("spec"));
    // A namespaced resource has no deletion policy, whatever its file says.
    if regraft_crossplane_shared::kinds::is_namespaced(
        &regraft_crossplane_shared::object::group_of(resource),
    ) {
        policies = Policies::of(&resource.key("spec"));
    }
    match policies {
        Some(policies) if policies.deletes() => Protection::Never,
        Some(_) => Protection::Always,
        None => Protection::OnRequest,
    }
}

fn of_template(template: &Template) -> Protection {
    // A patch whose every result is written out can be judged.
    let may_delete = |patch: &&Yaml| {
        let last = patch.key("transforms").items().pop();
        let results = last.filter(|it| {
            it.key("map").exists()
                || (it.key("match").exists() && it.get("match.fallbackTo").text() != "Input")
        });
        results.is_none_or(|transform| {
            let patterns = transform
                .get("match.patterns")
                .items()
                .into_iter()
                .map(|it| it.key("result"));
            let mut results = patterns
                .chain(transform.key("map").values())
                .chain([transform.get("match.fallbackValue")]);
            results.any(|result| {
                result
                    .descendants()
                    .iter()
                    .any(|it| ["Delete", "*", "Default", "ObserveDelete"].contains(&it.text()))
            })
        })
    };
    let is_patched = |path: &str| template.writing(path).any(|patch| may_delete(&patch));
    let listed = Policies::of(&template.base().key("spec")).is_some_and(|it| it != Policies::ALL);
    let patched = is_patched("spec.managementPolicies")
        || is_patched("spec.managementPolicy")
        || (!listed && is_patched("spec.deletionPolicy"));
    match (of_resource(&template.base()), patched) {
        (Protection::Always, true) => Protection::ByDefault,
        (Protection::Never, true) => Protection::OnRequest,
        (protection, _) => protection,
    }
}

pub fn check(old: &Object, new: &Object, findings: &mut Vec<Finding>) {
    let mut report = |subject: String, node: Yaml, deleted: String| {
        let message =
            format!("{subject} loses its `Orphan` protection. From now on, deleting {deleted}.");
        let step =
            format!("Restore the policy. If you mean it, say so with `# regraft:ignore {RULE}`.");
        findings.push(
            new.finding(RULE, Severity::Error, &node, &message, Fix::Manual(step))
                .about(new.file.show(&subject)),
        );
    };
    let policy = |resource: &Yaml| {
        let keys = [
            "spec.deletionPolicy",
            "spec.managementPolicies",
            "spec",
            "kind",
        ];
        keys.map(|keys| resource.get(keys))
            .into_iter()
            .find(Yaml::exists)
            .unwrap_or_else(|| resource.clone())
    };
    if is_managed(&old.root) {
        // The last stage of a migration lifts `[Observe]` on purpose.
        let was_migrating = old.get("metadata.labels").key("resource/v2").exists()
            && Policies::of(&old.get("spec")).is_some_and(|it| it == it.updating());
        if of_resource(&old.root) == Protection::Always
            && of_resource(&new.root) == Protection::Never
            && !was_migrating
        {
            report(
                new.address(),
                policy(&new.root),
                "it deletes the cloud resource".to_owned(),
            );
        }
    } else if old.kind() == "Composition" {
        let after = composition::templates(new);
        for (position, was) in composition::templates(old)
            .iter()
            .enumerate()
            .filter(|(_, it)| it.base().exists())
        {
            let now = if was.name().is_empty() {
                after.get(position)
            } else {
                after.iter().find(|it| it.name() == was.name())
            };
            let Some(now) = now.filter(|now| now.kind() == was.kind()) else {
                continue;
            };
            let lost = match is_managed(&was.base()) {
                true => (of_template(now) < of_template(was)).then(|| policy(&now.base())),
                false => weakened_parameter(&was.base(), &now.base()).map(|(_, node)| node),
            };
            if let Some(node) = lost.or_else(|| weakened_entry(was, now)) {
                let deleted = format!(
                    "a {} or its claim can delete the {} in the cloud",
                    new.text("spec.compositeTypeRef.kind"),
                    now.kind()
                );
                report(
                    format!("The template `{}` of {}", now.name(), new.address()),
                    node,
                    deleted,
                );
            }
        }
        let (before, now) = (code_of(old), code_of(new));
        let count = |code: &str, word: &str| {
            code.lines()
                .filter(|line| !line.trim_start().starts_with('#') && has_word(line, word))
                .count()
        };
        let is_listed_instead =
            count(&now, "managementPolicies") > count(&before, "managementPolicies");
        if count(&now, "Orphan") < count(&before, "Orphan")
            && !is_listed_instead
            && after.len() <= composition::templates(old).len()
        {
            report(
                format!("The source of {}", new.address()),
                new.get("spec.pipeline"),
                "a claim can delete what it composed".to_owned(),
            );
        }
    } else {
        let versions = |it: &Object| {
            if it.kind() == crate::XRD {
                it.get("spec.versions").items()
            } else {
                vec![it.root.clone()]
            }
        };
        for was in versions(old) {
            let now = versions(new)
                .into_iter()
                .find(|it| it.key("name").text() == was.key("name").text());
            if let Some((path, node)) = now
                .and_then(|now| weakened_parameter(&was, &now))
                .filter(|(_, it)| !new.is_templated(it))
            {
                report(
                    format!("`{path}` of {}", new.address()),
                    node,
                    "a claim can delete its cloud resources".to_owned(),
                );
            }
        }
    }
}

/// A parameter of a claim or a composite, or its default in a definition, that protected and no longer does.
fn weakened_parameter(old: &Yaml, new: &Yaml) -> Option<(FieldPath, Yaml)> {
    let protects = |node: &Yaml| {
        node.text() == "Orphan" || Policies::read(node).is_some_and(|it| !it.deletes())
    };
    old.descendants()
        .iter()
        .filter(|it| protects(it))
        .find_map(|was| {
            let path = FieldPath::between(old, was);
            let name = path.to_string();
            let is_policy = ["eletionPolicy", "anagementPolicies"]
                .iter()
                .any(|it| name.trim_end_matches(".default").ends_with(it));
            let now = path.select(new).pop();
            (is_policy && !now.as_ref().is_some_and(protects))
                .then(|| (path, now.unwrap_or_else(|| new.clone())))
        })
}

/// An entry of a patch's map that gave `Orphan`, and now gives `Delete`.
fn weakened_entry(old: &Template, new: &Template) -> Option<Yaml> {
    let entries = |template: &Template| -> Vec<Yaml> {
        let transforms = template
            .inward()
            .flat_map(|patch| patch.key("transforms").items());
        transforms.flat_map(|it| it.key("map").values()).collect()
    };
    let before = entries(old);
    let gave = |name: &str, value: &str| {
        before
            .iter()
            .any(|it| it.name() == name && it.text() == value)
    };
    entries(new)
        .into_iter()
        .find(|it| it.text() == "Delete" && gave(it.name(), "Orphan") && !gave(it.name(), "Delete"))
}

/// Kustomizations that made an object orphan, and no longer do.
pub fn check_overlays(
    base: &Repository,
    repository: &Repository,
    (old, new): (&Object, &Object),
    findings: &mut Vec<Finding>,
) {
    let orphans = |overlay: &Overlay| {
        overlay
            .source
            .iter()
            .any(|(file, range)| file.text[range.clone()].contains("Orphan"))
    };
    for (was, _) in base
        .overlays_on(old)
        .filter(|(_, overlay)| orphans(overlay))
    {
        let now = repository
            .kustomizations
            .iter()
            .find(|it| it.folder() == was.folder() && it.may_hold(new));
        let is_kept = || {
            let applies = |it: &Kustomization| {
                now.is_some_and(|top| {
                    it.folder() == top.folder() || top.reach.contains(it.folder())
                })
            };
            let protects = |overlay: &Overlay| {
                orphans(overlay) || overlay.touches(&["spec.managementPolicies"])
            };
            repository
                .overlays_on(new)
                .any(|(it, overlay)| applies(it) && protects(overlay))
                || new.root.data().matches("Orphan").count()
                    > old.root.data().matches("Orphan").count()
        };
        if let Some(now) = now.filter(|_| !is_kept()) {
            let message = format!(
                "{} loses the `Orphan` protection that this kustomization gave it. From now on, deleting it can delete cloud resources.",
                new.address()
            );
            findings.push(
                now.object
                    .finding(
                        RULE,
                        Severity::Error,
                        &now.object.root,
                        &message,
                        Fix::Manual("Restore the patch.".to_owned()),
                    )
                    .about(new.address()),
            );
        }
    }
}
