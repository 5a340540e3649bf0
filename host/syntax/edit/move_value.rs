//! Implements [`HclChange::MoveTo`](super::HclChange::MoveTo), which moves a value to another path.
//!
//! The *scope* of a move is the body at the common prefix of the two paths. If that prefix matches
//! several bodies, the move is done in each. Within a scope, the value must occur only once, and
//! the destination must be unambiguous. For example, moving `b` to `a.b`:
//!
//! ```text
//! b = 1 # why          a = {
//! a = {          ->      c = 2
//!   c = 2                b = 1 # why
//! }                    }
//! ```

use super::buffer::{Comments, comments_in};
use super::lines::with_trailing_comment;
use super::path::{self, Segment, Site};
use super::{EditError, EditErrorKind, EditResult, Editor, PathStep, iterator, parse_text};
use crate::syntax::members::{Member, MemberBody};
use crate::syntax::{ExprKind, Span};

/// An argument that is about to move.
struct MovedValue {
    /// The span of the whole argument, including its name.
    span: Span,
    /// The source text of the value, rewritten to be valid in the scope of the move.
    source: String,
}

impl Editor<'_> {
    pub(super) fn move_value(
        &mut self,
        top: &MemberBody,
        from: &[PathStep],
        to: &[PathStep],
    ) -> EditResult {
        let from = path::segments(from)?;
        let to = path::segments(to)?;
        // The last segment of each path names the argument itself, so it is never in the scope.
        let max_depth = from.len().min(to.len()).checked_sub(1);
        let common_prefix_length = from
            .iter()
            .zip(&to)
            .take_while(|(source, target)| source == target)
            .count();
        let depth = common_prefix_length.min(max_depth.ok_or_else(path::empty_path_error)?);

        for scope in path::follow(top, &from[..depth])? {
            if let Some(value) = find_value(self.buffer.text(), &scope, &from[depth..])? {
                let comment = self.remove_argument(value.span);
                self.insert_value(&scope, &to[depth..], &value.source, &comment)?;
            }
        }
        Ok(())
    }

    /// Removes an argument and returns its trailing comment, or `""` if it has none.
    ///
    /// The caller reinserts the comment along with the value.
    fn remove_argument(&mut self, argument: Span) -> String {
        self.expected.remove(argument);

        let span_with_comma = self.buffer.span_with_comma(argument);
        let extent = with_trailing_comment(self.buffer.text(), span_with_comma);
        let comment = self
            .buffer
            .slice(Span::new(span_with_comma.end, extent.end));
        if comments_in(comment).is_empty() {
            self.buffer.remove_item(argument, Comments::Drop);
            return String::new();
        }

        let comment = comment.to_owned();
        self.buffer.delete_span(extent);
        comment
    }

    /// Adds `value` at the path `to` below `scope`, creating any missing blocks or objects.
    fn insert_value(
        &mut self,
        scope: &Site,
        to: &[Segment],
        value: &str,
        comment: &str,
    ) -> EditResult {
        // Parse the text again, since removing the old argument may have shifted the spans.
        let text = self.buffer.text().to_owned();
        let body = parse_text(&text)?;
        let top = MemberBody::of_text(&text, &body);
        let mut site = Site {
            body: top
                .starting_at(scope.body.span.start)
                .ok_or_else(scope_not_found_error)?,
            names: scope.names.clone(),
            iterators: scope.iterators.clone(),
        };

        // Descend through the part of the destination path that already exists.
        let mut rest = to;
        while let [first, remaining_path @ ..] = rest
            && !site.body.named(first.name).is_empty()
        {
            let visited_path = join_path(&to[..to.len() - remaining_path.len()]);
            // The whole destination exists, so the move would overwrite a value.
            if remaining_path.is_empty() {
                return Err(EditError::misfit(format!(
                    "`{visited_path}` is set as well."
                )));
            }
            site = match &site.enter(*first)?[..] {
                [inner_site] if inner_site.body.is_single => inner_site.clone(),
                _ => {
                    let cause = format!("`{visited_path}` is not one plain block.");
                    return Err(EditError::misfit(cause));
                }
            };
            rest = remaining_path;
        }
        self.add_nested(&site, rest, value, comment)
    }
}

/// Finds the argument at `path` below `site`.
///
/// Returns `None` if the argument is not set, and an error if it is a block or may occur
/// repeatedly.
fn find_value(text: &str, site: &Site, path: &[Segment]) -> EditResult<Option<MovedValue>> {
    let ambiguous_value = || EditError::misfit(format!("`{}` is not one value.", join_path(path)));
    let (first, rest) = path.split_first().ok_or_else(path::empty_path_error)?;
    let members = site.members(*first);

    if rest.is_empty() {
        return match members[..] {
            [] => Ok(None),
            [argument] if !argument.is_block() => Ok(Some(MovedValue {
                span: argument.span,
                source: text[argument.value_span.range()].to_owned(),
            })),
            _ => Err(ambiguous_value()),
        };
    }

    let inner_sites = site.enter(*first)?;
    let mut found_value = None;
    for inner_site in &inner_sites {
        found_value = found_value.or(find_value(text, inner_site, rest)?);
    }
    // The value is unambiguous only if exactly one member, with exactly one body, leads to it.
    match (found_value, &members[..], &inner_sites[..]) {
        (None, ..) => Ok(None),
        (Some(value), [parent], [inner_site]) if parent.is_block() || inner_site.body.is_single => {
            rewrite_for_outer_scope(text, parent, value).map(Some)
        }
        _ => Err(ambiguous_value()),
    }
}

/// Rewrites a value so that it is valid outside `parent`.
///
/// Only a `dynamic` block requires a change: `a.value` becomes `one([for a in x : a])`, which
/// evaluates to null if the collection `x` is empty.
fn rewrite_for_outer_scope(
    text: &str,
    parent: &Member,
    value: MovedValue,
) -> EditResult<MovedValue> {
    let Some(repetition) = parent.repetition() else {
        return Ok(value);
    };
    // `one` fails on a list of several elements, as `for_each = [1, 2]` would produce.
    if matches!(repetition.collection.kind(), ExprKind::Tuple(items) if items.len() > 1) {
        let cause = format!("There is more than one `{}`.", parent.name);
        return Err(EditError::misfit(cause));
    }

    let clause = iterator::print_for_clause(text, repetition, &value.source)?;
    let source = format!("one([{clause}])");
    Ok(MovedValue { source, ..value })
}

fn join_path(path: &[Segment]) -> String {
    let names: Vec<&str> = path.iter().map(|segment| segment.name).collect();
    names.join(".")
}

fn scope_not_found_error() -> EditError {
    let cause = "The block that holds the value cannot be found again.";
    EditError::new(EditErrorKind::Unverified, cause)
}
