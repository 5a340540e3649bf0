//! A module call that was renamed, or moved into another module, needs one `moved` block for all that it holds.

use std::collections::HashSet;

use regraft_sdk::{Address, Finding, Severity};

use super::parents::Rename;
use super::revision::Item;
use super::twin::{self, Evidence, Twin};
use super::{Change, ID};
use crate::arguments::Likeness;
use crate::refactoring::Target;

/// The calls that were paired, whose contents need no findings of their own.
#[derive(Default)]
pub struct Paired {
    pub old: HashSet<String>,
    pub new: HashSet<String>,
    pub renamed: Vec<Rename>,
}

pub fn is_below(item: &Item, calls: &HashSet<String>) -> bool {
    !calls.is_empty() && item.target.prefixes().any(|call| calls.contains(&call))
}

impl Change<'_> {
    pub(super) fn calls(&self, findings: &mut Vec<Finding>) -> Paired {
        // Where blocks already deal with what a call holds, each resource is judged alone.
        let holders = |addresses: &mut dyn Iterator<Item = &Address>| -> HashSet<String> {
            addresses
                .flat_map(|address| Target::of(address).parent().prefixes().collect::<Vec<_>>())
                .collect()
        };
        let blocks = self.now.inventory;
        let emptied = holders(
            &mut blocks
                .moves
                .iter()
                .map(|it| &it.from)
                .chain(blocks.removals.iter().map(|it| &it.from)),
        );
        let mut inherited = HashSet::new();
        let mut gone = Vec::new();
        for old in &self.before.calls {
            let trails = self.now.tree.trace(&old.target);
            inherited.extend(trails.iter().map(|trail| trail.at.keyless()));
            let [trail] = &trails[..] else { continue };
            if !self.now.declares(&trail.at)
                && !self.now.hides(&trail.at)
                && !emptied.contains(&trail.at.keyless())
            {
                gone.push((old, trail.at.clone()));
            }
        }
        let own_moves = self
            .now
            .tree
            .blocks()
            .moves
            .iter()
            .filter(|it| it.from.0.first() != it.to.0.first());
        inherited
            .extend(own_moves.flat_map(|moved| moved.to.parent().prefixes().collect::<Vec<_>>()));
        let added: Vec<&Item> = self
            .now
            .calls
            .iter()
            .filter(|new| !inherited.contains(&new.name) && !self.now.imports(new))
            .collect();
        let twins = self.pair_calls(
            &gone.iter().map(|(old, _)| *old).collect::<Vec<_>>(),
            &added,
        );
        let mut paired = Paired::default();
        for ((old, end), twin) in gone.iter().zip(twins) {
            let finding = match twin {
                _ if is_below(old, &paired.old) => continue,
                Twin::One(new) if self.now.removal(end).is_none() => {
                    paired.old.insert(old.name.clone());
                    paired.new.insert(new.name.clone());
                    paired.renamed.push(Rename::new(old, end, new));
                    continue;
                }
                // Those of a local module are reported one by one.
                _ if !old.is_opaque => None,
                Twin::Several(candidates) => self.ambiguous(end, &candidates),
                _ => self.deleted(old, end, &gone),
            };
            findings.extend(finding.map(|finding| finding.about(&old.name)));
        }
        paired
    }

    pub(super) fn renamed_call(&self, Rename { old, end, new }: &Rename) -> Finding {
        let message = format!(
            "`{end}` became `{}` with nothing to carry its state, so all that it holds would be destroyed",
            new.name
        );
        Finding::new(
            ID,
            Severity::Error,
            new.location.clone(),
            message,
            self.carry(old, end, new, false),
        )
        .about(&old.name)
    }

    fn pair_calls<'a>(&self, gone: &[&Item], added: &[&'a Item]) -> Vec<Twin<'a, Item>> {
        // The directory of a local module, or the source of a remote one without its revision.
        let source = |call: &Item, is_old: bool| {
            let revision = self.revision(is_old);
            let name = call.target.0.last()?.call()?;
            let block = revision.bodies.block(&call.target)?;
            match block.attribute("source")?.source.split('?').next()? {
                local if local.starts_with("\".") => revision
                    .tree
                    .in_home(&call.target, |home| Some(home.called(name)?.path()))?,
                remote => Some(remote.to_owned()),
            }
        };
        let with_arguments = |call: &Item, is_old: bool| {
            Some(format!(
                "{} {}",
                source(call, is_old)?,
                self.revision(is_old)
                    .bodies
                    .arguments(&call.target)
                    .fingerprint()
            ))
        };
        let alike =
            |old: &Item, new: &Item| self.likeness(&old.target, &new.target) > Likeness::Different;
        let evidence = [
            Evidence {
                mark: &with_arguments,
                confirm: &|_, _| true,
                is_strong: true,
            },
            Evidence {
                mark: &|call, is_old| Some(format!("{} {}", source(call, is_old)?, call.digest)),
                confirm: &alike,
                is_strong: true,
            },
            Evidence {
                mark: &source,
                confirm: &alike,
                is_strong: false,
            },
        ];
        twin::pair(gone, added, &evidence)
    }
}
