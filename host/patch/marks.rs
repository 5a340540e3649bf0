//! The comments that regraft puts in a generated file. They tell its own blocks from a person's.

use crate::model::{Address, GENERATED_MARK, Item, Source};
use crate::rules::digest;
use crate::syntax::{Block, Span, parse_body};

/// Stands above each block that regraft writes, with a digest of what the block is about.
pub const BLOCK_MARK: &str = "regraft:wrote";
pub const NEEDS: &str = "# Needs Terraform ";
pub const ID_ORIGIN: &str = "The id comes from";
pub const NO_INSTANCES: &str = "It has no instances here, so there is nothing to import.";

const PURPOSE: &str = "# These blocks carry state to new addresses. Once every state has them applied, run `regraft cleanup`.";
const SCOPE: &str = "# That deletes only the blocks under a `regraft:wrote` line.";
const DIGEST_LENGTH: usize = 6;

pub fn header(needs: &str) -> String {
    format!("{GENERATED_MARK}\n{PURPOSE}\n{SCOPE}\n{needs}\n")
}

/// The text of one block, under its mark.
pub fn marked(text: &str) -> String {
    match parse_body(text)
        .ok()
        .as_ref()
        .and_then(|body| body.blocks.first())
    {
        Some(block) => format!("{}\n{text}", mark_of(block)),
        None => text.to_owned(),
    }
}

/// The digest covers the addresses alone. So a block whose id was mended is still regraft's, and a copy that a person
/// has given other addresses is not.
fn mark_of(block: &Block) -> String {
    let mut words = vec![block.kind.clone()];
    words.extend(block.labels.iter().map(|label| label.text.clone()));
    if block.kind == "locals" {
        words.extend(block.body.attributes.iter().map(|local| local.name.clone()));
    }
    let ends = ["from", "to"]
        .into_iter()
        .filter_map(|name| Address::of(block.body.value(name)?));
    // An import's keys are expressions, which a formatter may lay out anew.
    words.extend(ends.map(|end| {
        if block.kind == "import" {
            end.keyless()
        } else {
            end.to_string()
        }
    }));
    format!(
        "# {BLOCK_MARK} {}",
        &digest(words.join(" ").as_bytes())[..DIGEST_LENGTH]
    )
}

/// A block of a generated file, with the lines between it and the block before.
pub struct Annotated<'m> {
    pub item: Item<'m>,
    /// Each without its indent and its ending.
    lines_above: Vec<(Span, &'m str)>,
}

impl<'m> Annotated<'m> {
    pub fn all_in(source: &'m Source) -> Vec<Self> {
        let mut blocks = Vec::new();
        let mut previous_end = 0;
        for item in source.blocks() {
            blocks.push(Self {
                item,
                lines_above: lines(source, Span::new(previous_end, item.block.span.start)),
            });
            previous_end = item.block.span.end;
        }
        blocks
    }

    pub fn is_marked(&self) -> bool {
        let mark = mark_of(self.item.block);
        self.lines_above.iter().any(|(_, line)| *line == mark)
    }

    /// The lines of the comment that says where an import's id comes from. It is one sentence.
    pub fn id_comment(&self) -> Vec<Span> {
        let opens = |line: &str| {
            line.strip_prefix("# ")
                .is_some_and(|words| words.starts_with(ID_ORIGIN) || words == NO_INSTANCES)
        };
        let mut spans = Vec::new();
        let from_opening = self.lines_above.iter().skip_while(|(_, line)| !opens(line));
        for (span, line) in from_opening.take_while(|(_, line)| line.starts_with('#')) {
            spans.push(*span);
            if line.ends_with('.') {
                break;
            }
        }
        spans
    }

    /// Whether a comment that regraft did not write stands right above it.
    pub fn has_other_comment(&self) -> bool {
        let own = self.id_comment();
        let mut adjoining = self
            .lines_above
            .iter()
            .rev()
            .take_while(|(_, line)| !line.is_empty());
        adjoining.any(|(span, line)| !own.contains(span) && !is_header_line(line))
    }

    /// Its mark, if that fits it, and its id's comment.
    pub fn own_comments(&self) -> Vec<Span> {
        let mark = mark_of(self.item.block);
        let marks = self
            .lines_above
            .iter()
            .filter(|(_, line)| *line == mark)
            .map(|(span, _)| *span);
        marks.chain(self.id_comment()).collect()
    }
}

/// The lines of a generated file's header.
pub fn header_lines(source: &Source) -> Vec<Span> {
    let length = source.file.text().map_or(0, str::len);
    let in_block = |span: Span| source.blocks().any(|item| item.block.span.contains(span));
    let all = lines(source, Span::new(0, length)).into_iter();
    all.filter(|(span, line)| is_header_line(line) && !in_block(*span))
        .map(|(span, _)| span)
        .collect()
}

/// Whether the file was started by a release that marks each block. The first one marked only the header.
pub fn marks_every_block(source: &Source) -> bool {
    header_lines(source)
        .into_iter()
        .any(|line| source.excerpt(line) == SCOPE)
}

fn is_header_line(line: &str) -> bool {
    [GENERATED_MARK, PURPOSE, SCOPE].contains(&line)
        || (line.starts_with(NEEDS) && line.ends_with(", or later."))
}

fn lines(source: &Source, within: Span) -> Vec<(Span, &str)> {
    let mut found = Vec::new();
    let mut start = within.start;
    for line in source.excerpt(within).split_inclusive('\n') {
        let unindented = line.trim_start_matches(['\u{feff}', ' ', '\t']);
        let (first, words) = (start + line.len() - unindented.len(), unindented.trim_end());
        found.push((Span::new(first, first + words.len()), words));
        start += line.len();
    }
    found
}
