//! `regraft crossplane adopt`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};

use super::{Exit, terminal};
use crate::commands::adopt::{self, Connection, Named, Request, Selection};

#[derive(clap::Subcommand)]
pub enum Crossplane {
    /// Give each new managed resource the external name of its old twin, if every pair is safe
    #[command(
        after_help = "Exit status: 0 done, 1 refused, nothing matched or not confirmed, 2 could not run."
    )]
    Adopt(Box<Adopt>),
}

#[derive(clap::Args)]
pub struct Adopt {
    /// The namespace of the new XR [default: the context's]
    #[arg(long, short, value_parser = word)]
    namespace: Option<String>,
    /// The namespace of the old claim, if it is another
    #[arg(long, value_name = "NAMESPACE", value_parser = word)]
    claim_namespace: Option<String>,
    /// Follow the references of this claim and of the new XR, and use no labels
    #[arg(long, value_name = "KIND/NAME", value_parser = named, conflicts_with_all = ["composition", "id", "kind"])]
    claim: Option<Named>,
    /// The new XR, if its kind or name is not the claim's
    #[arg(long, value_name = "KIND/NAME", value_parser = named, requires = "claim", conflicts_with_all = ["composition", "id"])]
    xr: Option<Named>,
    /// The value of the label DOMAIN/composition: the old Composition's name
    #[arg(long, value_name = "NAME", value_parser = word)]
    composition: Option<String>,
    /// The value of the label DOMAIN/id: the claim's name
    #[arg(long, value_parser = word)]
    id: Option<String>,
    /// The old API group, which is DOMAIN on the old resources [default: the only one that matches]
    #[arg(long, value_name = "DOMAIN", value_parser = word)]
    old_domain: Option<String>,
    /// The new API group, which is DOMAIN on the new resources [default: the only one that matches]
    #[arg(long, value_name = "DOMAIN", value_parser = word)]
    new_domain: Option<String>,
    /// Search only this managed kind and its twin for the labels; repeatable
    #[arg(long, value_name = "KIND[.GROUP]")]
    kind: Vec<String>,
    /// Pair an old template with a new one of another name; repeatable
    #[arg(long, value_name = "OLD=NEW", value_parser = rename)]
    rename: Vec<(String, String)>,
    /// Your word that provider configs which differ are for one account
    #[arg(long)]
    same_account: bool,
    /// Remove the annotation crossplane.io/paused too
    #[arg(long)]
    remove_paused: bool,
    /// Check and report, and write nothing
    #[arg(long, visible_alias = "debug", overrides_with = "dry_run")]
    dry_run: bool,
    /// Put back what the journal says was there
    #[arg(long, conflicts_with = "wait")]
    undo: bool,
    /// Wait until each new resource is Ready and Synced, and compare the ids
    #[arg(long)]
    wait: bool,
    /// How long to wait, such as 90s or 5m
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "10m", requires = "wait")]
    timeout: Duration,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The kubeconfig [default: KUBECONFIG, else ~/.kube/config, else the pod's service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

impl Crossplane {
    pub(super) fn run(self) -> Result<Exit> {
        let Self::Adopt(flags) = self;
        let format = flags.format;
        let outcome = adopt::run(&flags.request()?)?;
        match format {
            Format::Text => terminal::print(&outcome.text())?,
            Format::Json => terminal::print_exact(&format!("{:#}\n", outcome.json()))?,
        }
        Ok(if outcome.succeeded() {
            Exit::Done
        } else {
            Exit::Findings
        })
    }
}

impl Adopt {
    fn request(self) -> Result<Request> {
        let selection = match (self.claim, self.composition, self.id) {
            (Some(claim), ..) => {
                // The new XR has the claim's kind in another group.
                let kind = claim.kind.split('.').next().unwrap_or_default().to_owned();
                Selection::References {
                    xr: self.xr.unwrap_or(Named {
                        kind,
                        name: claim.name.clone(),
                    }),
                    claim,
                }
            }
            (None, Some(composition), Some(id)) => Selection::Labels {
                composition,
                id,
                kinds: self.kind,
            },
            _ => bail!(
                "Say what to adopt: pass --claim KIND/NAME, or both --composition NAME and --id ID."
            ),
        };
        Ok(Request {
            connection: Connection {
                kubeconfig: self.kubeconfig,
                context: self.context,
            },
            namespace: self.namespace,
            claim_namespace: self.claim_namespace,
            selection,
            old_domain: self.old_domain,
            new_domain: self.new_domain,
            renames: self.rename.into_iter().collect(),
            same_account: self.same_account,
            remove_paused: self.remove_paused,
            dry_run: self.dry_run,
            undo: self.undo,
            wait: (self.wait && !self.dry_run).then_some(self.timeout),
        })
    }
}

/// Anything else would change the meaning of a label selector or a path.
fn word(text: &str) -> Result<String, String> {
    let plain = text
        .chars()
        .all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it));
    match plain && text.starts_with(|it: char| it.is_ascii_alphanumeric()) {
        true => Ok(text.to_owned()),
        false => Err("start with a letter or digit, and use only those, `-`, `_` and `.`".into()),
    }
}

fn named(text: &str) -> Result<Named, String> {
    let (kind, name) = text
        .split_once('/')
        .ok_or("write it as KIND/NAME, such as Network/shop")?;
    Ok(Named {
        kind: word(kind)?,
        name: word(name)?,
    })
}

fn rename(text: &str) -> Result<(String, String), String> {
    let names = text
        .split_once('=')
        .filter(|(old, new)| !old.is_empty() && !new.is_empty());
    names
        .map(|(old, new)| (old.to_owned(), new.to_owned()))
        .ok_or("write it as OLD=NEW, such as vpc=network".into())
}

fn duration(text: &str) -> Result<Duration, String> {
    let units = [("s", 1), ("m", 60), ("h", 3600), ("", 1)];
    let seconds = units.into_iter().find_map(|(unit, size)| {
        text.strip_suffix(unit)?
            .parse::<u64>()
            .ok()?
            .checked_mul(size)
    });
    seconds
        .map(Duration::from_secs)
        .ok_or("write a whole number with s, m or h, such as 90s".into())
}
