//! `# regraft:ignore RULE reason`

use crate::model::Role;
use crate::syntax::Span;
use crate::workspace::{File, path};

const MARK: &str = "regraft:ignore";

/// Whether a comment names the rule, in the top-level block at `offset` or in the comments right above it.
pub fn is_silenced(file: &File, offset: usize, rule: &str) -> bool {
    let Ok(text) = file.text() else { return false };
    let blocks = Role::of(&file.path).and_then(|_| file.body()).map_or(&[][..], |body| &body.blocks);
    let nearest = blocks.partition_point(|block| block.span.end <= offset);
    let offset = text.floor_char_boundary(offset);
    let span =
        blocks.get(nearest).map(|block| block.span).filter(|span| span.start <= offset).unwrap_or(Span::at(offset));
    let start = text[..span.start].rfind('\n').map_or(0, |at| at + 1);
    let end = text[span.end..].find('\n').map_or(text.len(), |length| span.end + length);
    let is_comment = |line: &&str| line.trim_start_matches('\u{feff}').trim_start().starts_with(['#', '/', '*']);
    text[..start].lines().rev().take_while(is_comment).chain(text[start..end].lines()).any(|line| names(line, rule))
}

fn names(line: &str, rule: &str) -> bool {
    let Some((before, after)) = line.split_once(MARK) else { return false };
    let in_comment = ["#", "//", "/*"].iter().any(|opener| before.trim_end().ends_with(opener))
        && before.matches('"').count() % 2 == 0;
    let ids = after.split_whitespace().next().unwrap_or_default();
    in_comment && ids.split(',').any(|id| !id.is_empty() && id != "." && path::is_within(rule, id))
}
