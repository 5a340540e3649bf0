//! `crossplane/lost-definition`, `crossplane/immutable-field` and `crossplane/missing-scope`

use std::collections::BTreeSet;

use regraft_crossplane_shared::kustomize::{Kustomization, Overlay};
use regraft_crossplane_shared::object::Object;
use regraft_crossplane_shared::repository::Repository;
use regraft_crossplane_shared::{Draft, fix, path};
use regraft_sdk::{Finding, Fix, Safety, Severity, Yaml};

use crate::{EXTENSIONS, XRD};

pub const SIDE_BY_SIDE: &str = "Restore it. `regraft fix --unsafe --to crossplane@2 --set crossplane.namespaced=true` writes a new API beside the old one.";

fn is_version_2(definition: &Object) -> bool {
    definition.text("apiVersion").ends_with("/v2")
}

pub fn scope(definition: &Object) -> String {
    let default = if is_version_2(definition) {
        "Namespaced"
    } else {
        "LegacyCluster"
    };
    Some(definition.text("spec.scope"))
        .filter(|it| !it.is_empty())
        .unwrap_or_else(|| default.to_owned())
}

/// What goes when a definition does.
fn contents(definition: &Object) -> String {
    let claims = Some(definition.text("spec.claimNames.kind"))
        .filter(|it| !it.is_empty())
        .map(|it| format!(", every {it}"));
    format!(
        "every {}{} and all that they compose",
        definition.text("spec.names.kind"),
        claims.unwrap_or_default()
    )
}

pub fn check(
    base: &Repository,
    repository: &Repository,
    old: &Object,
    new: Option<&Object>,
    findings: &mut Vec<Finding>,
) {
    let is_definition = old.is(EXTENSIONS, XRD) && old.get("spec.names").exists();
    findings.extend(
        new.filter(|_| is_definition)
            .and_then(|new| dropped(base, repository, old, new)),
    );
    match new {
        // A file that cannot be read may still hold it.
        None if repository.files.iter().any(|it| {
            it.fault.is_some() && (it.path == old.file.path || it.text.contains(&old.name()))
        }) => {}
        None if is_definition => {
            let elsewhere = repository
                .of_kind(EXTENSIONS, XRD)
                .any(|it| it.name() == old.name());
            let severity = if elsewhere || path::is_sample(&old.file.path) {
                Severity::Warning
            } else {
                Severity::Error
            };
            let renamed = repository.of_kind(EXTENSIONS, XRD).find(|it| {
                it.file.path == old.file.path
                    && base
                        .of_kind(EXTENSIONS, XRD)
                        .all(|known| known.name() != it.name())
            });
            let how = renamed.map_or("is gone".to_owned(), |it| {
                format!("is renamed to `{}`", it.name())
            });
            let message = format!(
                "The definition `{}` {how}. A sync that prunes deletes {}.",
                old.name(),
                contents(old)
            );
            let step =
                format!("{SIDE_BY_SIDE} Remove a definition only once its last composite is gone.");
            let mut finding = renamed.unwrap_or(old).finding(
                "crossplane/lost-definition",
                severity,
                &renamed.unwrap_or(old).root,
                &message,
                Fix::Manual(step),
            );
            if renamed.is_none() {
                // Its lines are no longer in the file.
                finding.location = old.file.at(0..0);
            }
            findings.push(finding.about(old.address()));
        }
        Some(new) if old.group() == EXTENSIONS && !old.is_open() && !new.is_open() => {
            findings.extend(immutable(old, new, is_definition))
        }
        _ => {}
    }
}

/// A kustomization that nothing else takes in is deployed by itself, so each must go on holding the definition.
fn dropped(
    base: &Repository,
    repository: &Repository,
    old: &Object,
    new: &Object,
) -> Option<Finding> {
    let holders = |repository: &Repository, object: &Object| -> BTreeSet<String> {
        let deletes = |overlay: &Overlay| {
            overlay
                .source
                .iter()
                .any(|(file, range)| file.text[range.clone()].contains("$patch: delete"))
        };
        let deleting: Vec<&str> = repository
            .overlays_on(object)
            .filter(|(_, it)| deletes(it))
            .map(|(it, _)| it.folder())
            .collect();
        let holds = |top: &&Kustomization| {
            top.reach.contains(&object.file.path)
                && !deleting
                    .iter()
                    .any(|it| top.folder() == *it || top.reach.contains(*it))
        };
        repository
            .kustomizations
            .iter()
            .filter(holds)
            .map(|it| it.folder().to_owned())
            .collect()
    };
    let copies = repository
        .of_kind(EXTENSIONS, XRD)
        .filter(|it| it.name() == new.name());
    let (before, after): (_, BTreeSet<String>) = (
        holders(base, old),
        copies.flat_map(|it| holders(repository, it)).collect(),
    );
    let is_top = |folder: &str| {
        base.kustomizations
            .iter()
            .all(|it| !it.reach.contains(folder))
    };
    let top = repository.kustomizations.iter().find(|it| {
        before.contains(it.folder()) && !after.contains(it.folder()) && is_top(it.folder())
    })?;
    let message = format!(
        "{} no longer takes in the definition `{}`. A sync that prunes deletes {}.",
        top.object.file.path,
        old.name(),
        contents(old)
    );
    // One that another kustomization has taken over may only change hands.
    let severity = if after.is_subset(&before) {
        Severity::Error
    } else {
        Severity::Warning
    };
    Some(
        top.object
            .finding(
                "crossplane/lost-definition",
                severity,
                &top.object.root,
                &message,
                Fix::Manual("List its file again.".to_owned()),
            )
            .about(old.address()),
    )
}

