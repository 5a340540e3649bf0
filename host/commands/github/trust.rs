//! Takes the configuration and the rules from a trusted commit.
//!
//! Under `pull_request_target` and `workflow_run` the token can write, even for a fork. So the
//! code that is checked must have no say in how the run goes.

use std::path::Path;

use anyhow::{Context as _, Result, bail};

use super::checkout::Checkout;
use super::context::ObjectId;
use crate::workspace::encoding::decode;
use crate::workspace::{CONFIG_FILE, Config, RuleLocation, RuleSource, path};

/// Reads the `regraft.toml` of a commit. A commit that has none gives the defaults.
pub(super) fn read_config(checkout: &Checkout, commit: &ObjectId) -> Result<Config> {
    let bytes = checkout.read_file(commit, CONFIG_FILE)?.unwrap_or_default();
    Config::parse(&decode(bytes).text)
}

/// Points each rule that lies in the repository at a copy, in `folder`, of `commit`'s version.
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

        let copy = folder.join(format!("{index}-{}", path::name(&file)));
        std::fs::write(&copy, bytes).with_context(|| format!("cannot write {}", copy.display()))?;
        rule.origin = RuleLocation::Path(copy);
    }
    Ok(())
}

/// Returns a rule's path from the top of the repository, or `None` if it is no file in there.
///
/// Symbolic links are followed only as far as the checkout, since one inside it may be the pull
/// request's.
fn path_in_repository(top: &Path, rule: &RuleSource) -> Option<String> {
    let file = top.join(rule.path()?);
    let outermost_top = file
        .ancestors()
        .filter(|folder| resolves_to(folder, top))
        .last()?;
    path::join(".", &path::relative(outermost_top, &file)?)
}

fn resolves_to(folder: &Path, real_folder: &Path) -> bool {
    dunce::canonicalize(folder).is_ok_and(|resolved| resolved == real_folder)
}
