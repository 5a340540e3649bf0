//! Loads the configuration and the rules from a trusted commit instead of the code being checked.
//!
//! Under `pull_request_target` and `workflow_run`, the token has write access even for a pull
//! request from a fork, so that pull request must not be able to influence the run. `setup` calls
//! these functions with the pull request's base or the tip of the default branch.

use std::path::Path;

use anyhow::{Context as _, Result, bail};

use super::checkout::Checkout;
use super::context::ObjectId;
use crate::workspace::encoding::decode;
use crate::workspace::{CONFIG_FILE, Config, RuleLocation, RuleSource, path};

/// Reads `regraft.toml` from `commit`, or returns the defaults if the file does not exist there.
pub(super) fn read_config(checkout: &Checkout, commit: &ObjectId) -> Result<Config> {
    let bytes = checkout.read_file(commit, CONFIG_FILE)?.unwrap_or_default();
    Config::parse(&decode(bytes).text)
}

/// Replaces each rule file inside the repository with its version from `commit`.
///
/// The trusted versions are copied into `folder`, and `rules` is updated to point to the copies.
pub(super) fn replace_rules(
    checkout: &Checkout,
    commit: &ObjectId,
    rules: &mut [RuleSource],
    folder: &Path,
) -> Result<()> {
    for (index, rule) in rules.iter_mut().enumerate() {
        let Some(file) = path_in_repository(checkout.top, rule) else {
            continue;
        };
        let Some(bytes) = checkout.read_file(commit, &file)? else {
            bail!(
                "under `{}`, rules come from the base, which has no {file}. \
                 Merge it first, or keep it outside the checkout",
                checkout.context.event_name
            );
        };

        // The index separates rules that have the same file name in different folders.
        let copy = folder.join(format!("{index}-{}", path::name(&file)));
        std::fs::write(&copy, bytes).with_context(|| format!("cannot write {}", copy.display()))?;
        rule.origin = RuleLocation::Path(copy);
    }
    Ok(())
}

/// Returns a rule's path relative to the repository root, or `None` if the rule is not a file in
/// the repository.
///
/// Symbolic links are resolved only up to the repository root, since a link inside the checkout may
/// have been added by the pull request.
fn path_in_repository(top: &Path, rule: &RuleSource) -> Option<String> {
    let file = top.join(rule.path()?);
    // `ancestors` goes from the file outwards. Take the last match, since a link such as `rules ->
    // .` inside the checkout also resolves to `top`.
    let outermost_top = file
        .ancestors()
        .filter(|folder| resolves_to(folder, top))
        .last()?;
    path::join(".", &path::relative(outermost_top, &file)?)
}

fn resolves_to(folder: &Path, real_folder: &Path) -> bool {
    dunce::canonicalize(folder).is_ok_and(|resolved| resolved == real_folder)
}
