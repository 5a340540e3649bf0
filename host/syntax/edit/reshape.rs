//! Turns blocks into an object or a list of objects, and a list into blocks.

use super::buffer::{Comments, comments_in};
use super::lines::{with_comment_beside, with_comments_above};
use super::operations::refuse_object;
use super::path::{self, Site};
use super::{EditError, EditResult, Editor, NewShape, PathStep, iterator, parse_text};
use crate::syntax::Span;
use crate::syntax::members::{Member, MemberBody};

impl Editor<'_> {
    pub(super) fn reshape(
        &mut self,
        top: &MemberBody,
        path: &[PathStep],
        name: &str,
        shape: &NewShape,
    ) -> EditResult {
        let (sites, last) = path::parents(top, path)?;
        for site in &sites {
            let old = site.body.named(last.name);
            if let NewShape::Blocks { item, position } = shape {
                if let Some(list) = old.iter().find(|member| !member.is_block()) {
                    let position = position.as_deref();
                    self.make_blocks(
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
            if !old.iter().any(|member| member.is_block()) {
                continue;
            }

            // What has the new name already joins the blocks.
            let mut members: Vec<&Member> = site.body.members.iter().collect();
            members.retain(|member| member.name == last.name || member.name == name);
            for member in &members {
                self.expected.rename(&site.names, member, name);
            }
            match shape {
                NewShape::Object => self.make_object(&members, name)?,
                _ => self.make_list(&members, name)?,
            }
        }
        Ok(())
    }

    /// A `dynamic` block that gives nothing comes to null, as an omitted block does.
    fn make_object(&mut self, blocks: &[&Member], name: &str) -> EditResult {
        let text = self.buffer.text();
        let are_dynamic = blocks.iter().all(|block| block.repetition().is_some());
        match blocks {
            [block] if !are_dynamic => {
                refuse_inner_blocks(&block.bodies[0])?;
                let header = Span::new(block.span.start, block.value_span.start);
                let comments: String = spaced_comments(text, header);
                self.buffer
                    .splice(header, &format!("{name} = {comments}{{"));
            }
            _ if !are_dynamic => {
                let cause = format!("`{name}` is written more than once.");
                return Err(EditError::misfit(cause));
            }
            [block] => {
                let comments = outer_comments(text, block);
                let new = format!("{comments}{name} = one([{}])", element(text, block)?);
                let new = self.buffer.laid_out(block.span.start, &new);
                self.buffer.splice(block.span, &new);
            }
            _ => {
                let new = format!("{name} = one({})", list_of(text, blocks)?);
                self.gather(blocks, &new);
            }
        }
        Ok(())
    }

    fn make_list(&mut self, members: &[&Member], name: &str) -> EditResult {
        let new = format!("{name} = {}", list_of(self.buffer.text(), members)?);
        self.gather(members, &new);
        Ok(())
    }

    /// Puts new text in the place of the first member, and takes out the others.
    fn gather(&mut self, members: &[&Member], new: &str) {
        let extents = extents(self.buffer.text(), members);
        for extent in extents[1..].iter().rev() {
            self.buffer.cut(*extent);
        }
        let new = self.buffer.laid_out(extents[0].start, new);
        self.buffer.splice(extents[0], &new);
    }

    fn make_blocks(&mut self, site: &Site, list: &Member, names: &BlockNames) -> EditResult {
        refuse_object(site)?;
        let blocks = names.blocks_for(self.buffer.text(), list);
        self.buffer.remove(list.span, Comments::Stay);
        self.expected.remove(list.span);

        for block in blocks {
            // The body's end has moved.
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

/// The name of the new blocks, and of their arguments for the element and its position.
struct BlockNames<'n> {
    name: &'n str,
    item: &'n str,
    position: Option<&'n str>,
}

impl BlockNames<'_> {
    /// Writes a block for each item of a list, or one `dynamic` block if they are not written out.
    fn blocks_for(&self, text: &str, list: &Member) -> Vec<String> {
        let name = self.name;
        let Some(value) = list.value().filter(|value| !value.is_null()) else {
            return Vec::new();
        };
        let Some(items) = value.items() else {
            let collection = &text[value.span.range()];
            let content = self.body(&format!("{name}.value"), &format!("{name}.key"));
            return vec![format!(
                "dynamic \"{name}\" {{\nfor_each = {collection}\n\ncontent {content}\n}}"
            )];
        };

        let mut blocks = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let body = self.body(&text[item.span.range()], &index.to_string());
            blocks.push(format!("{name} {body}"));
        }
        blocks
    }

    fn body(&self, element: &str, index: &str) -> String {
        let mut lines = format!("{} = {element}\n", self.item);
        if let Some(position) = self.position {
            lines += &format!("{position} = {index}\n");
        }
        format!("{{\n{lines}}}")
    }
}

/// Returns the span of each member with its comments. Those above the first stay where they are.
fn extents(text: &str, members: &[&Member]) -> Vec<Span> {
    let mut extents = Vec::new();
    for member in members {
        let extent = with_comment_beside(text, member.span);
        let is_first = extents.is_empty();
        extents.push(if is_first {
            extent
        } else {
            with_comments_above(text, extent)
        });
    }
    extents
}

/// Writes all members in their order as one expression. Plain blocks in a row share one list.
fn list_of(text: &str, members: &[&Member]) -> EditResult<String> {
    let mut extents = extents(text, members).into_iter();
    let mut lists = Vec::new();
    for run in members.chunk_by(|one, next| is_plain_block(one) && is_plain_block(next)) {
        let mut lines = String::new();
        for (member, extent) in run.iter().zip(&mut extents) {
            lines += &list_lines(text, member, extent)?;
        }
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

/// Writes a block as lines of a list. For an argument, which is a list itself, only its comments.
fn list_lines(text: &str, member: &Member, extent: Span) -> EditResult<String> {
    let above = &text[extent.start..member.span.start];
    let beside = &text[member.span.end..extent.end];
    if !member.is_block() && above.is_empty() && beside.is_empty() {
        return Ok(String::new());
    }
    if !member.is_block() {
        return Ok(format!("{above}{}\n", beside.trim_start()));
    }

    let comments = outer_comments(text, member);
    let element = element(text, member)?;
    let comma = if is_plain_block(member) { "," } else { "" };
    Ok(format!("{above}{comments}{element}{comma}{beside}\n"))
}

/// Writes a plain block as an object, and a `dynamic` one as the inside of a `for`.
fn element(text: &str, block: &Member) -> EditResult<String> {
    let body = &block.bodies[0];
    refuse_inner_blocks(body)?;
    let object = format!("{{{}}}", &text[body.span.range()]);
    match block.repetition() {
        Some(repetition) => iterator::for_clause(text, repetition, &object),
        None => Ok(object),
    }
}

fn refuse_inner_blocks(body: &MemberBody) -> EditResult {
    match body.members.iter().find(|member| member.is_block()) {
        Some(inner) => Err(EditError::misfit(format!(
            "It holds the block `{}`.",
            inner.name
        ))),
        None => Ok(()),
    }
}

/// Writes, each on a line, the comments of a block that lie outside its body and its collection.
fn outer_comments(text: &str, block: &Member) -> String {
    let mut kept = vec![block.bodies[0].span];
    if let Some(repetition) = block.repetition() {
        kept.push(repetition.collection.span);
    }
    kept.push(Span::empty_at(block.span.end));
    kept.sort();

    let mut lines = String::new();
    let mut from = block.span.start;
    for span in kept {
        for comment in comments_in(&text[from..span.start]) {
            lines += comment;
            lines.push('\n');
        }
        from = span.end;
    }
    lines
}

/// Writes the `/* */` comments in a block's header, each with a space after it.
fn spaced_comments(text: &str, header: Span) -> String {
    let comments = comments_in(&text[header.range()]).into_iter();
    comments.map(|comment| format!("{comment} ")).collect()
}

fn is_plain_block(member: &Member) -> bool {
    member.is_block() && member.repetition().is_none()
}
