//! Holds a bump until the state has left the types that the new major cannot read.

use super::describe::PENDING_STEP;
use super::entry::{Entry, Operation, Release};
use super::module::Module;
use super::table::Contents;
use super::timing::has_passed;
use crate::{Finding, Fix, Location, Severity};

pub const MARK: &str = "# regraft:pending";

impl Module<'_> {
    /// The comment that a retype leaves in its block.
    pub fn pending_mark(&self, release: Release) -> String {
        format!(
            "{MARK} {}@{release} waits until this is applied, and `regraft cleanup` has run.",
            self.head.provider_name()
        )
    }

    /// `address` is the one that the resource has in the code, which keeps the finding the same through its retype.
    pub fn pending(&self, release: Release, at: Location, address: &str, step: &str) -> Finding {
        let message = format!(
            "{} {release} cannot read the old type of `{address}`, so that must leave the state first",
            self.head.provider_name()
        );
        let rule = format!("{}/{PENDING_STEP}", self.head.name);
        Finding::new(
            &rule,
            Severity::Error,
            at,
            message,
            Fix::Blocked(step.to_owned()),
        )
        .about(address)
    }

    /// The steps that are written but not cleaned up, if the provider is on its way past them.
    pub fn pending_steps(&self, table: &Contents) -> Vec<Finding> {
        if self.provider.target.is_none() && self.provider.previous == self.provider.versions {
            return Vec::new();
        }
        let is_crossed = |release: &Release| {
            self.provider.may_reach(release.version())
                && !self
                    .provider
                    .previous
                    .iter()
                    .all(|it| has_passed(it, *release))
        };
        let mark = format!("{MARK} {}@", self.head.provider_name());
        let mut found = Vec::new();
        for block in &self.blocks {
            let (text, span) = (self.text(&block.path), block.span.range());
            let Some((before, after)) =
                text.get(span.clone()).and_then(|own| own.split_once(&mark))
            else {
                continue;
            };
            if let Some(release) = after
                .split(' ')
                .next()
                .and_then(Release::parse)
                .filter(is_crossed)
            {
                let start = span.start + before.len();
                let step =
                    "Apply the code on the old major, run `regraft cleanup`, and then upgrade.";
                found.push(self.pending(
                    release,
                    Location::new(&block.path, start..start + MARK.len()),
                    &block.address(),
                    step,
                ));
            }
        }
        for removed in self.directory.find(&["removed"], None) {
            let Some(from) = removed.attribute("from") else {
                continue;
            };
            let mut parts = from.source.rsplit('.');
            let (name, kind) = (
                parts.next().unwrap_or_default(),
                parts.next().unwrap_or_default(),
            );
            let Some(entry) = table.entries_of(kind).into_iter().find(Entry::removes_type) else {
                continue;
            };
            let is_marked = matches!(&entry.operation, Operation::Retype { to, .. }
                if found.iter().any(|it: &Finding| it.address == Some(format!("{to}.{name}"))));
            if let Some(release) = entry
                .removed
                .filter(|release| is_crossed(release) && !is_marked)
            {
                let step = "Apply this block on the old major, take it out, and then upgrade.";
                found.push(self.pending(release, removed.at(removed.header), &from.source, step));
            }
        }
        found
    }
}
