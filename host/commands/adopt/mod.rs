//! `regraft crossplane adopt`: gives each new managed resource the external name of its old twin. See `docs/adopt.md`.
//!
//! Everything is read and judged before the first write. The only write is a patch of a new resource's annotations.

mod checks;
mod cluster;
mod connect;
mod identity;
mod journal;
mod kinds;
mod labels;
mod outcome;
mod pair;
mod references;
mod resource;
mod surroundings;
mod table;
#[cfg(test)]
mod tests;
mod undo;
mod wait;
mod write;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use self::cluster::Cluster;
pub use self::connect::Connection;
use self::kinds::Kinds;
use self::outcome::Action;
pub use self::outcome::Outcome;
use self::pair::{Found, Side};
pub use self::references::Named;
use self::surroundings::Surroundings;

pub struct Request {
    pub connection: Connection,
    /// Of the new resources. By default the context's.
    pub namespace: Option<String>,
    /// By default the same as `namespace`.
    pub claim_namespace: Option<String>,
    pub selection: Selection,
    pub old_domain: Option<String>,
    pub new_domain: Option<String>,
    /// From an old template's name to the new one's.
    pub renames: BTreeMap<String, String>,
    pub same_account: bool,
    pub remove_paused: bool,
    pub dry_run: bool,
    pub undo: bool,
    pub wait: Option<Duration>,
}

pub enum Selection {
    Labels {
        composition: String,
        id: String,
        kinds: Vec<String>,
    },
    References {
        claim: Named,
        xr: Named,
    },
}

pub fn run(request: &Request) -> Result<Outcome> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(async {
            let cluster = connect::connect(&request.connection).await?;
            let kinds = Kinds::discover(&cluster).await?;
            let job = Job {
                request,
                cluster,
                kinds,
            };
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

impl Job<'_> {
    async fn adopt(&self) -> Result<Outcome> {
        let request = self.request;
        let mut outcome = Outcome::new(Action::Adopt, request.dry_run);
        let (old, new) = (
            self.find(Side::Old, &mut outcome).await?,
            self.find(Side::New, &mut outcome).await?,
        );
        let (pairs, unpaired) = pair::pair(old, new, &request.renames);
        let surroundings = Surroundings::read(&self.cluster, &self.kinds, &pairs).await?;
        let (rows, patches): (Vec<_>, Vec<_>) = pairs
            .iter()
            .map(|pair| {
                (
                    checks::judge(pair, &surroundings, request),
                    journal::adoption(pair, request.remove_paused),
                )
            })
            .unzip();
        // The rows of the pairs come first, so that one index finds a pair, its row and its patch.
        outcome.rows = rows.into_iter().chain(unpaired).collect();
        write::write(&self.cluster, &patches, &mut outcome).await;
        if let Some(limit) = request.wait.filter(|_| outcome.succeeded()) {
            wait::wait(&self.cluster, &pairs, &mut outcome.rows, limit).await;
        }
        Ok(outcome)
    }

    async fn find(&self, side: Side, outcome: &mut Outcome) -> Result<Vec<Found>> {
        match &self.request.selection {
            Selection::Labels {
                composition,
                id,
                kinds,
            } => labels::find(self, side, composition, id, kinds, &mut outcome.notes).await,
            Selection::References { claim, xr } => {
                references::find(self, side, side.pick(claim, xr), &mut outcome.notes).await
            }
        }
    }

    /// Of the claim, or of the new XR.
    fn namespace(&self, side: Side) -> &str {
        let new = self
            .request
            .namespace
            .as_deref()
            .unwrap_or(self.cluster.default_namespace());
        side.pick(self.request.claim_namespace.as_deref().unwrap_or(new), new)
    }

    fn domain(&self, side: Side) -> Option<&str> {
        side.pick(&self.request.old_domain, &self.request.new_domain)
            .as_deref()
    }
}
