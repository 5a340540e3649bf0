//! Finds the managed resources of one side (old or new) by following object references.
//!
//! A claim refers to its composite resource (XR), and an XR refers to the resources it composed,
//! which may include nested XRs. `Job::find_resources` uses this module when the user passes
//! `--claim`; the alternative is the search in `labels`.

use std::collections::BTreeSet;
use std::slice;

use anyhow::{Result, bail};
use serde_json::Value;

use super::cluster::{Fetched, ObjectRef};
use super::kinds::Kind;
use super::outcome::Notes;
use super::pair::{Composed, Side};
use super::resource::{Resource, non_empty, text};
use super::{Job, KindAndName};

/// The annotation in which Crossplane names a resource's template.
const TEMPLATE: &str = "crossplane.io/composition-resource-name";

/// Finds the managed resources below `start`, which is the claim or the new XR.
pub(super) async fn find(
    job: &Job<'_>,
    side: Side,
    start: &KindAndName,
    notes: &mut Notes,
) -> Result<Vec<Composed>> {
    let mut walker = ReferenceWalker { job, side, notes };
    let Some(start) = walker.find_start(start).await? else {
        return Ok(Vec::new());
    };

    let xr = match side {
        Side::Old => walker.follow_claim(&start).await?,
        Side::New => Some(start),
    };
    match xr {
        Some(xr) => walker.collect_managed(xr).await,
        None => Ok(Vec::new()),
    }
}

/// Follows the references of one side, and records any problems in `notes`.
struct ReferenceWalker<'a> {
    job: &'a Job<'a>,
    side: Side,
    notes: &'a mut Notes,
}

/// An XR whose references have yet to be followed.
struct PendingXr {
    xr: Resource,
    /// The names of the templates that lead from the outermost XR to this one.
    template_path: Vec<String>,
}

/// The references of a claim or an XR, classified by how each must be handled.
#[derive(Default)]
struct SortedReferences {
    /// The objects that must be fetched to find out what they are.
    to_fetch: Vec<ObjectRef>,
    /// The names of the objects that are neither managed resources nor XRs.
    unmanaged: Vec<String>,
    /// The names of the objects that do not exist.
    missing: Vec<String>,
}