fn immutable(old: &Object, new: &Object, is_definition: bool) -> Vec<Finding> {
    let fields: &[&str] = match old.kind().as_str() {
        XRD if is_definition => &[
            "group",
            "names.kind",
            "names.plural",
            "claimNames.kind",
            "claimNames.plural",
            "enforcedCompositionRef.name",
        ],
        "Composition" => &["compositeTypeRef.apiVersion", "compositeTypeRef.kind"],
        _ => &[],
    };
    let values = fields.iter().map(|field| {
        (
            *field,
            old.get("spec").get(field).text().to_owned(),
            new.get("spec").get(field).text().to_owned(),
        )
    });
    // Where `scope` is left out, the API server keeps the old one.
    let scopes = (is_definition && new.get("spec.scope").exists())
        .then(|| ("scope", scope(old), scope(new)));
    let mut changed: Vec<_> = scopes
        .into_iter()
        .chain(values)
        .filter(|(_, was, now)| was != now && !was.is_empty())
        .collect();
    changed.dedup_by_key(|(field, ..)| field.split('.').next());
    let report = |(field, was, now): (&str, String, String)| {
        let now = if now.is_empty() {
            "nothing".to_owned()
        } else {
            format!("`{now}`")
        };
        let harm = match field {
            _ if !is_definition => "The API server refuses that. Replacing the composition by force leaves its composites without one, and deletes the revisions that they use.".to_owned(),
            "claimNames.kind" | "claimNames.plural" => format!("That deletes every {}, and all that they compose.", old.text("spec.claimNames.kind")),
            _ => format!("The API server refuses that. Replacing the definition by force deletes {}.", contents(old)),
        };
        let message = format!(
            "`spec.{field}` of {} changes from `{was}` to {now}. {harm}",
            old.address()
        );
        let finding = new.finding(
            "crossplane/immutable-field",
            Severity::Error,
            &new.get("spec").get(field),
            &message,
            Fix::Manual(SIDE_BY_SIDE.to_owned()),
        );
        finding.about(format!("{} {field}", old.address()))
    };
    changed.into_iter().map(report).collect()
}

pub fn check_scope(
    repository: &Repository,
    has_base: bool,
    pairs: &[(&Object, Option<&Object>)],
    findings: &mut Vec<Finding>,
) {
    let lacks_scope = |it: &Object| {
        is_version_2(it) && it.get("spec.names").exists() && !it.get("spec.scope").exists()
    };
    for definition in repository
        .of_kind(EXTENSIONS, XRD)
        .filter(|it| lacks_scope(it) && !it.is_open())
    {
        let old = pairs
            .iter()
            .find(|(_, new)| new.is_some_and(|new| std::ptr::eq(new, definition)))
            .map(|(old, _)| *old);
        let severity = if has_base && !old.is_some_and(lacks_scope) {
            Severity::Error
        } else {
            Severity::Warning
        };
        let claims = old
            .map(|it| it.text("spec.claimNames.kind"))
            .filter(|it| !it.is_empty())
            .unwrap_or_else(|| "claim".to_owned());
        let message = format!(
            "The definition `{}` is `v2`, and has no `scope`. A new cluster makes it Namespaced. Over a `v1` definition it keeps the old scope and drops `claimNames`, which deletes every {claims} and all that they compose.",
            definition.name()
        );
        let node: Yaml = definition.get("spec.scope");
        let fix = match old.map(scope).filter(|scope| scope != "Namespaced") {
            Some(_) => Fix::Manual(SIDE_BY_SIDE.to_owned()),
            None => fix(
                definition
                    .change(&[node.set("Namespaced")])
                    .map(Draft::from),
                Safety::Unsafe,
            ),
        };
        findings.push(definition.finding(
            "crossplane/missing-scope",
            severity,
            &definition.get("spec"),
            &message,
            fix,
        ));
    }
}
