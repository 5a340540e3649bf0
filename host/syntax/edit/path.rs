//! Resolves an edit's path to the blocks and objects that it refers to.
//!
//! A path is first grouped into [`Segment`]s, so that `disk[1].size` becomes `disk[1]` and `size`.
//! Following the segments yields [`Site`]s, which the editor's operations then modify. One path can
//! match several sites, because blocks can be repeated.

use super::{EditError, EditErrorKind, EditResult, PathStep};
use crate::syntax::members::{Member, MemberBody};

/// A name in a path, with the optional index that follows it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Segment<'p> {
    pub name: &'p str,
    pub index: Option<usize>,
}

/// A block or object that a path resolved to, with the context in which it was found.
#[derive(Clone)]
pub(super) struct Site<'b, 't> {
    pub body: &'b MemberBody<'t>,
    /// The member names on the path from the top level to `body`.
    pub names: Vec<&'t str>,
    /// The iterator names of the enclosing `dynamic` blocks, outermost first.
    pub iterators: Vec<&'t str>,
}

/// Groups the steps of a path into segments. Fails if an index does not directly follow a name.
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

/// Resolves all but the last segment of `path`, and returns those sites with the last segment.
pub(super) fn parents<'b, 't, 'p>(
    top: &'b MemberBody<'t>,
    path: &'p [PathStep],
) -> EditResult<(Vec<Site<'b, 't>>, Segment<'p>)> {
    let mut parent_path = segments(path)?;
    let last = parent_path.pop().ok_or_else(empty_path_error)?;
    Ok((follow(top, &parent_path)?, last))
}

/// Returns the sites that `path` matches, in reverse source order.
///
/// Editing them in that order keeps the spans of the remaining sites valid.
pub(super) fn follow<'b, 't>(
    top: &'b MemberBody<'t>,
    path: &[Segment],
) -> EditResult<Vec<Site<'b, 't>>> {
    let mut sites = vec![Site::top(top)];
    for segment in path {
        let mut next_sites = Vec::new();
        for site in &sites {
            next_sites.extend(site.enter(*segment)?);
        }
        sites = next_sites;
    }
    Ok(sites)
}

pub(super) fn empty_path_error() -> EditError {
    EditError::new(EditErrorKind::Syntax, "The path is empty.")
}

impl<'b, 't> Site<'b, 't> {
    /// Creates the site for the top level of a file.
    pub fn top(body: &'b MemberBody<'t>) -> Self {
        Self {
            body,
            names: Vec::new(),
            iterators: Vec::new(),
        }
    }

    /// Returns the child sites that `segment` matches, in reverse source order.
    ///
    /// A segment without an index must match every body under its name, so this fails if some are
    /// not statically known, as in `disk = [{ size = 1 }, var.disk]`.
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
            // The index counts bodies in source order. One that is out of range matches nothing.
            return Ok(sites.into_iter().skip(index).take(1).collect());
        }
        sites.reverse();
        Ok(sites)
    }

    /// Returns the members that `segment` names. With an index, returns only the block at that
    /// index.
    pub fn members(&self, segment: Segment) -> Vec<&'b Member<'t>> {
        let named_members = self.body.named(segment.name);
        let Some(index) = segment.index else {
            return named_members;
        };
        named_members
            .into_iter()
            .filter(|member| member.is_block())
            .skip(index)
            .take(1)
            .collect()
    }

    /// Returns the names on the path from the top level to `member`, a member of this site.
    pub fn names_of(&self, member: &Member<'t>) -> Vec<&'t str> {
        [&self.names[..], &[member.name]].concat()
    }
}
