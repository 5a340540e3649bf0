//! Finds one side's resources by walking the references of a claim or an XR.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use serde_json::Value;

use super::Job;
use super::cluster::{Place, Read};
use super::outcome::Notes;
use super::pair::{Found, Side};
use super::resource::{Resource, items, text};

const TEMPLATE: &str = "crossplane.io/composition-resource-name";

/// `KIND/NAME`, where the kind may end in its group.
#[derive(Clone)]
pub struct Named {
    pub kind: String,
    pub name: String,
}

/// An XR, and the templates that lead to it.
type Parent = (Resource, Vec<String>);

pub async fn find(
    job: &Job<'_>,
    side: Side,
    named: &Named,
    notes: &mut Notes,
) -> Result<Vec<Found>> {
    let Some(top) = top_xr(job, side, named, notes).await? else {
        return Ok(Vec::new());
    };
    let top_place = top.place();
    let mut seen = BTreeSet::from([top.uid().to_owned()]);
    let mut parents: Vec<Parent> = vec![(top, Vec::new())];
    let mut found = Vec::new();
    while let Some((xr, above)) = parents.pop() {
        if xr.is_being_deleted() {
            notes.refuse(
                "being-deleted",
                format!(
                    "{} is being deleted. Find out why before you go on.",
                    xr.place()
                ),
            );
        }
        let references = resource_refs(&xr).into_iter().flat_map(items);
        for child in follow(job, side, &xr, references, notes).await? {
            if !seen.insert(child.uid().to_owned()) {
                continue;
            }
            let template = child
                .annotation(TEMPLATE)
                .or(child.label(side.label()))
                .filter(|it| !it.is_empty());
            let path = template.map(|name| [&above[..], &[name.to_owned()]].concat());
            match path {
                Some(path) if !child.kind.is_in("managed") => parents.push((child, path)),
                path => found.push(Found {
                    path,
                    resource: child,
                }),
            }
        }
    }
    if found.is_empty() {
        notes.refuse(
            "no-match",
            format!("{top_place} has composed no managed resource. Check its conditions."),
        );
    }
    Ok(found)
}

/// The claim's XR, or the new one.
async fn top_xr(
    job: &Job<'_>,
    side: Side,
    named: &Named,
    notes: &mut Notes,
) -> Result<Option<Resource>> {
    let Some(top) = locate(job, side, named, notes).await? else {
        return Ok(None);
    };
    if side == Side::New {
        return Ok(Some(top));
    }
    let claim = top.place();
    let xr = follow(
        job,
        side,
        &top,
        [&top.json["spec"]["resourceRef"]].into_iter(),
        notes,
    )
    .await?
    .pop();
    let bound = xr
        .as_ref()
        .map(|it| &it.json["spec"]["claimRef"])
        .filter(|it| it.is_object());
    if top.is_being_deleted() {
        notes.refuse(
            "being-deleted",
            format!("{claim} is being deleted. Find out why before you go on."),
        );
    } else if bound.is_some_and(|it| it["name"] != claim.name || it["namespace"] != claim.namespace)
    {
        notes.refuse(
            "other-claim",
            format!("The XR of {claim} belongs to another claim. Correct spec.resourceRef."),
        );
    } else if xr.is_none() {
        notes.refuse(
            "no-match",
            format!("{claim} leads to no XR with resources. Check its conditions."),
        );
    }
    Ok(xr)
}

