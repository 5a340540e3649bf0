//! Converts blocks to an object or a list of objects, and a list to blocks.
//!
//! Rules request this when a provider's schema changes a nested block into an attribute, or the
//! reverse. The conversions reuse the original source text, so that comments are preserved. A
//! *plain* block is one that is not `dynamic`.

use super::buffer::{Comments, comments_in};
use super::lines::{with_comments_above, with_trailing_comment};
use super::operations::ensure_not_object;
use super::path::{self, Site};
use super::{EditError, EditResult, Editor, NewShape, PathStep, iterator, parse_text};
use crate::syntax::Span;
use crate::syntax::members::{Member, MemberBody};

impl Editor<'_> {
    /// Converts the members at `path` to `shape`, and names the result `name`.
    pub(super) fn reshape(
        &mut self,
        top: &MemberBody,
        path: &[PathStep],
        name: &str,
        shape: &NewShape,
    ) -> EditResult {
        let (sites, last) = path::parents(top, path)?;
        for site in &sites {
            let old_members = site.body.named(last.name);
            if let NewShape::Blocks { item, position } = shape {
                if let Some(list) = old_members.iter().find(|member| !member.is_block()) {
                    let position = position.as_deref();
                    self.convert_to_blocks(
                        site,
                        list,
                        &BlockNames {
                            name,
                            item,
                            position,
                        },
                    )?;
                }
                continue;
            }
            // The member is absent, or is an argument already.
            if !old_members.iter().any(|member| member.is_block()) {
                continue;
            }

            // Merge any members that already have the new name into the result.
            let mut members: Vec<&Member> = site.body.members.iter().collect();
            members.retain(|member| member.name == last.name || member.name == name);
            for member in &members {
                self.expected.rename(&site.names, member, name);
            }
            match shape {
                NewShape::Object => self.convert_to_object(&members, name)?,
                _ => self.convert_to_list(&members, name)?,
            }
        }
        Ok(())
    }

    /// Converts a block to an argument whose value is an object.
    ///
    /// `dynamic` blocks are wrapped in `one()`, so that an empty collection evaluates to null, like
    /// an omitted block:
    ///
    /// ```text
    /// a { b = 1 }                  ->    a = { b = 1 }
    ///
    /// dynamic "a" {                ->    a = one([for a in x : { b = a }])
    ///   for_each = x
    ///   content { b = a.value }
    /// }
    /// ```
    fn convert_to_object(&mut self, blocks: &[&Member], name: &str) -> EditResult {
        let text = self.buffer.text();
        let are_all_dynamic = blocks.iter().all(|block| block.repetition().is_some());
        match blocks {
            // One plain block: only its header changes. `bodies[0]` is a block's only body.
            [block] if !are_all_dynamic => {
                ensure_no_nested_blocks(&block.bodies[0])?;
                // The header runs through the opening brace, as in `disk {`.
                let header = Span::new(block.span.start, block.value_span.start);
                let comments: String = header_comments(text, header);
                self.buffer
                    .splice(header, &format!("{name} = {comments}{{"));
            }
            _ if !are_all_dynamic => {
                let cause = format!("`{name}` is written more than once.");
                return Err(EditError::misfit(cause));
            }
            // One `dynamic` block.
            [block] => {
                let comments = outer_comments(text, block);
                let new_text = format!("{comments}{name} = one([{}])", print_element(text, block)?);
                let new_text = self.buffer.reindent(block.span.start, &new_text);
                self.buffer.splice(block.span, &new_text);
            }
            // Several `dynamic` blocks. `one` fails if they yield more than one object in all.
            _ => {
                let new_text = format!("{name} = one({})", print_as_list(text, blocks)?);
                self.replace_members(blocks, &new_text);
            }
        }
        Ok(())
    }

    /// Replaces `members` with a single argument whose value is a list of objects.
    fn convert_to_list(&mut self, members: &[&Member], name: &str) -> EditResult {
        let new_text = format!("{name} = {}", print_as_list(self.buffer.text(), members)?);
        self.replace_members(members, &new_text);
        Ok(())
    }

    /// Replaces the first member with `new_text`, and deletes the others.
    fn replace_members(&mut self, members: &[&Member], new_text: &str) {
        let extents = spans_with_comments(self.buffer.text(), members);
        // Delete from the last to the second, so that the earlier spans stay valid.
        for extent in extents[1..].iter().rev() {
            self.buffer.delete_span(*extent);
        }
        let new_text = self.buffer.reindent(extents[0].start, new_text);
        self.buffer.splice(extents[0], &new_text);
    }

    /// Removes the argument `list`, and appends equivalent blocks to the enclosing block.
    fn convert_to_blocks(&mut self, site: &Site, list: &Member, names: &BlockNames) -> EditResult {
        ensure_not_object(site)?;
        let blocks = names.print_blocks(self.buffer.text(), list);
        self.buffer.remove_item(list.span, Comments::Keep);
        self.expected.remove(list.span);

        for block in blocks {
            // Parse the text again, since the previous change moved the end of the body.
            let text = self.buffer.text().to_owned();
            let parsed = parse_text(&text)?;
            let top = MemberBody::of_text(&text, &parsed);
            if let Some(body) = top.starting_at(site.body.span.start) {
                self.buffer.add_block(body, &block);
            }
            self.expected.add(site, &block)?;
        }
        Ok(())
    }
}

