//! Edits single items of a list that is written out, such as `ignore_changes`.

use super::path::{self, Segment, Site};
use super::{EditError, EditErrorKind, EditResult, Editor, PathStep};
use crate::syntax::Span;
use crate::syntax::members::MemberBody;

impl Editor<'_> {
    pub(super) fn set_item(&mut self, site: &Site, item: Segment, value: &str) -> EditResult {
        let span = item_span(site, item)?.ok_or_else(|| missing(item))?;
        self.buffer.splice(span, value);
        self.expected.remove(span);
        self.expected.add_value(site, item.name, value)
    }

    /// Adds an item after the one at a path, on the same line.
    pub(super) fn insert_item(
        &mut self,
        top: &MemberBody,
        path: &[PathStep],
        value: &str,
    ) -> EditResult {
        let (sites, item) = path::parents(top, path)?;
        for site in &sites {
            let span = item_span(site, item)?.ok_or_else(|| missing(item))?;
            self.buffer
                .splice(Span::empty_at(span.end), &format!(", {value}"));
            self.expected.add_value(site, item.name, value)?;
        }
        Ok(())
    }
}

/// Finds the item that a segment's index picks from the list under its name.
pub(super) fn item_span(site: &Site, item: Segment) -> EditResult<Option<Span>> {
    let members = site.body.named(item.name);
    let value = members.last().and_then(|member| member.value());
    let (Some(list), Some(index)) = (value, item.index) else {
        return Ok(None);
    };

    let Some(items) = list.items() else {
        let cause = format!("`{}` is not a list that is written out.", item.name);
        return Err(EditError::new(EditErrorKind::Opaque, cause));
    };
    Ok(items.get(index).map(|item| item.span))
}

fn missing(item: Segment) -> EditError {
    EditError::misfit(format!("`{}` has no such item.", item.name))
}
