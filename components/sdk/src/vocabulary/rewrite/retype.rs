//! `retype`: the block's own changes, and the intent that has the host carry its state.

use super::{Done, Refusal, Rewrite};
use crate::vocabulary::entry::{Entry, Import, Release};
use crate::vocabulary::hcl;
use crate::vocabulary::references::Reading;
use crate::vocabulary::timing::has_passed;
use crate::{Edit, Route};

impl Rewrite<'_> {
    pub(super) fn retype(
        &mut self,
        entry: &Entry,
        to: &str,
        id: Option<&str>,
        moved: Option<Release>,
        import: &Import,
    ) -> Done {
        if self.sites(entry, |_| true)?.is_empty() {
            return Ok(());
        }
        let (provider, address) = (&self.module.provider, self.block.address());
        let can_move = moved.is_some_and(|since| {
            id.is_none() || provider.versions.iter().all(|it| has_passed(it, since))
        });
        let route = match id {
            _ if self.block.kind == "data" => Route::Undeployed,
            Some(id) if !can_move => Route::Import(Some(self.with_data_sources(id))),
            _ => Route::Moved,
        };
        if let (Some(release), Route::Import(_)) = (entry.removed, &route) {
            self.on_the_old_major(release)?;
        }
        if route != Route::Moved {
            self.doubt_release(entry, import);
            self.doubt_altered(entry, import);
        }
        self.apply_inner(entry)?;
        for used in if entry.inner.is_empty() {
            Vec::new()
        } else {
            self.module.uses_of(self.block)
        } {
            let text = self.module.text(&used.path);
            let old = Reading::of(&used, &text);
            let is_ours = used.indirect.is_none() && !used.is_mixed;
            let Some(new) = old
                .after_all(&entry.inner)
                .filter(|new| is_ours || new.tail == old.tail)
            else {
                let own = (&used.path, &text[used.start..used.tail.end]);
                let (path, read) = used
                    .indirect
                    .as_ref()
                    .map_or(own, |it| (&it.path, &it.expression));
                return Err(format!("{path} reads `{read}`, which `{to}` does not have.").into());
            };
            let changes = if is_ours {
                new.changes(&used, &text, &[])
            } else {
                continue;
            };
            self.intents
                .extend(changes.iter().map(|change| change.edit(&used.path)));
        }
        let needs = moved.filter(|_| route == Route::Moved);
        self.intents.extend(
            needs.map(|since| Edit::require_provider(&self.module.head.provider, since.version())),
        );
        self.intents.push(Edit::retype(address, to, route));
        Ok(())
    }

    /// A root runs the newest release that it may.
    pub(super) fn doubt_release(&mut self, entry: &Entry, import: &Import) {
        let Some((first, mended)) = import.unsafe_between else {
            return;
        };
        let versions = &self.module.provider.versions;
        if versions
            .iter()
            .any(|range| range.reaches(first.version()) && !range.reaches(mended.version()))
        {
            let (address, name) = (self.block.address(), self.module.head.provider_name());
            let step = entry.step.as_deref().unwrap_or("Read its plan.");
            self.doubt = Some(format!(
                "`{address}`: From {name} {first} and before {mended}, the first apply may change the live object. {step}"
            ));
        }
    }

    /// Looks for a reader of an attribute that will have another value.
    fn doubt_altered(&mut self, entry: &Entry, import: &Import) {
        let (provider, address) = (&self.module.provider, self.block.address());
        for (attribute, since) in &import.altered {
            // A `reference` gives its readers the value that it had before that release.
            let is_redirected = entry.inner.iter().any(|inner| inner.path == *attribute);
            let versions = if is_redirected {
                &provider.previous
            } else {
                &provider.versions
            };
            if !versions.iter().any(|range| range.reaches(since.version())) {
                continue;
            }
            let uses = self.module.uses_of(self.block);
            let reader = uses.iter().find(|used| {
                Reading::of(used, &self.module.text(&used.path))
                    .find(&[attribute])
                    .is_some()
            });
            if let Some(used) = reader {
                let path = used
                    .indirect
                    .as_ref()
                    .map_or(&used.path, |indirect| &indirect.path);
                self.doubt = Some(format!(
                    "`{attribute}` of `{address}` may get another value, and {path} reads it. Look for that in the plan."
                ));
            }
        }
    }

    /// A provider that lacks a type cannot even forget it, so the retype is applied before the bump.
    fn on_the_old_major(&mut self, release: Release) -> Done {
        let provider = &self.module.provider;
        let today = if provider.target.is_some() {
            &provider.previous
        } else {
            &provider.versions
        };
        if today.iter().any(|range| has_passed(range, release)) {
            return Err(Refusal::Blocked(format!(
                "{} {release} cannot read the state of this type. Hold the provider below that release, run `regraft fix`, \
                 apply, run `regraft cleanup`, and then upgrade.",
                self.module.head.provider_name()
            )));
        }
        if provider.target.is_some() && provider.may_reach(release.version()) {
            let step = "Take its retype first: apply that on the old major, run `regraft cleanup`, and then upgrade.";
            self.hold = Some(self.module.pending(
                release,
                self.block.at(self.block.header),
                &self.block.address(),
                step,
            ));
        }
        self.draft.open_up(0);
        let at = hcl::line_end(&self.draft.text(), self.draft.tree().inside.start);
        self.draft.splice(
            at..at,
            &format!(
                "\n{}{}",
                self.draft.unit(),
                self.module.pending_mark(release)
            ),
        );
        Ok(())
    }

    /// In an id or a value, `data.TYPE.*` is a data source of that type with no arguments. One is added if the module has none.
    pub(super) fn with_data_sources(&mut self, id: &str) -> String {
        let Some((before, after)) = id.split_once(".*.").filter(|(before, _)| {
            before
                .rsplit('.')
                .nth(1)
                .is_some_and(|it| it.ends_with("data"))
        }) else {
            return id.to_owned();
        };
        let kind = before.rsplit('.').next().unwrap_or_default();
        let provider =
            |block: &crate::Block| block.attribute("provider").map(|it| it.source.clone());
        let ours = provider(self.block);
        let of_kind = || {
            self.module
                .blocks
                .iter()
                .filter(|block| block.kind == "data" && block.label(0) == kind)
        };
        let fits = |block: &&crate::Block| {
            provider(block) == ours && block.attributes.iter().all(|it| it.name == "provider")
        };
        let name = of_kind()
            .find(fits)
            .map(|block| block.label(1).to_owned())
            .unwrap_or_else(|| {
                let mut name = ours
                    .as_ref()
                    .and_then(|it| it.split_once('.'))
                    .map_or("current", |(_, alias)| alias)
                    .to_owned();
                while of_kind().any(|block| block.label(1) == name) {
                    name += "_2";
                }
                // Every patch of the module adds it at the same place, where the host counts it once.
                let first = self
                    .module
                    .blocks
                    .iter()
                    .find(|it| it.kind == "resource" && !it.path.ends_with(".json"));
                let first = first.unwrap_or(self.block);
                let body = ours
                    .as_ref()
                    .map_or(String::new(), |it| format!("\n  provider = {it}\n"));
                let end = crate::Span {
                    start: first.span.end,
                    ..first.span
                };
                self.declarations.push(Edit::replace(
                    first.at(end),
                    format!("\n\ndata \"{kind}\" \"{name}\" {{{body}}}"),
                ));
                name
            });
        format!("{before}.{name}.{}", self.with_data_sources(after))
    }
}