/// The names to use when converting a list to blocks.
struct BlockNames<'n> {
    /// The type of the new blocks.
    name: &'n str,
    /// The argument that receives the list element.
    item: &'n str,
    /// The argument that receives the element's index, if any.
    position: Option<&'n str>,
}

impl BlockNames<'_> {
    /// Returns one block per item of a list literal, or one `dynamic` block for a computed list.
    ///
    /// With the block name `a` and the item name `b`, ignoring line breaks:
    ///
    /// ```text
    /// [1, 2]    ->    a { b = 1 }  a { b = 2 }
    /// var.x     ->    dynamic "a" { for_each = var.x  content { b = a.value } }
    /// ```
    fn print_blocks(&self, text: &str, list: &Member) -> Vec<String> {
        let name = self.name;
        // A null argument counts as omitted, so it yields no blocks.
        let Some(value) = list.value().filter(|value| !value.is_null()) else {
            return Vec::new();
        };
        let Some(items) = value.items() else {
            let collection = &text[value.span.range()];
            let content = self.print_body(&format!("{name}.value"), &format!("{name}.key"));
            return vec![format!(
                "dynamic \"{name}\" {{\nfor_each = {collection}\n\ncontent {content}\n}}"
            )];
        };

        let mut blocks = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let body = self.print_body(&text[item.span.range()], &index.to_string());
            blocks.push(format!("{name} {body}"));
        }
        blocks
    }

    fn print_body(&self, element: &str, index: &str) -> String {
        let mut lines = format!("{} = {element}\n", self.item);
        if let Some(position) = self.position {
            lines += &format!("{position} = {index}\n");
        }
        format!("{{\n{lines}}}")
    }
}

/// Returns the span of each member, extended over its trailing comment and the comments above it.
///
/// The comments above the first member are excluded, since they remain above the new argument.
fn spans_with_comments(text: &str, members: &[&Member]) -> Vec<Span> {
    let mut extents = Vec::new();
    for member in members {
        let extent = with_trailing_comment(text, member.span);
        let is_first = extents.is_empty();
        extents.push(if is_first {
            extent
        } else {
            with_comments_above(text, extent)
        });
    }
    extents
}

