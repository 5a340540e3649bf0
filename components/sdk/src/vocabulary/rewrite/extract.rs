//! `extract`: a part of a resource becomes a resource of its own, which is imported.

use super::{Done, Rewrite};
use crate::vocabulary::draft::Draft;
use crate::vocabulary::emptiness::Empty;
use crate::vocabulary::entry::{Entry, Import, names};
use crate::vocabulary::hcl;
use crate::vocabulary::values::Null;
use crate::{Edit, Span, Split};

/// The new resource takes these from the old one.
const META_ARGUMENTS: [&str; 3] = ["count", "for_each", "provider"];

impl Rewrite<'_> {
    pub(super) fn extract(
        &mut self,
        entry: &Entry,
        to: &str,
        link: &[(String, String)],
        id: &str,
        unwrap: bool,
        import: &Import,
    ) -> Done {
        if self.sites(entry, |_| true)?.is_empty() {
            return Ok(());
        }
        let name = self.block.label(1);
        self.can_leave(entry, to, link, unwrap)?;
        let tree = self.draft.tree();
        let parts = tree.named(&entry.path);
        let copied = |names: &[&str]| -> Vec<String> {
            names
                .iter()
                .filter_map(|name| tree.argument(name))
                .map(|item| self.text(&item.span))
                .collect()
        };
        let key = match (tree.argument("count"), tree.argument("for_each")) {
            (Some(_), _) => "[count.index]",
            (_, Some(_)) => "[each.key]",
            _ => "",
        };
        let instance = format!("{}{key}", self.block.address());
        let mut arguments: Vec<String> = link
            .iter()
            .map(|(name, value)| {
                format!(
                    "{name} = {}",
                    value.replace("self.", &format!("{instance}."))
                )
            })
            .collect();
        let mut blocks = Vec::new();
        for part in &parts {
            let text = self
                .text(if unwrap { &part.inside } else { &part.span })
                .trim()
                .to_owned();
            let starts_with_block = if unwrap {
                part.items.first().is_some_and(|it| it.is_block)
            } else {
                part.is_block
            };
            if starts_with_block {
                blocks.push(text)
            } else {
                arguments.push(text)
            }
        }
        let paragraphs = [
            copied(&META_ARGUMENTS).join("\n"),
            arguments.join("\n"),
            blocks.join("\n\n"),
        ];
        let body: Vec<&str> = paragraphs
            .iter()
            .map(|it| it.trim())
            .filter(|it| !it.is_empty())
            .collect();
        let text = format!("resource \"{to}\" \"{name}\" {{\n{}\n}}", body.join("\n\n"));
        let draft = Draft::new(
            &self.block.path,
            0,
            &hcl::laid_out(&text, "", &self.draft.unit()),
        );
        let mut new = Rewrite::new(self.module, self.block, &[], draft);
        new.apply_inner(entry)?;
        let is_given = |name: &str| {
            META_ARGUMENTS.contains(&name) || link.iter().any(|(linked, _)| linked == name)
        };
        if new
            .draft
            .tree()
            .items
            .iter()
            .all(|item| is_given(&item.name))
        {
            return Err(format!(
                "`{}` sets nothing, so there may be nothing to import.",
                entry.path
            )
            .into());
        }
        new.ignore_unmanaged(import);
        new.doubt_release(entry, import);
        self.doubt = self.doubt.take().or(new.doubt);
        parts
            .iter()
            .rev()
            .for_each(|part| self.draft.cut(part.span.clone()));
        let end = Span {
            start: self.block.span.end,
            ..self.block.span
        };
        self.intents.push(Edit::replace(
            self.block.at(end),
            format!("\n\n{}", new.draft.text()),
        ));
        let id = self.with_data_sources(id);
        self.intents.push(Edit::Split(Split {
            resource: self.block.address(),
            new_type: to.to_owned(),
            id,
        }));
        Ok(())
    }

    /// Keeps the new resource from resetting what the old one left alone. `ignore_changes` may name only what exists.
    fn ignore_unmanaged(&mut self, import: &Import) {
        let versions = &self.module.provider.versions;
        let mut ignored = Vec::new();
        let tree = self.draft.tree();
        for (name, since) in import
            .unmanaged
            .iter()
            .filter(|(name, _)| tree.named(name).is_empty())
        {
            let having_it = versions
                .iter()
                .filter(|range| range.reaches(since.version()))
                .count();
            if having_it == versions.len() {
                ignored.push(name.as_str());
            } else if having_it > 0 {
                self.doubt = Some(format!(
                    "`{}`: In a root on {} {since} or later, the first apply resets `{name}`. Look for that in the plan.",
                    self.block.address(),
                    self.module.head.provider_name()
                ));
            }
        }
        if !ignored.is_empty() {
            let comment = format!(
                "# `{}` left the live values alone here.",
                self.block.label(0)
            );
            self.draft.insert(
                0,
                &format!(
                    "lifecycle {{\n{comment}\nignore_changes = [{}]\n}}",
                    ignored.join(", ")
                ),
                true,
            );
        }
    }

    /// The new resource exists wherever the old one does, so the part must too.
    fn can_leave(&self, entry: &Entry, to: &str, link: &[(String, String)], unwrap: bool) -> Done {
        let (tree, path, name) = (self.draft.tree(), &entry.path, self.block.label(1));
        let parts = tree.named(path);
        let why = if self.module.is_overridden(self.block, path) {
            format!("An override file sets `{path}`.")
        } else if parts.iter().all(|part| part.is_dynamic) || (unwrap && parts.len() > 1) {
            format!("`{path}` is dynamic, so some instances may have none.")
        } else if parts.iter().any(|it| {
            !it.is_block && (unwrap || self.module.nullness(&self.text(&it.inside)) != Null::Never)
        }) {
            format!("`{path}` may be null, so some instances may have none.")
        } else if parts.iter().any(|it| {
            !it.is_block && self.module.emptiness(&self.text(&it.inside)) == Empty::Likely
        }) {
            format!(
                "`{path}` may be empty, which stands for none, so there may be nothing to import."
            )
        } else if self
            .ignored()
            .iter()
            .any(|(reading, _)| reading.find(&names(path)).is_some())
            || tree
                .at(&["lifecycle", "ignore_changes"])
                .iter()
                .any(|it| self.text(&it.inside) == "all")
        {
            format!("Changes to `{path}` are ignored, so the live object may not match the code.")
        } else if self
            .module
            .blocks
            .iter()
            .any(|it| it.kind == "resource" && it.label(0) == to && self.is_rival(it, link))
        {
            format!("A `{to}` is named `{name}` or refers to this resource already.")
        } else {
            return Ok(());
        };
        Err(why.into())
    }

    fn is_rival(&self, other: &crate::Block, link: &[(String, String)]) -> bool {
        let is_ours = |value: &str| {
            value
                .strip_prefix(&self.block.address())
                .is_some_and(|it| it.starts_with(['.', '[']))
        };
        other.label(1) == self.block.label(1)
            || link
                .iter()
                .filter_map(|(name, _)| other.attribute(name))
                .any(|it| is_ours(&it.source))
    }
}
