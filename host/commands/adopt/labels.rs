//! Finds one side's resources by their labels.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::Job;
use super::kinds::Kind;
use super::outcome::Notes;
use super::pair::{Found, Side};
use super::resource::Resource;

const CLAIM_NAMESPACE: &str = "crossplane.io/claim-namespace";

pub async fn find(
    job: &Job<'_>,
    side: Side,
    composition: &str,
    id: &str,
    only: &[String],
    notes: &mut Notes,
) -> Result<Vec<Found>> {
    let (kinds, namespace) = (searched_kinds(job, side, only)?, job.namespace(side));
    let (flag, word) = (
        side.pick("--old-domain", "--new-domain"),
        side.pick("old", "new"),
    );
    let belongs = |it: &Resource| {
        it.label(CLAIM_NAMESPACE)
            .is_none_or(|it| side == Side::New || it == namespace)
    };
    let domain = match job.domain(side) {
        Some(domain) => domain.to_owned(),
        None => {
            let labelled = job
                .cluster
                .list_all(&kinds, namespace, side.label())
                .await?;
            let domains = labelled
                .iter()
                .filter(|it| belongs(it))
                .flat_map(|it| domains(it, composition, id));
            match Vec::from_iter(domains.collect::<BTreeSet<_>>()).as_slice() {
                [domain] => (*domain).to_owned(),
                [] => {
                    notes.refuse(
                        "no-match",
                        no_match(side, "DOMAIN", composition, id, namespace),
                    );
                    return Ok(Vec::new());
                }
                several => bail!(
                    "The {word} resources have labels of {}. Choose with {flag}.",
                    several.join(" and ")
                ),
            }
        }
    };
    let mut resources = job
        .cluster
        .list_all(&kinds, namespace, &format!("{domain}/id={id}"))
        .await?;
    resources.retain(belongs);
    let key = format!("{domain}/composition");
    let (ours, others): (Vec<_>, Vec<_>) = resources
        .into_iter()
        .partition(|it| it.label(&key) == Some(composition));
    let waiting = others
        .iter()
        .filter(|it| side == Side::New && it.external_name().is_none());
    for other in waiting
        .filter_map(|it| it.label(&key))
        .collect::<BTreeSet<_>>()
    {
        notes.warn(
            "other-composition",
            format!(
                "New resources of the composition {other} have this id too, and no external name. \
                 If they belong to a nested XR, adopt them as well, or use --claim."
            ),
        );
    }
    if ours.is_empty() {
        notes.refuse(
            "no-match",
            no_match(side, &domain, composition, id, namespace),
        );
    }
    let found = |resource: Resource| {
        let template = resource.label(side.label()).filter(|it| !it.is_empty());
        Found {
            path: template.map(|it| vec![it.to_owned()]),
            resource,
        }
    };
    Ok(ours.into_iter().map(found).collect())
}

/// `--kind` names an old kind or a new one, and stands for both.
fn searched_kinds<'a>(job: &'a Job<'_>, side: Side, only: &[String]) -> Result<Vec<&'a Kind>> {
    let mut kinds: Vec<&Kind> = job
        .kinds
        .preferred()
        .filter(|kind| kind.is_in("managed"))
        .collect();
    if let Some(unknown) = only
        .iter()
        .find(|name| !kinds.iter().any(|kind| kind.is_called(name)))
    {
        bail!(
            "--kind {unknown} is no managed kind here. `kubectl api-resources --categories managed` lists them."
        );
    }
    let named: Vec<&Kind> = kinds
        .iter()
        .copied()
        .filter(|kind| only.iter().any(|it| kind.is_called(it)))
        .collect();
    let related = |a: &Kind, b: &Kind| {
        a.name == b.name
            && (a.group == b.group || a.twin_group() == b.group || b.twin_group() == a.group)
    };
    kinds.retain(|kind| kind.namespaced == (side == Side::New));
    kinds.retain(|kind| only.is_empty() || named.iter().any(|it| related(it, kind)));
    Ok(kinds)
}

/// The domains under which a resource has both labels.
fn domains<'a>(
    resource: &'a Resource,
    composition: &'a str,
    id: &'a str,
) -> impl Iterator<Item = &'a str> {
    let labels = resource.json["metadata"]["labels"]
        .as_object()
        .into_iter()
        .flatten();
    labels
        .filter_map(move |(key, value)| key.strip_suffix("/id").filter(|_| value == id))
        .filter(move |domain| resource.label(&format!("{domain}/composition")) == Some(composition))
}

fn no_match(side: Side, domain: &str, composition: &str, id: &str, namespace: &str) -> String {
    let which = side.pick(
        "old managed resource of a claim in",
        "new managed resource in",
    );
    let step = side.pick(
        "the edited Composition has reached the old resources",
        "the new XR has composed its resources",
    );
    format!(
        "No {which} the namespace {namespace} has the labels {domain}/composition={composition} and {domain}/id={id}. \
         Check the flags, and that {step}."
    )
}