impl ReferenceWalker<'_> {
    /// Finds the claim or the new XR, from which the traversal starts.
    ///
    /// Records an error and returns `None` if nothing matches. Fails if several objects match.
    async fn find_start(&mut self, wanted: &KindAndName) -> Result<Option<Resource>> {
        let role = self.side.pick("claim", "new XR");
        let namespace = self.job.namespace(self.side);

        // Several API groups may serve a kind of this name, so look for the object in each.
        let mut objects = Vec::new();
        for kind in self.job.kinds.preferred() {
            if kind.matches_name(&wanted.kind) && self.may_be_start_kind(kind) {
                objects.push(ObjectRef::new(kind, namespace, &wanted.name));
            }
        }

        let mut candidates = Vec::new();
        let mut forbidden = None;
        for fetched in self.job.cluster.get_all(&objects).await? {
            match fetched {
                Fetched::Found(resource) if self.is_start(&resource) => candidates.push(resource),
                Fetched::Forbidden(message) => forbidden = Some(message),
                Fetched::Found(_) | Fetched::Missing => {}
            }
        }

        if candidates.len() > 1 {
            let names: Vec<String> = candidates.iter().map(Resource::to_string).collect();
            bail!(
                "The {role} could be {}. Name its group with {}.",
                names.join(" or "),
                self.side.domain_flag()
            );
        }
        if let Some(start) = candidates.pop() {
            return Ok(Some(start));
        }
        if let Some(message) = forbidden {
            bail!("Cannot read the {role}: {message}. Grant that.");
        }

        // The cause completes "Found no claim Network/shop in the namespace default: ...".
        let cause = if objects.is_empty() {
            "the cluster serves no such kind. Check the name, the domain and the XRD"
        } else {
            "it does not exist there, or has no resources yet. \
             Check --namespace, and its conditions"
        };
        let KindAndName { kind, name } = wanted;
        let message =
            format!("Found no {role} {kind}/{name} in the namespace {namespace}: {cause}.");
        self.notes.refuse("no-match", message);
        Ok(None)
    }

    /// Returns whether `kind` could be the kind of the claim (old side) or of the XR (new side).
    fn may_be_start_kind(&self, kind: &Kind) -> bool {
        let other_sides_category = self.side.pick("composite", "claim");
        let domain = self.job.domain(self.side);
        kind.namespaced
            && !kind.is_managed()
            && !kind.has_category(other_sides_category)
            && domain.is_none_or(|domain| domain == kind.group)
    }

    /// Returns whether `resource` is the claim (old side) or the new XR (new side).
    ///
    /// The two can share a kind name and an object name, so their reference fields are used to
    /// distinguish them.
    fn is_start(&self, resource: &Resource) -> bool {
        match self.side {
            Side::Old => resource.json["spec"]["resourceRef"].is_object(),
            Side::New => resource_refs(resource).is_some(),
        }
    }

    /// Finds a claim's XR, and checks that the two belong together.
    async fn follow_claim(&mut self, claim: &Resource) -> Result<Option<Resource>> {
        let reference = &claim.json["spec"]["resourceRef"];
        let xr = self.follow(claim, slice::from_ref(reference)).await?.pop();

        if claim.is_being_deleted() {
            self.refuse_being_deleted(claim);
        } else if xr.as_ref().is_some_and(|xr| is_bound_to_other(xr, claim)) {
            let message =
                format!("The XR of {claim} belongs to another claim. Correct spec.resourceRef.");
            self.notes.refuse("other-claim", message);
        } else if xr.is_none() {
            let message = format!("{claim} leads to no XR with resources. Check its conditions.");
            self.notes.refuse("no-match", message);
        }
        Ok(xr)
    }

    /// Collects the managed resources of an XR, and of all XRs nested in it.
    async fn collect_managed(&mut self, outermost: Resource) -> Result<Vec<Composed>> {
        let outermost_name = outermost.to_string();
        let mut seen_uids = BTreeSet::from([outermost.uid().to_owned()]);
        let mut pending = vec![PendingXr {
            xr: outermost,
            template_path: Vec::new(),
        }];

        let mut managed_resources = Vec::new();
        while let Some(parent) = pending.pop() {
            if parent.xr.is_being_deleted() {
                self.refuse_being_deleted(&parent.xr);
            }

            let references = resource_refs(&parent.xr).unwrap_or_default();
            for child in self.follow(&parent.xr, references).await? {
                if !seen_uids.insert(child.uid().to_owned()) {
                    continue;
                }
                match self.template_path(&child, &parent) {
                    Some(template_path) if !child.kind.is_managed() => pending.push(PendingXr {
                        xr: child,
                        template_path,
                    }),
                    // A managed resource, or a nested XR that names no template. Pairing refuses
                    // any resource without a template path.
                    template_path => managed_resources.push(Composed {
                        template_path,
                        resource: child,
                    }),
                }
            }
        }

        if managed_resources.is_empty() {
            let message =
                format!("{outermost_name} has composed no managed resource. Check its conditions.");
            self.notes.refuse("no-match", message);
        }
        Ok(managed_resources)
    }

    /// Returns the parent's template path with the child's template appended, or `None` if the
    /// child does not specify its template.
    fn template_path(&self, child: &Resource, parent: &PendingXr) -> Option<Vec<String>> {
        let label = child.label(self.side.template_label());
        let template = non_empty(child.annotation(TEMPLATE).or(label))?;

        let mut path = parent.template_path.clone();
        path.push(template.to_owned());
        Some(path)
    }

    /// Fetches the managed resources and XRs that `references` point to.
    ///
    /// Records an error for each missing object. On the old side, also warns about objects of any
    /// other kind, which cannot be adopted.
    async fn follow(&mut self, owner: &Resource, references: &[Value]) -> Result<Vec<Resource>> {
        let mut sorted = self.sort_references(owner, references);
        let responses = self.job.cluster.get_all(&sorted.to_fetch).await?;

        let mut resources = Vec::new();
        for (object, fetched) in sorted.to_fetch.iter().zip(responses) {
            let kind = &object.kind;
            let is_wanted_kind = kind.is_managed() || kind.has_category("composite");
            match fetched {
                // An object with `resourceRefs` is an XR, even if its kind lacks the category.
                Fetched::Found(child) if is_wanted_kind || resource_refs(&child).is_some() => {
                    resources.push(child);
                }
                Fetched::Missing => sorted.missing.push(object.to_string()),
                // An unreadable object may be an XR with managed resources below it, so it cannot
                // be skipped.
                Fetched::Forbidden(message) if is_wanted_kind || !is_known_non_xr(kind) => {
                    bail!("Cannot read {object}: {message}. Grant that.")
                }
                Fetched::Found(_) | Fetched::Forbidden(_) => {
                    sorted.unmanaged.push(object.to_string());
                }
            }
        }

        for name in sorted.missing {
            let message = format!(
                "{owner} refers to {name}, which does not exist. Wait until it is composed."
            );
            self.notes.refuse("missing-resource", message);
        }
        if self.side == Side::Old {
            for name in sorted.unmanaged {
                let message = format!(
                    "{name} is no managed resource. It is not adopted, and goes with the claim."
                );
                self.notes.warn("not-managed", message);
            }
        }
        Ok(resources)
    }

    /// Classifies the references of `owner` without sending any request.
    fn sort_references(&self, owner: &Resource, references: &[Value]) -> SortedReferences {
        let mut sorted = SortedReferences::default();
        for reference in references {
            let name = text(&reference["name"]);
            let namespace = non_empty(reference["namespace"].as_str()).unwrap_or(owner.namespace());
            let display_name = format!("{}/{name}", text(&reference["kind"]));

            match self.job.kinds.find_for_reference(reference) {
                // Skip the core API group. It contains no managed resources or XRs, and this avoids
                // reading Secrets.
                None if reference["apiVersion"] == "v1" => sorted.unmanaged.push(display_name),
                Some(kind) if !name.is_empty() => {
                    sorted.to_fetch.push(ObjectRef::new(kind, namespace, name));
                }
                // The cluster does not serve the kind, or the reference has no name.
                _ => sorted.missing.push(display_name),
            }
        }
        sorted
    }

    fn refuse_being_deleted(&mut self, resource: &Resource) {
        let message = format!("{resource} is being deleted. Find out why before you go on.");
        self.notes.refuse("being-deleted", message);
    }
}

