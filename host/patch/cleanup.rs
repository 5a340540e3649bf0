//! The unit that takes a migration's scaffolding out of one directory.

use super::expand::Draft;
use super::marks::{self, Annotated};
use super::{EditSet, Refusal, switch};
use crate::model::{Directory, Item, Place, Reference, Role, Source};
use crate::report::Safety;
use crate::rules::Run;
use crate::syntax::{Body, Span, layout, yaml};
use crate::workspace::path;

pub const PENDING_MARK: &str = "# regraft:pending";

/// Removes these blocks of the directory's generated file, and the pending marks in its files.
pub fn scaffolding_of(
    run: &Run,
    directory: &str,
    own: &[Span],
) -> Result<Option<EditSet>, Refusal> {
    let mut draft = Draft::new(run, EditSet::new("cleanup", Safety::Safe, directory));
    if let Some(directory) = draft.model.get(directory) {
        draft.readable(directory)?;
        if let Some(source) = directory.module.generated() {
            draft.remove_generated(directory, source, own)?;
        }
    }
    let may_be_marked = |path: &str| Role::of(path).is_some() || path::is_yaml(path);
    for (path, file) in draft
        .model
        .tree
        .directly_in(directory)
        .filter(|(path, _)| may_be_marked(path))
    {
        let text = file.text().unwrap_or_default();
        for start in pending_marks(path, text) {
            let before = text[..start].trim_end_matches([' ', '\t']);
            let end = text[start..]
                .find(['\r', '\n'])
                .map_or(text.len(), |length| start + length);
            let place = |start| Place {
                path: path.to_owned(),
                span: Span::new(start, end),
            };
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
    let mut marks: Vec<usize> = text
        .match_indices(PENDING_MARK)
        .map(|(start, _)| start)
        .collect();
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

/// The text without these parts. One blank line stands where any were taken out.
fn without(text: &str, mut parts: Vec<Span>) -> String {
    let body = text.trim_start_matches('\u{feff}');
    let byte_order_mark = &text[..text.len() - body.len()];
    parts.sort();
    let mut pieces = Vec::new();
    let mut start = byte_order_mark.len();
    for part in parts.into_iter().chain([Span::at(text.len())]) {
        pieces.push(text.get(start..part.start).unwrap_or_default().trim());
        start = part.end;
    }
    pieces.retain(|piece| !piece.is_empty());
    if pieces.is_empty() {
        String::new()
    } else {
        format!("{byte_order_mark}{}\n", pieces.join("\n\n"))
    }
}

impl<'a> Draft<'a> {
    /// A person's blocks and comments stay, and so does a variable or local that other code has come to use.
    /// The header always goes, since what is left is no longer regraft's.
    fn remove_generated(
        &mut self,
        directory: &'a Directory,
        source: &'a Source,
        own: &[Span],
    ) -> Result<(), Refusal> {
        let in_own_import = |reference: &Reference| {
            reference.holder == "import"
                && reference.place.path == source.path
                && own.iter().any(|block| block.contains(reference.place.span))
        };
        let unused = |target: String| directory.module.references().to(&target).all(in_own_import);
        let may_go = |item: Item| match item.block.kind.as_str() {
            "variable" => unused(item.address()),
            "locals" => item
                .block
                .body
                .attributes
                .iter()
                .all(|local| unused(format!("local.{}", local.name))),
            _ => true,
        };
        let mut parts = marks::header_lines(source);
        for block in Annotated::all_in(source)
            .iter()
            .filter(|block| own.contains(&block.item.block.span))
        {
            parts.extend(block.own_comments());
            if !may_go(block.item) {
                continue;
            }
            parts.push(block.item.block.span);
            if block.item.block.kind == "variable" {
                for file in directory
                    .tests
                    .iter()
                    .chain(directory.module.with_role(Role::Values))
                {
                    file.file
                        .body()
                        .map_or(Ok(()), |body| self.remove_switch(file, body))?;
                }
            }
        }
        let text = source.file.text().unwrap_or_default();
        self.splice(
            &source.place(Span::new(0, text.len())),
            Some(without(text, parts)),
            false,
        )
    }

    fn remove_switch(&mut self, file: &Source, body: &Body) -> Result<(), Refusal> {
        if let Some(attribute) = body.attribute(switch::VARIABLE) {
            // The blank line that was put before it goes too.
            let before = file
                .excerpt(Span::new(0, attribute.span.start))
                .trim_end_matches([' ', '\t']);
            let stands_last = file
                .excerpt(Span::new(
                    attribute.span.end,
                    file.file.text().map_or(0, str::len),
                ))
                .trim_start()
                .starts_with('}');
            let blank = ["\r\n\r\n", "\n\n"]
                .iter()
                .find(|blank| stands_last && before.ends_with(**blank));
            match blank {
                Some(blank) => self.splice(
                    &file.place(Span::new(before.len() - blank.len(), attribute.span.end)),
                    Some(String::new()),
                    false,
                )?,
                None => self.splice(&file.place(attribute.span), None, false)?,
            }
        }
        body.blocks.iter().try_for_each(|block| {
            match (block.kind.as_str(), &block.body.attributes[..]) {
                ("variables", [only]) if only.name == switch::VARIABLE => {
                    self.splice(&file.place(block.span), None, false)
                }
                ("variables" | "run", _) => self.remove_switch(file, &block.body),
                _ => Ok(()),
            }
        })
    }
}
