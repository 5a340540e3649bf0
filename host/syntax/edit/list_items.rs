//! Edits individual items of a list literal, such as the value of `ignore_changes`.
//!
//! An item is addressed by a path that ends in the argument's name and an index. Lists that are
//! computed, such as `var.names`, cannot be edited this way.

use super::path::{self, Segment, Site};
use super::{EditError, EditErrorKind, EditResult, Editor, PathStep};
use crate::syntax::Span;
use crate::syntax::members::MemberBody;

impl Editor<'_> {
    /// Replaces the list item that `item` refers to with `value`.
    pub(super) fn set_item(&mut self, site: &Site, item: Segment, value: &str) -> EditResult {
        let span = item_span(site, item)?.ok_or_else(|| missing_item_error(item))?;
        self.buffer.splice(span, value);
        self.expected.remove(span);
        self.expected.add_value(site, item.name, value)
    }

    /// Inserts `value` after the list item at `path`, on the same line.
    ///
    /// Inserting `x` after item 0:
    ///
    /// ```text
    /// [a, b]    ->    [a, x, b]
    /// ```
    pub(super) fn insert_item(
        &mut self,
        top: &MemberBody,
        path: &[PathStep],
        value: &str,
    ) -> EditResult {
        let (sites, item) = path::parents(top, path)?;
        for site in &sites {
            let span = item_span(site, item)?.ok_or_else(|| missing_item_error(item))?;
            self.buffer
                .splice(Span::empty_at(span.end), &format!(", {value}"));
            self.expected.add_value(site, item.name, value)?;
        }
        Ok(())
    }
}

/// Returns the span of the list item that `item` refers to, or `None` if there is no such item.
///
/// Fails if the argument's value is not a list literal.
pub(super) fn item_span(site: &Site, item: Segment) -> EditResult<Option<Span>> {
    let members = site.body.named(item.name);
    // If an object repeats a key, Terraform uses the last value.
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

fn missing_item_error(item: Segment) -> EditError {
    EditError::misfit(format!("`{}` has no such item.", item.name))
}
