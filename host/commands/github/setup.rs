//! Builds the [`Analysis`] for a run from the commits that `revisions` selected.
//!
//! The code comes from the head commit or the working tree, and the baseline that it is compared
//! with comes from the base commit. If the head is untrusted, the configuration and the rules come
//! from a trusted commit. This file also computes the key that identifies a run's comments and
//! branches.

use std::path::Path;

use anyhow::{Context as _, Result};

use super::checkout::Checkout;
use super::revisions::{MergeTarget, Revisions};
use super::{Request, short_digest, trust};
use crate::analysis::Analysis;
use crate::workspace::{Base, Baseline, Config, StateFile, Workspace, git, path};

/// The length of the abbreviated commit ids in the commands that the scorecard suggests.
const SHORT_ID_LENGTH: usize = 12;

/// Loads the code, the baseline, the configuration and the rules, and returns the analysis.
pub(super) fn open_analysis(
    checkout: &Checkout,
    mut workspace: Workspace,
    revisions: &Revisions,
    flags: &Config,
) -> Result<Analysis> {
    // Check the commit's files instead of the working tree's. Installed modules are not in git, so
    // those still come from disk.
    if let Some(head) = &revisions.head {
        workspace.tree = git::read_standalone_tree(checkout.top, head)?
            .with_installed_modules_from(&workspace.tree);
    }
    let baseline = read_baseline(checkout, &workspace, revisions)?;

    let file_config = match &revisions.trusted {
        Some(trusted) => trust::read_config(checkout, trusted)?,
        None => workspace.config()?,
    };
    let display_config = Config {
        base: base_to_show(revisions),
        ..file_config.overlay(flags.clone())
    };

    let mut config = display_config.clone();
    let rule_copies =
        tempfile::tempdir().context("cannot make a temporary folder; check TMPDIR")?;
    if let Some(trusted) = &revisions.trusted {
        trust::replace_rules(checkout, trusted, &mut config.rule, rule_copies.path())?;
    }

    let mut analysis = Analysis::with_baseline(workspace, config, baseline.clone())?;
    if let Some(base) = &baseline.base {
        let flags = revisions.trusted.is_none().then(|| flags.clone());
        analysis.compare_configuration(&base.tree, &baseline, flags);
    }

    // Restore the original rule paths, so that the commands in the scorecard do not refer to the
    // temporary copies.
    analysis.config = display_config;
    Ok(analysis)
}

/// Returns the value of `--base` for the commands in the scorecard, if they need the flag.
fn base_to_show(revisions: &Revisions) -> Option<String> {
    if revisions.base_is_implied {
        return None;
    }
    let base = revisions.base.as_ref()?;
    Some(base[..SHORT_ID_LENGTH].to_owned())
}

/// Reads the base commit's files, or returns a baseline that explains why there is no base.
fn read_baseline(
    checkout: &Checkout,
    workspace: &Workspace,
    revisions: &Revisions,
) -> Result<Baseline> {
    let Some(commit) = &revisions.base else {
        let event = &checkout.context.event_name;
        let reason = format!("this `{event}` event shows no change");
        return Ok(Baseline::missing(&reason));
    };

    let tree = match &revisions.head {
        Some(head) => git::read_tree_sharing_commit(checkout.top, commit, head, &workspace.tree)?,
        None => git::read_tree_sharing_checkout(checkout.top, commit, &workspace.tree)?,
    };
    let mut base = Base::new(commit.to_string(), tree);
    base.is_implied = revisions.base_is_implied;

    match &revisions.merge_target {
        Some(MergeTarget::Fetched { name, tip }) => {
            base = base.with_merge_target(checkout.top, name, tip);
        }
        Some(MergeTarget::Unavailable { cause }) => base.target = Some(Err(cause.clone())),
        None => {}
    }
    Ok(Baseline::from_base(base))
}

/// Returns the key that distinguishes this run's comments and branches from those of runs with
/// other options.
///
/// The key depends only on the paths, rule flags, plans and state files, so it is the same on every
/// runner.
pub(super) fn run_key(workspace: &Workspace, request: &Request) -> String {
    let flags = &request.flags;

    let mut options = Vec::new();
    for (key, value) in &flags.set {
        options.push(format!("{key}={value}"));
    }

    let mut rule_names = Vec::new();
    for rule in &flags.rule {
        // Use only the file name, since a rule's path is absolute and may differ between runners.
        let origin = rule.origin.to_string().replace('\\', "/");
        rule_names.push(path::name(&origin).to_owned());
    }

    let mut files = Vec::new();
    for plan in &request.plans {
        files.push(with_forward_slashes(plan));
    }
    for StateFile { file: state, .. } in &flags.state {
        files.push(with_forward_slashes(state));
    }

    short_digest(&[
        workspace.scope.join("\n"),
        flags.select.join("\n"),
        flags.ignore.join("\n"),
        flags.address.join("\n"),
        flags.engine.join("\n"),
        flags.to.join("\n"),
        options.join("\n"),
        rule_names.join("\n"),
        files.join("\n"),
    ])
}

fn with_forward_slashes(file: &Path) -> String {
    file.to_string_lossy().replace('\\', "/")
}
