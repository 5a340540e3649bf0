//! `crossplane/leftover-deletion-policy`, `crossplane/unsupported-policies` and `crossplane/orphan-with-delete`

use regraft_crossplane_shared::kinds::{is_managed, is_namespaced};
use regraft_crossplane_shared::object::{Object, group_of};
use regraft_crossplane_shared::policy::Policies;
use regraft_crossplane_shared::repository::Repository;
use regraft_crossplane_shared::{Draft, fix};
use regraft_sdk::{Finding, Fix, Safety, Severity, Yaml};

use crate::composition;
use crate::source_lines::{api_versions, composed_version, is_in_spec, value_of};

const LEFTOVER: &str = "is namespaced, and so has no `deletionPolicy`. A strict apply refuses it. Any other drops it, and `Orphan` then protects nothing.";

pub fn check(repository: &Repository, findings: &mut Vec<Finding>) {
    for object in repository.objects.iter().filter(|it| is_managed(&it.root)) {
        check_resource(object, &object.root, &object.address(), None, findings);
    }
    for object in composition::all(repository) {
        check_source(object, findings);
        for (position, template) in composition::templates(object)
            .iter()
            .enumerate()
            .filter(|(_, it)| is_managed(&it.base()))
        {
            let patch = template
                .inward()
                .find(|patch| composition::destination(patch).is("spec.deletionPolicy"));
            // By position, so that naming a template changes no finding.
            let subject = format!(
                "Template {} ({}) of {}",
                position + 1,
                template.kind(),
                object.address()
            );
            check_resource(object, &template.base(), &subject, patch, findings);
        }
    }
}

fn check_resource(
    object: &Object,
    resource: &Yaml,
    subject: &str,
    patch: Option<&Yaml>,
    findings: &mut Vec<Finding>,
) {
    let spec = resource.key("spec");
    let (list, deletion) = (spec.key("managementPolicies"), spec.key("deletionPolicy"));
    let mut report = |rule: &str, severity: Severity, node: &Yaml, problem: &str, fix: Fix| {
        findings.push(
            object
                .finding(rule, severity, node, &format!("{subject} {problem}"), fix)
                .about(subject),
        );
    };
    let policies = Policies::read(&list);
    let is_literal = list.is_sequence()
        && !object.is_open()
        && !object.is_templated(&list)
        && !list.data().contains('$');
    if is_literal && !Policies::supported().any(|supported| policies == Some(supported)) {
        let step = "Use `[\"*\"]`, or Observe with any other actions. A list that has Delete and more than Observe needs Create too.";
        let problem = format!(
            "has the management policies {}, which no provider supports. It is not reconciled.",
            list.data().replace('"', "")
        );
        report(
            "crossplane/unsupported-policies",
            Severity::Error,
            &list,
            &problem,
            Fix::Manual(step.to_owned()),
        );
    }
    if is_namespaced(&group_of(resource)) {
        let fix = match (patch, Policies::in_effect(&spec)) {
            (None, _) if !deletion.is_written() => return,
            (None, Some(meant)) => {
                let kept = if deletion.text() == "Orphan" {
                    meant.without_delete()
                } else {
                    meant
                };
                let set = (Policies::of(&spec) != Some(kept)).then(|| list.set(kept.to_string()));
                fix(
                    object
                        .change(
                            &set.into_iter()
                                .chain([deletion.remove()])
                                .collect::<Vec<_>>(),
                        )
                        .map(Draft::from),
                    Safety::Safe,
                )
            }
            _ => Fix::Manual(format!(
                "Set `spec.managementPolicies` instead: {} for `Orphan`.",
                Policies::ORPHAN
            )),
        };
        report(
            "crossplane/leftover-deletion-policy",
            Severity::Error,
            patch.unwrap_or(&deletion),
            LEFTOVER,
            fix,
        );
    } else if deletion.text() == "Orphan" && policies.is_some_and(Policies::names_delete) {
        let edits = regraft_crossplane_shared::policy::orphan(&spec);
        let problem = "says `Orphan`, but its management policies hold Delete, and they win: the cloud resource is deleted with it.";
        report(
            "crossplane/orphan-with-delete",
            Severity::Warning,
            &deletion,
            problem,
            fix(object.change(&edits).map(Draft::from), Safety::Unsafe),
        );
    }
}

/// In an inline source, unless a later step takes the field out again.
fn check_source(object: &Object, findings: &mut Vec<Finding>) {
    let code = super::templates::code_of(object);
    let (lines, mut group) = (code.lines().collect::<Vec<_>>(), "");
    for at in (0..lines.len()).filter(|_| !code.contains("unset $spec \"deletionPolicy\"")) {
        group = composed_version(&lines, at).map_or(group, |it| {
            api_versions(it).next().map_or("", |(group, _)| group)
        });
        let sets = ["deletionPolicy", "spec.deletionPolicy"]
            .iter()
            .any(|key| value_of(lines[at], key).is_some());
        if sets && is_namespaced(group) && is_in_spec(&lines, at) {
            let (message, step) = (
                format!("A resource of `{group}` in {} {LEFTOVER}", object.address()),
                format!(
                    "Set `spec.managementPolicies` instead: {} for `Orphan`.",
                    Policies::ORPHAN
                ),
            );
            let mut finding = object.finding(
                "crossplane/leftover-deletion-policy",
                Severity::Error,
                &object.root,
                &message,
                Fix::Manual(step),
            );
            let start = object.file.text[object.range.clone()]
                .find(lines[at].trim())
                .map(|it| object.range.start + it);
            finding.location = start.map_or(finding.location, |start| {
                object.file.at(start..start + lines[at].trim().len())
            });
            return findings.push(finding);
        }
    }
}
