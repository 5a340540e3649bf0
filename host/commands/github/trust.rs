//! The configuration and the rules of a run whose token the checked code must not steer.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::checkout::Checkout;
use super::context::Commit;
use crate::workspace::encoding::decode;
use crate::workspace::{CONFIG_FILE, Config, Origin, RuleSource, path};

pub fn config(checkout: &Checkout, commit: &Commit) -> Result<Config> {
    Config::parse(&decode(checkout.read(commit, CONFIG_FILE)?.unwrap_or_default()).text)
}

/// Points each rule that lies in the repository at a copy, in `folder`, of what `commit` has there.
pub fn replace_rules(
    checkout: &Checkout,
    commit: &Commit,
    rules: &mut [RuleSource],
    folder: &Path,
) -> Result<()> {
    for (index, rule) in rules.iter_mut().enumerate() {
        let Some(inside) = rule.path().and_then(|file| within(checkout.top, file)) else {
            continue;
        };
        let bytes = checkout.read(commit, &inside)?.with_context(|| {
            let event = &checkout.context.event_name;
            let advice = "Merge it first, or keep it outside the checkout";
            format!("under `{event}`, rules come from the base, which has no {inside}. {advice}")
        })?;
        let copy: PathBuf = folder.join(format!("{index}-{}", path::name(&inside)));
        std::fs::write(&copy, bytes).with_context(|| format!("cannot write {}", copy.display()))?;
        rule.origin = Origin::Path(copy);
    }
    Ok(())
}

/// Links are followed only as far as the checkout, since one inside it may be the pull request's.
fn within(top: &Path, rule: &Path) -> Option<String> {
    let rule = top.join(rule);
    let is_top = |above: &&Path| dunce::canonicalize(above).is_ok_and(|real| real == top);
    path::join(
        ".",
        &path::relative(rule.ancestors().filter(is_top).last()?, &rule)?,
    )
}
