//! The command-line interface of `regraft crossplane adopt`.
//!
//! The command lets the managed resources of a new namespaced composite resource (XR) take over the
//! cloud objects of an old claim. This file validates the flags and converts them into a
//! [`Request`] for `commands::adopt`, which talks to the cluster.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};

use super::flags::ResultFormat;
use super::{Exit, terminal};
use crate::commands::adopt::{self, Connection, KindAndName, Request, Selection};

#[derive(clap::Subcommand)]
pub(super) enum Crossplane {
    /// Give each new managed resource the external name of its old twin, if every pair is safe
    #[command(after_help = ADOPT_EXIT_STATUS)]
    Adopt(Box<Adopt>),
}

const ADOPT_EXIT_STATUS: &str =
    "Exit status: 0 done, 1 refused, nothing matched or not confirmed, 2 could not run.";

#[derive(clap::Args)]
pub(super) struct Adopt {
    /// The namespace of the new XR [default: the context's]
    #[arg(long, short, value_parser = parse_word)]
    namespace: Option<String>,
    /// The namespace of the old claim, if it is another
    #[arg(long, value_name = "NAMESPACE", value_parser = parse_word)]
    claim_namespace: Option<String>,
    /// Follow the references of this claim and of the new XR, and use no labels
    #[arg(
        long,
        value_name = "KIND/NAME",
        value_parser = parse_kind_and_name,
        conflicts_with_all = ["composition", "id", "kind"]
    )]
    claim: Option<KindAndName>,
    /// The new XR, if its kind or name is not the claim's
    #[arg(
        long,
        value_name = "KIND/NAME",
        value_parser = parse_kind_and_name,
        requires = "claim",
        conflicts_with_all = ["composition", "id"]
    )]
    xr: Option<KindAndName>,
    /// The value of the label DOMAIN/composition: the old Composition's name
    #[arg(long, value_name = "NAME", value_parser = parse_word)]
    composition: Option<String>,
    /// The value of the label DOMAIN/id: the claim's name
    #[arg(long, value_parser = parse_word)]
    id: Option<String>,
    /// The old API group, which is DOMAIN on the old resources [default: the only one that matches]
    #[arg(long, value_name = "DOMAIN", value_parser = parse_word)]
    old_domain: Option<String>,
    /// The new API group, which is DOMAIN on the new resources [default: the only one that matches]
    #[arg(long, value_name = "DOMAIN", value_parser = parse_word)]
    new_domain: Option<String>,
    /// Search only this managed kind and its twin for the labels; repeatable
    #[arg(long, value_name = "KIND[.GROUP]")]
    kind: Vec<String>,
    /// Pair an old template with a new one of another name; repeatable
    #[arg(long, value_name = "OLD=NEW", value_parser = parse_rename)]
    rename: Vec<Rename>,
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
    #[arg(
        long,
        value_name = "DURATION",
        value_parser = parse_duration,
        default_value = "10m",
        requires = "wait"
    )]
    timeout: Duration,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: ResultFormat,
    /// The kubeconfig [default: KUBECONFIG, else ~/.kube/config, else the pod's service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

/// One value of `--rename`.
#[derive(Clone)]
struct Rename {
    old: String,
    new: String,
}

impl Crossplane {
    pub fn run(self) -> Result<Exit> {
        let Self::Adopt(flags) = self;
        let format = flags.format;
        let outcome = adopt::run(&flags.into_request()?)?;

        match format {
            ResultFormat::Text => terminal::print(&outcome.to_text())?,
            ResultFormat::Json => terminal::print_exact(&format!("{:#}\n", outcome.to_json()))?,
        }
        Ok(Exit::from_success(outcome.succeeded()))
    }
}

impl Adopt {
    fn into_request(self) -> Result<Request> {
        let selection = if let Some(claim) = self.claim {
            let xr = self.xr.unwrap_or_else(|| default_xr(&claim));
            Selection::References { claim, xr }
        } else if let (Some(composition), Some(id)) = (self.composition, self.id) {
            Selection::Labels {
                composition,
                id,
                kinds: self.kind,
            }
        } else {
            bail!(
                "Say what to adopt: pass --claim KIND/NAME, or both --composition NAME and --id ID."
            );
        };

        let should_wait = self.wait && !self.dry_run;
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
            renames: self
                .rename
                .into_iter()
                .map(|rename| (rename.old, rename.new))
                .collect(),
            same_account: self.same_account,
            remove_paused: self.remove_paused,
            dry_run: self.dry_run,
            undo: self.undo,
            wait: should_wait.then_some(self.timeout),
        })
    }
}

/// Returns the default for `--xr`: the claim's kind and name, without the API group, since the new
/// XR is in a different one. For example, `Network.example.org/shop` becomes `Network/shop`.
fn default_xr(claim: &KindAndName) -> KindAndName {
    let kind_without_group = claim.kind.split('.').next().unwrap_or_default();
    KindAndName {
        kind: kind_without_group.to_owned(),
        name: claim.name.clone(),
    }
}

/// Validates a Kubernetes name or label value.
///
/// The value is inserted into label selectors and URL paths, where other characters have a special
/// meaning.
fn parse_word(text: &str) -> Result<String, &'static str> {
    let starts_with_alphanumeric = text.starts_with(|first: char| first.is_ascii_alphanumeric());
    let has_valid_characters = text
        .chars()
        .all(|character| character.is_ascii_alphanumeric() || "-_.".contains(character));

    if !starts_with_alphanumeric || !has_valid_characters {
        return Err("start with a letter or digit, and use only those, `-`, `_` and `.`");
    }
    Ok(text.to_owned())
}

fn parse_kind_and_name(text: &str) -> Result<KindAndName, &'static str> {
    let Some((kind, name)) = text.split_once('/') else {
        return Err("write it as KIND/NAME, such as Network/shop");
    };
    Ok(KindAndName {
        kind: parse_word(kind)?,
        name: parse_word(name)?,
    })
}

fn parse_rename(text: &str) -> Result<Rename, &'static str> {
    match text.split_once('=') {
        Some((old, new)) if !old.is_empty() && !new.is_empty() => Ok(Rename {
            old: old.to_owned(),
            new: new.to_owned(),
        }),
        _ => Err("write it as OLD=NEW, such as vpc=network"),
    }
}

/// Parses a duration such as `90s`, `5m` or `1h`. A bare number is in seconds.
fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    for (suffix, seconds_each) in [("s", 1), ("m", 60), ("h", 3600), ("", 1)] {
        if let Some(number) = text.strip_suffix(suffix)
            && let Ok(count) = number.parse::<u64>()
            && let Some(seconds) = count.checked_mul(seconds_each)
        {
            return Ok(Duration::from_secs(seconds));
        }
    }
    Err("write a whole number with s, m or h, such as 90s")
}
