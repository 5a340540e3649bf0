//! `crossplane/changing-name`

use regraft_crossplane_shared::EXTERNAL_NAME;
use regraft_crossplane_shared::field_path::FieldPath;
use regraft_crossplane_shared::kinds::is_managed;
use regraft_crossplane_shared::object::Object;
use regraft_crossplane_shared::repository::Repository;
use regraft_sdk::{Finding, Fix, Severity};

use super::api::Api;
use super::sources;
use crate::composition::{self, End, destination};
use crate::source_lines::is_word;

const RULE: &str = "crossplane/changing-name";
const STEP: &str = "Give the new composite a field that holds the live value, and use that, before you adopt. Otherwise the twin names another resource.";

/// A claim's composite had a suffix in its name, and the new composite has a new uid.
pub fn check(repository: &Repository, api: &Api, old: &Object, findings: &mut Vec<Finding>) {
    let name_changes = !api.claim_kind.is_empty() || api.is_nested;
    let changes = |path: &FieldPath| {
        path.is("metadata.uid")
            || (name_changes
                && (path.is("metadata.name")
                    || path.is("metadata.labels[crossplane.io/composite]")))
    };
    in_sources(repository, old, name_changes, findings);
    // What the environment takes from the composite changes with it.
    let passed_on = composition::inputs(old)
        .into_iter()
        .flat_map(|input| input.get("environment.patches").items());
    let passed_on: Vec<(FieldPath, FieldPath)> = passed_on
        .filter_map(|patch| {
            Some((
                destination(&patch),
                composition::sources(&patch)
                    .iter()
                    .map(|it| FieldPath::parse(it.text()))
                    .find(changes)?,
            ))
        })
        .collect();
    let origin = |end: End, path: FieldPath| match end {
        End::Environment => passed_on
            .iter()
            .find(|(to, _)| *to == path)
            .map(|(_, from)| from.clone()),
        _ => Some(path).filter(changes),
    };
    for (position, template) in composition::templates(old)
        .iter()
        .enumerate()
        .filter(|(_, it)| is_managed(&it.base()))
    {
        let has_own_id = template
            .writing(&format!("metadata.annotations[{EXTERNAL_NAME}]"))
            .next()
            .is_some();
        let names_in_cloud = |to: &FieldPath| {
            let key = to.last_key().to_lowercase();
            let is_name = ["name", "identifier", "bucket", "prefix", "id", "namespace"]
                .iter()
                .any(|it| key.ends_with(it));
            let is_tag = to.to_string().contains("tags")
                || to.to_string().contains("abels")
                || to.to_string().contains("Ref.");
            key == EXTERNAL_NAME
                || (to.is("metadata.name") && !has_own_id)
                || (to.is_under("spec.forProvider") && is_name && !is_tag)
        };
        let mut report = |node, subject: String, what: String, step: &str| {
            let message = format!(
                "In the template `{}` of {}, {what}.",
                template.name(),
                old.address()
            );
            let finding = old.finding(
                RULE,
                Severity::Warning,
                node,
                &message,
                Fix::Manual(step.to_owned()),
            );
            findings.push(finding.about(format!("{} {} {subject}", old.address(), position + 1)));
        };
        for patch in template
            .inward()
            .filter(|it| names_in_cloud(&destination(it)))
        {
            if let Some(source) = composition::sources(patch)
                .iter()
                .find_map(|it| origin(composition::ends(patch).0, FieldPath::parse(it.text())))
            {
                let what = format!(
                    "`{}` is built from the composite's `{source}`, which the namespaced twin does not share",
                    destination(patch)
                );
                report(patch, destination(patch).to_string(), what, STEP);
            }
        }
        let manifest = template.node.get("base.spec.forProvider.manifest");
        if manifest.exists()
            && !manifest.get("metadata.name").exists()
            && template
                .writing("spec.forProvider.manifest.metadata.name")
                .next()
                .is_none()
        {
            let what =
                "the manifest takes its name from the Object, whose generated name the twin does not share".to_owned();
            report(
                &manifest,
                "manifest".to_owned(),
                what,
                "Give the manifest the live object's name, before you adopt.",
            );
        }
    }
}

/// Where a source's value ends up cannot be told, so each line that reads one is listed.
fn in_sources(
    repository: &Repository,
    old: &Object,
    name_changes: bool,
    findings: &mut Vec<Finding>,
) {
    let reads = |line: &str, field: &str| {
        let line = line.replace("?.", ".");
        let mut places = line
            .match_indices(&format!(".metadata.{field}"))
            .map(|(at, path)| (&line[..at], &line[at + path.len()..]))
            .collect::<Vec<_>>()
            .into_iter();
        places.any(|(owner, rest)| {
            !rest.starts_with(is_word)
                && ["composite.resource", "composite", "xr"]
                    .iter()
                    .any(|it| owner.to_lowercase().ends_with(it))
        })
    };
    sources::each(repository, old, |file, within, _, _| {
        for (range, line) in file.lines().filter(|(range, line)| {
            range.end > within.start && range.start < within.end && !line.starts_with('#')
        }) {
            if let Some(field) = ["uid", "name"]
                .into_iter()
                .take(1 + usize::from(name_changes))
                .find(|field| reads(line, field))
            {
                let message = format!(
                    "This reads the composite's `metadata.{field}`, which the namespaced twin does not share. A name in the cloud may be built from it."
                );
                findings.push(Finding::new(
                    RULE,
                    Severity::Warning,
                    file.at(range),
                    message,
                    Fix::Manual(STEP.to_owned()),
                ));
            }
        }
    });
}
