//! Writes and recognizes the comments that regraft puts in a migrations file.
//!
//! The file starts with a header, and each generated block has a *mark* above it: a comment of the
//! form `# regraft:wrote DIGEST`. `regraft cleanup` uses the marks to distinguish generated blocks
//! from those that a user added.

use crate::model::{Address, GENERATED_MARK, ModuleFile, TopLevelBlock};
use crate::rules::digest;
use crate::syntax::{Block, Span, parse_body, without_bom};

/// The keyword of the comment above each generated block. A digest of the block follows it.
pub const BLOCK_MARK: &str = "regraft:wrote";
const DIGEST_LENGTH: usize = 6;

/// The prefix of the header line that states the minimum Terraform and OpenTofu versions.
///
/// This is a comment because a second `required_version` would change which release version
/// managers select.
pub(super) const NEEDS: &str = "# Needs Terraform ";
const PURPOSE: &str = "# These blocks carry state to new addresses. \
                       Once every state has them applied, run `regraft cleanup`.";
const SCOPE: &str = "# That deletes only the blocks under a `regraft:wrote` line.";

/// The prefix of the comment above an `import` block.
pub(super) const ID_SOURCE: &str = "The id comes from";
/// The comment above an `import` block whose `for_each` is empty.
pub(super) const NO_INSTANCES: &str = "It has no instances here, so there is nothing to import.";

/// A block of a generated file, with the lines between it and the previous block.
pub struct AnnotatedBlock<'m> {
    pub item: TopLevelBlock<'m>,
    lines_above: Vec<Line<'m>>,
}

/// A line without its indent and its ending.
struct Line<'m> {
    span: Span,
    text: &'m str,
}

impl<'m> AnnotatedBlock<'m> {
    /// Lists the blocks of a generated file.
    pub fn all_in(source: &'m ModuleFile) -> Vec<Self> {
        let mut blocks = Vec::new();
        let mut previous_end = 0;

        for item in source.blocks() {
            let gap = Span::new(previous_end, item.block.span.start);
            let lines_above = lines_within(source, gap);
            blocks.push(Self { item, lines_above });
            previous_end = item.block.span.end;
        }
        blocks
    }

    /// Returns whether the block has a mark above it whose digest matches.
    pub fn is_marked(&self) -> bool {
        !self.matching_marks().is_empty()
    }

    /// Returns the lines of the "The id comes from ..." comment above an `import` block.
    pub fn id_comment(&self) -> Vec<Span> {
        let comment_lines = self
            .lines_above
            .iter()
            .skip_while(|line| !starts_id_comment(line.text));

        let mut spans = Vec::new();
        for line in comment_lines {
            if !line.text.starts_with('#') {
                break;
            }
            spans.push(line.span);
            // The comment is one sentence, which may be wrapped over several lines.
            if line.text.ends_with('.') {
                break;
            }
        }
        spans
    }

    /// Returns whether a comment that regraft did not write is directly above the block.
    pub fn has_other_comment(&self) -> bool {
        let id_comment = self.id_comment();

        // Walk up from the block to the first blank line.
        for line in self.lines_above.iter().rev() {
            if line.text.is_empty() {
                break;
            }
            if !id_comment.contains(&line.span) && !is_header_line(line.text) {
                return true;
            }
        }
        false
    }

    /// Returns the comments that regraft wrote for the block: the mark and the id comment.
    pub(super) fn own_comments(&self) -> Vec<Span> {
        let mut spans = self.matching_marks();
        spans.extend(self.id_comment());
        spans
    }

    fn matching_marks(&self) -> Vec<Span> {
        let mark = mark_for(self.item.block);
        self.lines_above
            .iter()
            .filter(|line| line.text == mark)
            .map(|line| line.span)
            .collect()
    }
}

/// Returns whether the file was created by a regraft release that marks each block.
///
/// The first release only wrote a header.
pub fn marks_every_block(source: &ModuleFile) -> bool {
    header_lines(source)
        .into_iter()
        .any(|line| source.excerpt(line) == SCOPE)
}

/// Returns the header of a generated file, which ends in `needs_line`.
pub(super) fn header(needs_line: &str) -> String {
    format!("{GENERATED_MARK}\n{PURPOSE}\n{SCOPE}\n{needs_line}\n")
}

/// Finds the header lines of a generated file, anywhere outside its blocks.
pub(super) fn header_lines(source: &ModuleFile) -> Vec<Span> {
    let length = source.file.text().map_or(0, str::len);

    let mut spans = Vec::new();
    for line in lines_within(source, Span::new(0, length)) {
        if is_header_line(line.text)
            && !source
                .blocks()
                .any(|item| item.block.span.contains(line.span))
        {
            spans.push(line.span);
        }
    }
    spans
}

/// Prepends the mark to the text of one block.
pub(super) fn with_mark(block_text: &str) -> String {
    if let Ok(body) = parse_body(block_text)
        && let Some(block) = body.blocks.first()
    {
        return format!("{}\n{block_text}", mark_for(block));
    }
    block_text.to_owned()
}

/// Returns the comment line that marks a block as generated.
///
/// The digest covers only names and addresses. A block whose id a user has corrected still counts
/// as generated, but a copy with different addresses does not.
fn mark_for(block: &Block) -> String {
    let mut words = vec![block.kind.clone()];
    for label in &block.labels {
        words.push(label.text.clone());
    }

    if block.kind == "locals" {
        for local in &block.body.attributes {
            words.push(local.name.clone());
        }
    }

    for argument in ["from", "to"] {
        let Some(address) = block.body.value(argument).and_then(Address::from_expr) else {
            continue;
        };
        // Omit an import's keys. They are expressions, which a formatter may rewrite.
        if block.kind == "import" {
            words.push(address.keyless());
        } else {
            words.push(address.to_string());
        }
    }

    let full_digest = digest(words.join(" ").as_bytes());
    format!("# {BLOCK_MARK} {}", &full_digest[..DIGEST_LENGTH])
}

fn starts_id_comment(line: &str) -> bool {
    let Some(words) = line.strip_prefix("# ") else {
        return false;
    };
    words.starts_with(ID_SOURCE) || words == NO_INSTANCES
}

fn is_header_line(line: &str) -> bool {
    [GENERATED_MARK, PURPOSE, SCOPE].contains(&line)
        || (line.starts_with(NEEDS) && line.ends_with(", or later."))
}

/// Splits the text in `span` into trimmed lines.
fn lines_within(source: &ModuleFile, span: Span) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    let mut line_end = span.start;

    for whole_line in source.excerpt(span).split_inclusive('\n') {
        line_end += whole_line.len();

        let unindented = without_bom(whole_line).trim_start_matches([' ', '\t']);
        // Only a prefix was trimmed so far, so the start can be counted back from the line's end.
        let start = line_end - unindented.len();
        let text = unindented.trim_end();
        lines.push(Line {
            span: Span::new(start, start + text.len()),
            text,
        });
    }
    lines
}
