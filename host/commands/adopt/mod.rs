//! `regraft crossplane adopt`: gives each new managed resource the external name of the old one.
//!
//! The old resources belong to a claim, and their twins to a namespaced composite resource (XR).
//! A run finds both sides, pairs them by template, checks each pair, and then patches.
//!
//! Everything is read and checked before the first write. The only write is a patch of a new
//! resource's annotations.

mod checks;
mod cluster;
mod connect;
mod dependencies;
mod identity;
mod journal;
mod kinds;
mod labels;
mod outcome;
mod pair;
mod references;
mod resource;
mod table;
#[cfg(test)]
mod tests;
mod undo;
mod wait;
mod write;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use cluster::Cluster;
pub(super) use connect::Connection;
use dependencies::Dependencies;
use kinds::Kinds;
use labels::Labels;
use outcome::{Action, Notes, Outcome};
use pair::{Composed, Side};

/// What the user asked for on the command line.
pub(super) struct Request {
    pub connection: Connection,
    /// The namespace of the new resources. By default it is the context's.
    pub namespace: Option<String>,
    /// The namespace of the claim. By default it is the same as `namespace`.
    pub claim_namespace: Option<String>,
    pub selection: Selection,
    pub old_domain: Option<String>,
    pub new_domain: Option<String>,
    /// Leads from an old template's name to the new one's.
    pub renames: BTreeMap<String, String>,
    /// The user's word that provider configs which differ are for one account.
    pub same_account: bool,
    pub remove_paused: bool,
    pub dry_run: bool,
    pub undo: bool,
    /// How long to wait for the new resources to become ready, if at all.
    pub wait: Option<Duration>,
}

/// How to find the old and the new resources.
pub(super) enum Selection {
    /// By the labels `DOMAIN/composition` and `DOMAIN/id`, among these kinds or else among all.
    Labels {
        composition: String,
        id: String,
        kinds: Vec<String>,
    },
    /// By following the references of the claim and of the new XR.
    References { claim: KindAndName, xr: KindAndName },
}

/// An object as the user names it: `KIND/NAME`, where the kind may end in its group.
#[derive(Clone)]
pub(super) struct KindAndName {
    pub kind: String,
    pub name: String,
}

/// Connects to the cluster, and carries out the adoption or undoes it.
pub(super) fn run(request: &Request) -> Result<Outcome> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;

    runtime.block_on(async {
        let job = Job::connect(request).await?;
        if request.undo {
            undo::undo(&job).await
        } else {
            job.adopt().await
        }
    })
}

/// One request, on one cluster.
struct Job<'a> {
    request: &'a Request,
    cluster: Cluster,
    kinds: Kinds,
}

impl<'a> Job<'a> {
    async fn connect(request: &'a Request) -> Result<Self> {
        let cluster = connect::connect(&request.connection).await?;
        let kinds = Kinds::discover(&cluster).await?;
        Ok(Self {
            request,
            cluster,
            kinds,
        })
    }

    async fn adopt(&self) -> Result<Outcome> {
        let request = self.request;
        let mut outcome = Outcome::new(Action::Adopt, request.dry_run);

        let old = self.find_resources(Side::Old, &mut outcome.notes).await?;
        let new = self.find_resources(Side::New, &mut outcome.notes).await?;
        let pairing = pair::pair_by_template(old, new, &request.renames);
        let dependencies = Dependencies::read(&self.cluster, &self.kinds, &pairing.pairs).await?;

        // The rows of the pairs come first, so that one index finds a pair, its row and its patch.
        let mut patches = Vec::new();
        for pair in &pairing.pairs {
            let row = checks::check_pair(pair, &dependencies, request);
            outcome.rows.push(row);
            patches.push(journal::adoption_patch(pair, request.remove_paused));
        }
        outcome.rows.extend(pairing.unpaired);

        write::send_patches(&self.cluster, &patches, &mut outcome).await;

        if let Some(timeout) = request.wait
            && outcome.succeeded()
        {
            wait::wait_until_ready(&self.cluster, &pairing.pairs, &mut outcome.rows, timeout).await;
        }
        Ok(outcome)
    }

    /// Finds the managed resources of one side, in the way that the user chose.
    async fn find_resources(&self, side: Side, notes: &mut Notes) -> Result<Vec<Composed>> {
        match &self.request.selection {
            Selection::Labels {
                composition,
                id,
                kinds,
            } => labels::find(self, side, Labels { composition, id }, kinds, notes).await,
            Selection::References { claim, xr } => {
                references::find(self, side, side.pick(claim, xr), notes).await
            }
        }
    }

    /// Returns the namespace of the claim, or of the new XR.
    fn namespace(&self, side: Side) -> &str {
        let default = self.cluster.default_namespace();
        let new = self.request.namespace.as_deref().unwrap_or(default);
        let old = self.request.claim_namespace.as_deref().unwrap_or(new);
        side.pick(old, new)
    }

    /// Returns the API group of the claim or of the new XR, if the user named it.
    fn domain(&self, side: Side) -> Option<&str> {
        match side {
            Side::Old => self.request.old_domain.as_deref(),
            Side::New => self.request.new_domain.as_deref(),
        }
    }
}
