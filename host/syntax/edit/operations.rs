//! The edits that touch one member at a time: set, add, remove and rename.

use super::buffer::Comments;
use super::path::{self, Segment, Site};
use super::{EditError, EditErrorKind, EditResult, Editor, PathStep, iterator};
use crate::syntax::members::{Member, MemberBody};

impl Editor<'_> {
    /// Replaces the value at a path, or adds the argument.
    pub(super) fn set(&mut self, top: &MemberBody, path: &[PathStep], value: &str) -> EditResult {
        self.set_below(&Site::top(top), &path::segments(path)?, value)
    }

    fn set_below(&mut self, site: &Site, path: &[Segment], value: &str) -> EditResult {
        let (first, rest) = path.split_first().ok_or_else(path::empty_path)?;
        let members = site.body.named(first.name);
        if members.is_empty() {
            return self.add_nested(site, path, value, "");
        }
        if rest.is_empty() && first.index.is_some() {
            return self.set_item(site, *first, value);
        }
        if rest.is_empty() {
            return self.replace_values(site, &members, value);
        }

        let inner_sites = site.enter(*first)?;
        if inner_sites.is_empty() {
            let cause = format!("`{}` holds no block and no object.", first.name);
            return Err(EditError::misfit(cause));
        }
        for inner in &inner_sites {
            self.set_below(inner, rest, value)?;
        }
        Ok(())
    }

    /// An object may repeat a key, so there may be several members.
    fn replace_values(&mut self, site: &Site, members: &[&Member], value: &str) -> EditResult {
        for member in members.iter().rev() {
            if member.is_block() {
                let cause = format!("`{}` is a block.", member.name);
                return Err(EditError::misfit(cause));
            }
            self.buffer.replace(member.value_span, value);
            self.expected.remove(member.span);
            self.expected.add_value(site, member.name, value)?;
        }
        Ok(())
    }

    /// Adds an argument at a path of which nothing exists yet. `comment` goes beside it.
    pub(super) fn add_nested(
        &mut self,
        site: &Site,
        path: &[Segment],
        value: &str,
        comment: &str,
    ) -> EditResult {
        let (last, above) = path.split_last().ok_or_else(path::empty_path)?;
        let equals = if site.body.is_object { " =" } else { "" };
        let mut source = format!("{} = {value}{comment}", super::checked_name(last.name)?);

        // An object that stands on one line stays there.
        let is_one_line = site.body.is_object
            && !self.buffer.slice(site.body.span).contains('\n')
            && !source.contains('\n')
            && comment.is_empty();
        let gap = if is_one_line { " " } else { "\n" };
        for segment in above.iter().rev() {
            let name = super::checked_name(segment.name)?;
            source = format!("{name}{equals} {{{gap}{source}{gap}}}");
        }

        if above.is_empty() || site.body.is_object {
            self.buffer.add_argument(site.body, &source);
        } else {
            self.buffer.add_block(site.body, &source);
        }
        self.expected.add(site, &source)
    }

    /// Adds a block at the end of each body at a path.
    pub(super) fn append_block(
        &mut self,
        top: &MemberBody,
        path: &[PathStep],
        block: &str,
    ) -> EditResult {
        for site in path::follow(top, &path::segments(path)?)? {
            refuse_object(&site)?;
            self.buffer.add_block(site.body, block);
            self.expected.add(&site, block)?;
        }
        Ok(())
    }

    /// Adds a comment at the start of each block at a path.
    pub(super) fn add_comment(
        &mut self,
        top: &MemberBody,
        path: &[PathStep],
        comment: &str,
    ) -> EditResult {
        if path.is_empty() {
            return Err(path::empty_path());
        }
        if !comment.starts_with('#') || comment.contains(['\r', '\n']) {
            let cause = "The comment is not one line that starts with `#`.";
            return Err(EditError::new(EditErrorKind::Syntax, cause));
        }

        for site in path::follow(top, &path::segments(path)?)? {
            self.buffer.add_first_comment(site.body, comment);
        }
        Ok(())
    }

    /// Takes out the members, or the one block or item, at a path.
    pub(super) fn remove(
        &mut self,
        top: &MemberBody,
        path: &[PathStep],
        comments: Comments,
    ) -> EditResult {
        let (sites, last) = path::parents(top, path)?;
        for site in &sites {
            let mut spans: Vec<_> = site
                .members(last)
                .iter()
                .map(|member| member.span)
                .collect();
            if spans.is_empty() {
                spans.extend(super::list_items::item_span(site, last)?);
            }

            for span in spans.into_iter().rev() {
                self.buffer.remove(span, comments);
                self.expected.remove(span);
                if comments == Comments::Go {
                    self.expected.release_comments(span);
                }
            }
        }
        Ok(())
    }

    /// Gives the members at a path another name.
    pub(super) fn rename(&mut self, top: &MemberBody, path: &[PathStep], new: &str) -> EditResult {
        let (sites, last) = path::parents(top, path)?;
        for site in &sites {
            for member in site.members(last).into_iter().rev() {
                refuse_taken_name(site, member, new)?;
                self.keep_iterator_name(member);
                self.buffer.splice(member.name_span, new);
                self.expected.rename(&site.names, member, new);
            }
        }
        Ok(())
    }

    /// A `dynamic` block's label also names its iterator, unless an argument does.
    fn keep_iterator_name(&mut self, member: &Member) {
        let Some(repetition) = member.repetition() else {
            return;
        };
        if repetition.is_named || !iterator::is_used(&member.bodies[0], member.name) {
            return;
        }
        let argument = format!("iterator = {}", member.name);
        self.buffer
            .add_beside(repetition.collection.span, &argument);
    }
}

/// Blocks may join others of the new name. An argument may not.
fn refuse_taken_name(site: &Site, member: &Member, new: &str) -> EditResult {
    for other in site.body.named(new) {
        if member.name != new && !(member.is_block() && other.is_block()) {
            return Err(EditError::misfit(format!("`{new}` is set as well.")));
        }
    }
    Ok(())
}

pub(super) fn refuse_object(site: &Site) -> EditResult {
    if !site.body.is_object {
        return Ok(());
    }
    let name = site.names.last().unwrap_or(&"");
    Err(EditError::misfit(format!(
        "`{name}` is an object, which holds no blocks."
    )))
}
