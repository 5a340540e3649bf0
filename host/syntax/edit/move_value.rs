//! Moves a value from one path to another.
//!
//! The move happens once in each body that both paths lead through. Below that body the value must
//! be written once, and its target must be one place.

use super::buffer::{Comments, comments_in};
use super::lines::with_comment_beside;
use super::path::{self, Segment, Site};
use super::{EditError, EditErrorKind, EditResult, Editor, PathStep, iterator, parse_text};
use crate::syntax::members::{Member, MemberBody};
use crate::syntax::{ExprKind, Span};

/// An argument that is about to move.
struct MovedValue {
    span: Span,
    /// As the body that both paths share would write it.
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
        let longest_shared = from.len().min(to.len()).checked_sub(1);
        let pairs = from.iter().zip(&to);
        let shared = pairs.take_while(|(ours, theirs)| ours == theirs).count();
        let depth = shared.min(longest_shared.ok_or_else(path::empty_path)?);

        for scope in path::follow(top, &from[..depth])? {
            if let Some(value) = find_value(self.buffer.text(), &scope, &from[depth..])? {
                let comment = self.take_out(value.span);
                self.put_in(&scope, &to[depth..], &value.source, &comment)?;
            }
        }
        Ok(())
    }

    /// Takes out an argument. Returns the comment beside it, which goes where the value goes.
    fn take_out(&mut self, argument: Span) -> String {
        self.expected.remove(argument);

        let with_comma = self.buffer.with_comma(argument);
        let extent = with_comment_beside(self.buffer.text(), with_comma);
        let comment = self.buffer.slice(Span::new(with_comma.end, extent.end));
        if comments_in(comment).is_empty() {
            self.buffer.remove(argument, Comments::Go);
            return String::new();
        }

        let comment = comment.to_owned();
        self.buffer.cut(extent);
        comment
    }

    fn put_in(&mut self, scope: &Site, to: &[Segment], value: &str, comment: &str) -> EditResult {
        // The old argument may have lain before the target, so the tree is out of date.
        let text = self.buffer.text().to_owned();
        let body = parse_text(&text)?;
        let top = MemberBody::of_text(&text, &body);
        let mut site = Site {
            body: top
                .starting_at(scope.body.span.start)
                .ok_or_else(lost_scope)?,
            names: scope.names.clone(),
            iterators: scope.iterators.clone(),
        };

        let mut rest = to;
        while let [first, deeper @ ..] = rest
            && !site.body.named(first.name).is_empty()
        {
            let passed = dotted(&to[..to.len() - deeper.len()]);
            if deeper.is_empty() {
                return Err(EditError::misfit(format!("`{passed}` is set as well.")));
            }
            site = match &site.enter(*first)?[..] {
                [inner] if inner.body.is_single => inner.clone(),
                _ => {
                    let cause = format!("`{passed}` is not one plain block.");
                    return Err(EditError::misfit(cause));
                }
            };
            rest = deeper;
        }
        self.add_nested(&site, rest, value, comment)
    }
}

/// Finds the one argument at a path below a body. Returns `None` if nothing is written there.
fn find_value(text: &str, site: &Site, path: &[Segment]) -> EditResult<Option<MovedValue>> {
    let not_one_value = || EditError::misfit(format!("`{}` is not one value.", dotted(path)));
    let (first, rest) = path.split_first().ok_or_else(path::empty_path)?;
    let members = site.members(*first);

    if rest.is_empty() {
        return match members[..] {
            [] => Ok(None),
            [argument] if !argument.is_block() => Ok(Some(MovedValue {
                span: argument.span,
                source: text[argument.value_span.range()].to_owned(),
            })),
            _ => Err(not_one_value()),
        };
    }

    let inner_sites = site.enter(*first)?;
    let mut found = None;
    for inner in &inner_sites {
        found = found.or(find_value(text, inner, rest)?);
    }
    match (found, &members[..], &inner_sites[..]) {
        (None, ..) => Ok(None),
        (Some(value), [holder], [inner]) if holder.is_block() || inner.body.is_single => {
            seen_from_outside(text, holder, value).map(Some)
        }
        _ => Err(not_one_value()),
    }
}

/// A value that leaves a `dynamic` block is null where the block gave nothing.
fn seen_from_outside(text: &str, holder: &Member, value: MovedValue) -> EditResult<MovedValue> {
    let Some(repetition) = holder.repetition() else {
        return Ok(value);
    };
    if matches!(repetition.collection.kind(), ExprKind::Tuple(items) if items.len() > 1) {
        let cause = format!("There is more than one `{}`.", holder.name);
        return Err(EditError::misfit(cause));
    }

    let clause = iterator::for_clause(text, repetition, &value.source)?;
    let source = format!("one([{clause}])");
    Ok(MovedValue { source, ..value })
}

fn dotted(path: &[Segment]) -> String {
    let names: Vec<&str> = path.iter().map(|segment| segment.name).collect();
    names.join(".")
}

fn lost_scope() -> EditError {
    let cause = "The block that holds the value cannot be found again.";
    EditError::new(EditErrorKind::Unverified, cause)
}