/// Returns whether the XR's `claimRef` points to a claim other than `claim`.
fn is_bound_to_other(xr: &Resource, claim: &Resource) -> bool {
    let claim_ref = &xr.json["spec"]["claimRef"];
    let claim = claim.object_ref();
    claim_ref.is_object()
        && (claim_ref["name"] != claim.name || claim_ref["namespace"] != claim.namespace)
}

/// Returns whether `kind` is built into Kubernetes or Crossplane, or is a provider config.
///
/// Objects of these kinds never compose resources, so it is safe to skip one that we lack
/// permission to read.
fn is_known_non_xr(kind: &Kind) -> bool {
    // The group of a custom resource must contain a dot, so `apps` or `batch` is built in.
    let is_kubernetes = !kind.group.contains('.') || kind.group.ends_with(".k8s.io");
    let is_crossplane = matches!(
        kind.group.as_str(),
        "apiextensions.crossplane.io" | "protection.crossplane.io"
    );
    is_kubernetes || is_crossplane || kind.name.ends_with("ProviderConfig")
}

/// Returns an XR's references to its composed resources: `spec.crossplane.resourceRefs` in
/// Crossplane 2, or `spec.resourceRefs` in Crossplane 1.
fn resource_refs(xr: &Resource) -> Option<&[Value]> {
    let spec = &xr.json["spec"];
    let references = spec["crossplane"]["resourceRefs"].as_array();
    let references = references.or(spec["resourceRefs"].as_array())?;
    Some(references)
}
