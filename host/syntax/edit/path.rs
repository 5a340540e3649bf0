//! Follows a path through bodies and members.

use super::{EditError, EditErrorKind, EditResult, PathStep};
use crate::syntax::members::{Member, MemberBody};

/// A name, and the index that follows it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Segment<'p> {
    pub name: &'p str,
    pub index: Option<usize>,
}

/// A body that a path has reached.
#[derive(Clone)]
pub(super) struct Site<'b, 't> {
    pub body: &'b MemberBody<'t>,
    /// The names that lead to it.
    pub names: Vec<&'t str>,
    /// Those of the `dynamic` blocks on the way.
    pub iterators: Vec<&'t str>,
}

/// Pairs each name of a path with the index after it.
pub(super) fn segments(path: &[PathStep]) -> EditResult<Vec<Segment<'_>>> {
    let mut segments: Vec<Segment> = Vec::new();
    for step in path {
        match (step, segments.last_mut()) {
            (PathStep::Name(name), _) => segments.push(Segment { name, index: None }),
            (PathStep::Index(index), Some(last)) if last.index.is_none() => {
                last.index = Some(*index);
            }
            (PathStep::Index(_), _) => {
                let cause = "An index of the path follows no name.";
                return Err(EditError::new(EditErrorKind::Syntax, cause));
            }
        }
    }
    Ok(segments)
}

/// Finds the bodies that hold what a path names, and the path's last segment.
pub(super) fn parents<'b, 't, 'p>(
    top: &'b MemberBody<'t>,
    path: &'p [PathStep],
) -> EditResult<(Vec<Site<'b, 't>>, Segment<'p>)> {
    let mut above = segments(path)?;
    let last = above.pop().ok_or_else(empty_path)?;
    Ok((follow(top, &above)?, last))
}

/// Finds the bodies at a path. The last in the text comes first, as edits are made in that order.
pub(super) fn follow<'b, 't>(
    top: &'b MemberBody<'t>,
    path: &[Segment],
) -> EditResult<Vec<Site<'b, 't>>> {
    let mut sites = vec![Site::top(top)];
    for segment in path {
        let mut deeper = Vec::new();
        for site in &sites {
            deeper.extend(site.enter(*segment)?);
        }
        sites = deeper;
    }
    Ok(sites)
}

pub(super) fn empty_path() -> EditError {
    EditError::new(EditErrorKind::Syntax, "The path is empty.")
}

impl<'b, 't> Site<'b, 't> {
    pub fn top(body: &'b MemberBody<'t>) -> Self {
        Self {
            body,
            names: Vec::new(),
            iterators: Vec::new(),
        }
    }

    /// Goes down one segment. The last body in the text comes first.
    ///
    /// A name alone means all that it holds, so it fails if a part of that is not written out.
    pub fn enter(&self, segment: Segment) -> EditResult<Vec<Self>> {
        let mut sites = Vec::new();
        for member in self.body.named(segment.name) {
            if member.is_opaque && segment.index.is_none() {
                let cause = format!("`{}` is not written out.", member.name);
                return Err(EditError::new(EditErrorKind::Opaque, cause));
            }
            let mut iterators = self.iterators.clone();
            iterators.extend(member.repetition().map(|dynamic| dynamic.iterator));
            for body in &member.bodies {
                sites.push(Self {
                    body,
                    names: self.names_of(member),
                    iterators: iterators.clone(),
                });
            }
        }

        if let Some(index) = segment.index {
            return Ok(sites.into_iter().skip(index).take(1).collect());
        }
        sites.reverse();
        Ok(sites)
    }

    /// Finds the members that a path's last segment names. An index picks one block.
    pub fn members(&self, segment: Segment) -> Vec<&'b Member<'t>> {
        let named = self.body.named(segment.name);
        let Some(index) = segment.index else {
            return named;
        };
        let blocks = named.into_iter().filter(|member| member.is_block());
        blocks.skip(index).take(1).collect()
    }

    /// Returns the names that lead to one of its members.
    pub fn names_of(&self, member: &Member<'t>) -> Vec<&'t str> {
        [&self.names[..], &[member.name]].concat()
    }
}