/// Prints `members` as one list expression, preserving their order.
///
/// Consecutive plain blocks share a list literal, and several lists are joined with `concat`. Two
/// plain blocks followed by a `dynamic` block produce, ignoring line breaks:
///
/// ```hcl
/// concat([{ b = 1 }, { b = 2 }], [for a in x : { b = a }])
/// ```
fn print_as_list(text: &str, members: &[&Member]) -> EditResult<String> {
    let mut extents = spans_with_comments(text, members).into_iter();
    let mut lists = Vec::new();
    for run in members.chunk_by(|previous, next| is_plain_block(previous) && is_plain_block(next)) {
        let mut lines = String::new();
        for (member, extent) in run.iter().zip(&mut extents) {
            lines += &print_list_lines(text, member, extent)?;
        }
        // A run is one argument, one `dynamic` block, or several plain blocks. Only an argument has
        // a value, which is a list already.
        lists.push(match run[0].value() {
            Some(list) => lines + &text[list.span.range()],
            None => format!("[\n{lines}]"),
        });
    }

    if lists.len() == 1 {
        return Ok(lists.concat());
    }
    Ok(format!("concat(\n{},\n)", lists.join(",\n")))
}

/// Prints a block and its comments as lines of a list.
///
/// For an argument, prints only the comments. Its value is already a list, which the caller
/// appends.
fn print_list_lines(text: &str, member: &Member, extent: Span) -> EditResult<String> {
    let comments_above = &text[extent.start..member.span.start];
    let trailing_comment = &text[member.span.end..extent.end];
    if !member.is_block() && comments_above.is_empty() && trailing_comment.is_empty() {
        return Ok(String::new());
    }
    if !member.is_block() {
        return Ok(format!(
            "{comments_above}{}\n",
            trailing_comment.trim_start()
        ));
    }

    let comments = outer_comments(text, member);
    let element = print_element(text, member)?;
    // A `for` clause is alone in its brackets, and takes no comma.
    let comma = if is_plain_block(member) { "," } else { "" };
    Ok(format!(
        "{comments_above}{comments}{element}{comma}{trailing_comment}\n"
    ))
}

/// Prints a plain block as an object, or a `dynamic` block as a `for` expression without brackets.
fn print_element(text: &str, block: &Member) -> EditResult<String> {
    // A block has exactly one body. For a `dynamic` block, that is its `content`.
    let body = &block.bodies[0];
    ensure_no_nested_blocks(body)?;
    let object = format!("{{{}}}", &text[body.span.range()]);
    match block.repetition() {
        Some(repetition) => iterator::print_for_clause(text, repetition, &object),
        None => Ok(object),
    }
}

/// Fails if `body` contains a block, which would be invalid inside an object.
fn ensure_no_nested_blocks(body: &MemberBody) -> EditResult {
    match body.members.iter().find(|member| member.is_block()) {
        Some(inner) => Err(EditError::misfit(format!(
            "It holds the block `{}`.",
            inner.name
        ))),
        None => Ok(()),
    }
}

/// Returns the comments of a block that are outside its body and its `for_each` value, one per
/// line.
///
/// Only those two parts are copied to the new expression, so other comments would be lost.
fn outer_comments(text: &str, block: &Member) -> String {
    let mut copied_spans = vec![block.bodies[0].span];
    if let Some(repetition) = block.repetition() {
        copied_spans.push(repetition.collection.span);
    }
    // This empty span makes the loop below search the gap before the block's end too.
    copied_spans.push(Span::empty_at(block.span.end));
    copied_spans.sort();

    let mut lines = String::new();
    let mut from = block.span.start;
    for span in copied_spans {
        for comment in comments_in(&text[from..span.start]) {
            lines += comment;
            lines.push('\n');
        }
        from = span.end;
    }
    lines
}

/// Returns the `/* */` comments in a block's header, each followed by a space.
fn header_comments(text: &str, header: Span) -> String {
    let comments = comments_in(&text[header.range()]).into_iter();
    comments.map(|comment| format!("{comment} ")).collect()
}

fn is_plain_block(member: &Member) -> bool {
    member.is_block() && member.repetition().is_none()
}
