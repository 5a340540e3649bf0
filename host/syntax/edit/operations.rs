//! Implements the basic HCL edits: set, append, comment, remove and rename.
//!
//! Each operation resolves its path to *sites* (the matching blocks or objects) and changes the
//! text in `self.buffer`. It also records the intended effect in `self.expected`, against which the
//! new text is verified afterwards.

use super::buffer::Comments;
use super::path::{self, Segment, Site};
use super::{EditError, EditErrorKind, EditResult, Editor, PathStep, iterator};
use crate::syntax::members::{Member, MemberBody};

impl Editor<'_> {
    /// Replaces the value at `path`, or adds the argument if it is missing.
    pub(super) fn set(&mut self, top: &MemberBody, path: &[PathStep], value: &str) -> EditResult {
        self.set_below(&Site::top(top), &path::segments(path)?, value)
    }

    /// Sets `value` at `path` relative to `site`, recursing into every matching body.
    fn set_below(&mut self, site: &Site, path: &[Segment], value: &str) -> EditResult {
        let (first, rest) = path.split_first().ok_or_else(path::empty_path_error)?;
        let members = site.body.named(first.name);
        if members.is_empty() {
            return self.add_nested(site, path, value, "");
        }
        // A path that ends in an index, such as `ignore_changes[0]`, names an item of a list.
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

    /// Replaces the value of each of `members`. There can be several, as an object may repeat a
    /// key.
    fn replace_values(&mut self, site: &Site, members: &[&Member], value: &str) -> EditResult {
        // Edit from the last to the first, so that the remaining spans stay valid.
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

    /// Adds an argument, followed by `comment`, at a path whose first segment does not exist yet.
    ///
    /// The missing parents are created as blocks inside a block, and as objects inside an object.
    /// Setting `b.c` to `1`:
    ///
    /// ```text
    /// a = { x = 0 }    ->    a = { x = 0, b = { c = 1 } }
    /// ```
    pub(super) fn add_nested(
        &mut self,
        site: &Site,
        path: &[Segment],
        value: &str,
        comment: &str,
    ) -> EditResult {
        let (last, parent_path) = path.split_last().ok_or_else(path::empty_path_error)?;
        let equals = if site.body.is_object { " =" } else { "" };
        let mut source = format!("{} = {value}{comment}", super::checked_name(last.name)?);

        // Keep a single-line object on one line if the new text allows it.
        let is_one_line = site.body.is_object
            && !self.buffer.slice(site.body.span).contains('\n')
            && !source.contains('\n')
            && comment.is_empty();
        let gap = if is_one_line { " " } else { "\n" };
        // Wrap from the inside out: `c = 1` becomes `b { c = 1 }`, or `b = { c = 1 }`.
        for segment in parent_path.iter().rev() {
            let name = super::checked_name(segment.name)?;
            source = format!("{name}{equals} {{{gap}{source}{gap}}}");
        }

        if parent_path.is_empty() || site.body.is_object {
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
            ensure_not_object(&site)?;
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
            return Err(path::empty_path_error());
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

    /// Removes the members at `path`. If the path ends in an index, removes only that block or list
    /// item.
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
            // If no member matches, the index may refer to an item of a list.
            if spans.is_empty() {
                spans.extend(super::list_items::item_span(site, last)?);
            }

            for span in spans.into_iter().rev() {
                self.buffer.remove_item(span, comments);
                self.expected.remove(span);
                if comments == Comments::Drop {
                    self.expected.allow_dropping_comments(span);
                }
            }
        }
        Ok(())
    }

    /// Renames the members at `path`.
    pub(super) fn rename(
        &mut self,
        top: &MemberBody,
        path: &[PathStep],
        new_name: &str,
    ) -> EditResult {
        let (sites, last) = path::parents(top, path)?;
        for site in &sites {
            for member in site.members(last).into_iter().rev() {
                ensure_name_is_free(site, member, new_name)?;
                self.keep_iterator_name(member);
                self.buffer.splice(member.name_span, new_name);
                self.expected.rename(&site.names, member, new_name);
            }
        }
        Ok(())
    }

    /// Adds `iterator = <old label>` to a `dynamic` block that is about to be renamed, if needed.
    ///
    /// The label is the default name of the iterator, so renaming it would otherwise break
    /// references such as `disk.value`.
    fn keep_iterator_name(&mut self, member: &Member) {
        let Some(repetition) = member.repetition() else {
            return;
        };
        // `bodies[0]` is the `content` block, the only body of a `dynamic` block.
        if repetition.is_named || !iterator::is_used(&member.bodies[0], member.name) {
            return;
        }
        let argument = format!("iterator = {}", member.name);
        self.buffer
            .add_argument_below(repetition.collection.span, &argument);
    }
}

/// Fails if renaming `member` would collide with an existing member. Only blocks may share a name.
fn ensure_name_is_free(site: &Site, member: &Member, new_name: &str) -> EditResult {
    for other in site.body.named(new_name) {
        if member.name != new_name && !(member.is_block() && other.is_block()) {
            return Err(EditError::misfit(format!("`{new_name}` is set as well.")));
        }
    }
    Ok(())
}

/// Fails if `site` is an object, since objects cannot contain blocks.
pub(super) fn ensure_not_object(site: &Site) -> EditResult {
    if !site.body.is_object {
        return Ok(());
    }
    let name = site.names.last().unwrap_or(&"");
    Err(EditError::misfit(format!(
        "`{name}` is an object, which holds no blocks."
    )))
}
