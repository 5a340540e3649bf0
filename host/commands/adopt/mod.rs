//! `regraft crossplane adopt`: copies the external name of each old managed resource to its
//! replacement, so that both refer to the same cloud object.
//!
//! The old resources are cluster-scoped and belong to a claim. Their namespaced replacements,
//! called *twins*, belong to a namespaced composite resource (XR). A run finds both sides, pairs
//! them by the composition template that created them, and checks every pair before the first
//! write. The only write is a patch of a new resource's annotations.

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

/// The command-line options of `adopt`.
pub(super) struct Request {
    pub connection: Connection,
    /// The namespace of the new resources. Defaults to that of the kubeconfig context.
    pub namespace: Option<String>,
    /// The namespace of the claim. Defaults to `namespace`.
    pub claim_namespace: Option<String>,
    pub selection: Selection,
    /// The API group of the claim, if the user specified it.
    pub old_domain: Option<String>,
    /// The API group of the new XR, if the user specified it.
    pub new_domain: Option<String>,
    /// Maps an old template name to its new name.
    pub renames: BTreeMap<String, String>,
    /// Whether the user confirmed that differing provider configs use the same cloud account.
    pub same_account: bool,
    /// Whether to also remove the pause annotation from the new resources.
    pub remove_paused: bool,
    pub dry_run: bool,
    pub undo: bool,
    /// How long to wait for the new resources to become ready, if at all.
    pub wait: Option<Duration>,
}

/// How to find the old and the new resources.
pub(super) enum Selection {
    /// By the labels `DOMAIN/composition` and `DOMAIN/id`. If `kinds` is empty, every managed kind
    /// is searched.
    Labels {
        composition: String,
        id: String,
        kinds: Vec<String>,
    },
    /// By following the references of the claim and of the new XR.
    References { claim: KindAndName, xr: KindAndName },
}

/// A `KIND/NAME` argument that identifies an object. The kind may include its API group.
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

/// The state shared by all steps of a run: the options, the connection and the discovered kinds.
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

    /// Finds, pairs, checks and patches the resources, and then waits for them if requested.
    async fn adopt(&self) -> Result<Outcome> {
        let request = self.request;
        let mut outcome = Outcome::new(Action::Adopt, request.dry_run);

        let old = self.find_resources(Side::Old, &mut outcome.notes).await?;
        let new = self.find_resources(Side::New, &mut outcome.notes).await?;
        let pairing = pair::pair_by_template(old, new, &request.renames);
        let dependencies = Dependencies::read(&self.cluster, &self.kinds, &pairing.pairs).await?;

        // Add the rows of the pairs first, so that a pair, its row and its patch share an index.
        let mut patches = Vec::new();
        for pair in &pairing.pairs {
            let row = checks::build_checked_row(pair, &dependencies, request);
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