/// The claim and the new XR share a kind and a name, so their references tell them apart.
async fn locate(
    job: &Job<'_>,
    side: Side,
    named: &Named,
    notes: &mut Notes,
) -> Result<Option<Resource>> {
    let (namespace, word) = (job.namespace(side), side.pick("claim", "new XR"));
    let places: Vec<Place> = (job.kinds.preferred())
        .filter(|kind| {
            kind.namespaced
                && !kind.is_in("managed")
                && !kind.is_in(side.pick("composite", "claim"))
        })
        .filter(|kind| {
            kind.is_called(&named.kind)
                && job.domain(side).is_none_or(|domain| domain == kind.group)
        })
        .map(|kind| Place::new(kind, namespace, &named.name))
        .collect();
    let (mut candidates, mut forbidden) = (Vec::new(), None);
    for read in job.cluster.get_all(&places).await? {
        match read {
            Read::Found(it)
                if side.pick(
                    it.json["spec"]["resourceRef"].is_object(),
                    resource_refs(&it).is_some(),
                ) =>
            {
                candidates.push(it)
            }
            Read::Forbidden(message) => forbidden = Some(message),
            Read::Found(_) | Read::Missing => {}
        }
    }
    match (candidates.len(), forbidden) {
        (0, Some(message)) => bail!("Cannot read the {word}: {message}. Grant that."),
        (0, None) => {
            let Named { kind, name } = named;
            let why = match places.is_empty() {
                true => "the cluster serves no such kind. Check the name, the domain and the XRD",
                false => {
                    "it does not exist there, or has no resources yet. Check --namespace, and its conditions"
                }
            };
            notes.refuse(
                "no-match",
                format!("Found no {word} {kind}/{name} in the namespace {namespace}: {why}."),
            );
        }
        (1, _) => {}
        _ => {
            let names: Vec<_> = candidates.iter().map(|it| it.place().to_string()).collect();
            let flag = side.pick("--old-domain", "--new-domain");
            bail!(
                "The {word} could be {}. Name its group with {flag}.",
                names.join(" or ")
            );
        }
    }
    Ok(candidates.pop())
}

/// The managed resources and XRs among the references.
async fn follow(
    job: &Job<'_>,
    side: Side,
    owner: &Resource,
    references: impl Iterator<Item = &Value>,
    notes: &mut Notes,
) -> Result<Vec<Resource>> {
    let (mut places, mut plain, mut missing) = (Vec::new(), Vec::new(), Vec::new());
    for reference in references {
        let name = text(&reference["name"]);
        let namespace = reference["namespace"]
            .as_str()
            .filter(|it| !it.is_empty())
            .unwrap_or(owner.namespace());
        let shown = format!("{}/{name}", text(&reference["kind"]));
        match job.kinds.referred_to(reference) {
            // The core group has no managed resource or XR, and its Secrets are best left unread.
            None if reference["apiVersion"] == "v1" => plain.push(shown),
            Some(kind) if !name.is_empty() => places.push(Place::new(kind, namespace, name)),
            _ => missing.push(shown),
        }
    }
    let mut resources = Vec::new();
    for (place, read) in places.iter().zip(job.cluster.get_all(&places).await?) {
        let matters = place.kind.is_in("managed") || place.kind.is_in("composite");
        match read {
            Read::Found(it) if matters || resource_refs(&it).is_some() => resources.push(it),
            Read::Missing => missing.push(place.to_string()),
            // Only Crossplane's own kinds and Kubernetes' are known to hold no references without a look.
            Read::Forbidden(message) if matters || !is_machinery(place) => {
                bail!("Cannot read {place}: {message}. Grant that.")
            }
            Read::Found(_) | Read::Forbidden(_) => plain.push(place.to_string()),
        }
    }
    for name in missing {
        let message = format!(
            "{} refers to {name}, which does not exist. Wait until it is composed.",
            owner.place()
        );
        notes.refuse("missing-resource", message);
    }
    for name in plain.iter().filter(|_| side == Side::Old) {
        notes.warn(
            "not-managed",
            format!("{name} is no managed resource. It is not adopted, and goes with the claim."),
        );
    }
    Ok(resources)
}

fn is_machinery(Place { kind, .. }: &Place) -> bool {
    let built_in = !kind.group.contains('.') || kind.group.ends_with(".k8s.io");
    let core =
        ["apiextensions.crossplane.io", "protection.crossplane.io"].contains(&kind.group.as_str());
    built_in || core || kind.name.ends_with("ProviderConfig")
}

fn resource_refs(xr: &Resource) -> Option<&Value> {
    let spec = &xr.json["spec"];
    [&spec["crossplane"]["resourceRefs"], &spec["resourceRefs"]]
        .into_iter()
        .find(|it| it.is_array())
}
