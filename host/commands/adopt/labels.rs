//! Finds the managed resources of one side (old or new) by their labels.
//!
//! A migrated composition labels each resource with `DOMAIN/composition` and `DOMAIN/id`, where the
//! *domain* is the API group of the claim or of the new XR. `Job::find_resources` uses this module
//! unless the user passes `--claim`, which is handled in `references`.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::Job;
use super::kinds::Kind;
use super::outcome::Notes;
use super::pair::{Composed, Side};
use super::resource::{Resource, non_empty};

const CLAIM_NAMESPACE: &str = "crossplane.io/claim-namespace";

/// The values of the two labels to search for.
#[derive(Clone, Copy)]
pub(super) struct Labels<'a> {
    pub composition: &'a str,
    pub id: &'a str,
}

/// Finds the managed resources that have both labels.
///
/// Searches the kinds in `named_kinds`, or every managed kind if that list is empty.
pub(super) async fn find(
    job: &Job<'_>,
    side: Side,
    labels: Labels<'_>,
    named_kinds: &[String],
    notes: &mut Notes,
) -> Result<Vec<Composed>> {
    let search = Search {
        job,
        side,
        labels,
        kinds: kinds_to_search(job, side, named_kinds)?,
    };
    let Some(domain) = search.find_domain().await? else {
        notes.refuse("no-match", search.describe_no_match("DOMAIN"));
        return Ok(Vec::new());
    };

    let composition_label = format!("{domain}/composition");
    let mut matching_resources = Vec::new();
    let mut other_compositions = BTreeSet::new();
    for resource in search.list(&format!("{domain}/id={}", labels.id)).await? {
        let Some(composition) = resource.label(&composition_label) else {
            continue;
        };
        if composition == labels.composition {
            let template = non_empty(resource.label(side.template_label()));
            matching_resources.push(Composed {
                template_path: template.map(|name| vec![name.to_owned()]),
                resource,
            });
        } else if side == Side::New && resource.external_name().is_none() {
            other_compositions.insert(composition.to_owned());
        }
    }

    for other in other_compositions {
        let message = format!(
            "New resources of the composition {other} have this id too, and no external name. \
             If they belong to a nested XR, adopt them as well, or use --claim."
        );
        notes.warn("other-composition", message);
    }
    if matching_resources.is_empty() {
        notes.refuse("no-match", search.describe_no_match(&domain));
    }
    Ok(matching_resources)
}

/// The parameters of the label search for one side.
struct Search<'a> {
    job: &'a Job<'a>,
    side: Side,
    labels: Labels<'a>,
    kinds: Vec<&'a Kind>,
}

impl Search<'_> {
    /// Returns the domain that the user specified, or infers it from the resources' labels.
    ///
    /// Fails if the labels match under more than one domain.
    async fn find_domain(&self) -> Result<Option<String>> {
        let side = self.side;
        if let Some(domain) = self.job.domain(side) {
            return Ok(Some(domain.to_owned()));
        }

        // A selector that is only a key, such as `resource/v1`, matches any value of that label.
        let resources = self.list(side.template_label()).await?;
        let mut domains = BTreeSet::new();
        for resource in &resources {
            domains.extend(matching_domains(resource, self.labels));
        }

        if domains.len() > 1 {
            bail!(
                "The {side} resources have labels of {}. Choose with {}.",
                Vec::from_iter(domains).join(" and "),
                side.domain_flag()
            );
        }
        Ok(domains.pop_first().map(str::to_owned))
    }

    /// Lists the resources of this side's namespace that match a label selector.
    async fn list(&self, selector: &str) -> Result<Vec<Resource>> {
        let namespace = self.job.namespace(self.side);
        let cluster = &self.job.cluster;
        let mut resources = cluster.list_all(&self.kinds, namespace, selector).await?;

        // Old resources are cluster-scoped, so filter them by the label that records their claim's
        // namespace. Resources without that label are kept.
        if self.side == Side::Old {
            resources.retain(|old| old.label(CLAIM_NAMESPACE).unwrap_or(namespace) == namespace);
        }
        Ok(resources)
    }

    fn describe_no_match(&self, domain: &str) -> String {
        let Labels { composition, id } = self.labels;
        let namespace = self.job.namespace(self.side);
        let subject = match self.side {
            Side::Old => "old managed resource of a claim in",
            Side::New => "new managed resource in",
        };
        let precondition = match self.side {
            Side::Old => "the edited Composition has reached the old resources",
            Side::New => "the new XR has composed its resources",
        };

        format!(
            "No {subject} the namespace {namespace} has the labels \
             {domain}/composition={composition} and {domain}/id={id}. \
             Check the flags, and that {precondition}."
        )
    }
}

/// Returns the managed kinds of one side, restricted to the `--kind` options if there are any.
///
/// `--kind` may specify a cluster-scoped kind or its namespaced twin, and selects both.
fn kinds_to_search<'a>(job: &'a Job<'_>, side: Side, names: &[String]) -> Result<Vec<&'a Kind>> {
    let mut kinds: Vec<&Kind> = job.kinds.preferred().collect();
    kinds.retain(|kind| kind.is_managed());

    let mut selected_kinds: Vec<&Kind> = Vec::new();
    for name in names {
        if !kinds.iter().any(|kind| kind.matches_name(name)) {
            bail!(
                "--kind {name} is no managed kind here. \
                 `kubectl api-resources --categories managed` lists them."
            );
        }
        selected_kinds.extend(kinds.iter().filter(|kind| kind.matches_name(name)));
    }

    // New resources are namespaced, and old ones are cluster-scoped.
    kinds.retain(|kind| kind.namespaced == (side == Side::New));
    if !names.is_empty() {
        kinds.retain(|kind| has_kind_or_twin(&selected_kinds, kind));
    }
    Ok(kinds)
}

/// Returns whether `kinds` contains `wanted`, or its namespaced or cluster-scoped equivalent.
fn has_kind_or_twin(kinds: &[&Kind], wanted: &Kind) -> bool {
    for kind in kinds {
        let is_same = kind.name == wanted.name && kind.group == wanted.group;
        if is_same || kind.is_twin_of(wanted) || wanted.is_twin_of(kind) {
            return true;
        }
    }
    false
}

/// Returns the domains under which a resource has both of the wanted labels.
///
/// For the composition `net` and the id `shop`, these labels match under `example.org`:
///
/// ```yaml
/// example.org/composition: net
/// example.org/id: shop
/// ```
fn matching_domains<'r>(resource: &'r Resource, wanted: Labels) -> Vec<&'r str> {
    let Some(labels) = resource.json["metadata"]["labels"].as_object() else {
        return Vec::new();
    };

    let mut domains = Vec::new();
    for (key, value) in labels {
        if let Some(domain) = key.strip_suffix("/id")
            && value == wanted.id
            && resource.label(&format!("{domain}/composition")) == Some(wanted.composition)
        {
            domains.push(domain);
        }
    }
    domains
}
