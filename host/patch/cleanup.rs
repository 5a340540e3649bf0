//! The unit that takes a migration's scaffolding out of one directory.

use super::expand::Draft;
use super::{Blocked, Unit, switch};
use crate::model::{Directory, Item, Place, Role, Source};
use crate::report::Safety;
use crate::sandbox::Run;
use crate::syntax::{Body, Span, layout, yaml};
use crate::workspace::path;

pub const PENDING_MARK: &str = "# regraft:pending";
const ID_COMMENT: &str = "# The id comes from";

/// Removes the generated blocks of `directory`, if it has code, and the pending marks in its files.
pub fn scaffolding_of(run: &Run, directory: &str) -> Result<Option<Unit>, Blocked> {
    let mut draft = Draft::new(run, Unit::new("cleanup", Safety::Safe, directory));
    if let Some(directory) = draft.model.get(directory) {
        draft.readable(directory)?;
        directory.module.generated().into_iter().try_for_each(|source| draft.remove_generated(directory, source))?;
    }
    let may_be_marked = |path: &str| Role::of(path).is_some() || path::is_yaml(path);
    for (path, file) in draft.model.tree.directly_in(directory).filter(|(path, _)| may_be_marked(path)) {
        let text = file.text().unwrap_or_default();
        for start in pending_marks(path, text) {
            let before = text[..start].trim_end_matches([' ', '\t']);
            let end = text[start..].find(['\r', '\n']).map_or(text.len(), |length| start + length);
            let place = |start| Place { path: path.to_owned(), span: Span::new(start, end) };
            match before.trim_start_matches('\u{feff}').is_empty() || before.ends_with('\n') {
                true => draft.splice(&place(start), None, false)?,
                false => draft.splice(&place(before.len()), Some(String::new()), false)?,
            }
        }
    }
    Ok(Some(draft.unit).filter(|unit| !unit.splices.is_empty()))
}

/// Only real comments count. The same words in a string or a heredoc are a value.
fn pending_marks(path: &str, text: &str) -> Vec<usize> {
    let mut marks: Vec<usize> = text.match_indices(PENDING_MARK).map(|(start, _)| start).collect();
    if marks.is_empty() {
        return marks;
    }
    if Role::of(path).is_some() {
        let comments = layout::comment_starts(text);
        marks.retain(|start| comments.contains(start));
    } else {
        let scalars = yaml::parse(text)
            .unwrap_or_default()
            .into_iter()
            .flatten()
            .filter(|node| matches!(node.kind, yaml::Kind::Scalar(_)));
        let values: Vec<Span> = scalars.map(|node| node.span).collect();
        marks.retain(|start| !values.iter().any(|span| span.range().contains(start)));
    }
    marks
}

impl<'a> Draft<'a> {
    /// Other kinds of block that a person has added stay, and so does a variable or local that other code has come to use.
    fn remove_generated(&mut self, directory: &'a Directory, source: &'a Source) -> Result<(), Blocked> {
        let references = directory.module.references();
        let unused = |target: String| {
            references.to(&target).all(|reference| reference.holder == "import" && reference.place.path == source.path)
        };
        let is_generated = |item: &Item| match item.block.kind.as_str() {
            "moved" | "removed" | "import" => true,
            "variable" => item.block.label(0) == switch::VARIABLE && unused(item.address()),
            "locals" => item
                .block
                .body
                .attributes
                .iter()
                .all(|local| local.name.starts_with("regraft_") && unused(format!("local.{}", local.name))),
            _ => item.becomes().is_some(),
        };
        let (generated, kept): (Vec<Item>, Vec<Item>) = source.blocks().partition(is_generated);
        if generated.iter().any(|item| item.block.kind == "variable") {
            let files = directory.tests.iter().chain(directory.module.with_role(Role::Values));
            files
                .filter_map(|file| Some((file, file.file.body()?)))
                .try_for_each(|(file, body)| self.remove_switch(file, body))?;
        }
        if kept.is_empty() {
            let length = source.file.text().map_or(0, str::len);
            return self.splice(&source.place(Span::new(0, length)), Some(String::new()), false);
        }
        generated.iter().try_for_each(|item| {
            let above = source.excerpt(Span::new(0, item.block.span.start));
            let comment =
                above.rfind(ID_COMMENT).filter(|start| above[*start..].lines().all(|line| line.starts_with('#')));
            self.splice(
                &source.place(Span::new(comment.unwrap_or(item.block.span.start), item.block.span.end)),
                None,
                false,
            )
        })
    }

    fn remove_switch(&mut self, file: &Source, body: &Body) -> Result<(), Blocked> {
        if let Some(attribute) = body.attribute(switch::VARIABLE) {
            // The blank line that was put before it goes too.
            let before = file.excerpt(Span::new(0, attribute.span.start)).trim_end_matches([' ', '\t']);
            let stands_last = file
                .excerpt(Span::new(attribute.span.end, file.file.text().map_or(0, str::len)))
                .trim_start()
                .starts_with('}');
            let blank = ["\r\n\r\n", "\n\n"].iter().find(|blank| stands_last && before.ends_with(**blank));
            match blank {
                Some(blank) => self.splice(
                    &file.place(Span::new(before.len() - blank.len(), attribute.span.end)),
                    Some(String::new()),
                    false,
                )?,
                None => self.splice(&file.place(attribute.span), None, false)?,
            }
        }
        body.blocks.iter().try_for_each(|block| match (block.kind.as_str(), &block.body.attributes[..]) {
            ("variables", [only]) if only.name == switch::VARIABLE => self.splice(&file.place(block.span), None, false),
            ("variables" | "run", _) => self.remove_switch(file, &block.body),
            _ => Ok(()),
        })
    }
}
