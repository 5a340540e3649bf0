//! `# regraft:ignore RULE reason`

use crate::model::Role;
use crate::syntax::{self, Span};
use crate::workspace::{File, path};

const MARK: &str = "regraft:ignore";

/// The ids that comments name in the top-level block at `offset`, and right above it.
pub fn ignored_ids(file: &File, offset: usize) -> Vec<&str> {
    let Ok(text) = file.text() else {
        return Vec::new();
    };
    let blocks = Role::of(&file.path)
        .and_then(|_| file.body())
        .map_or(&[][..], |body| &body.blocks);
    let nearest = blocks.partition_point(|block| block.span.end <= offset);
    let offset = text.floor_char_boundary(offset);
    let span = blocks
        .get(nearest)
        .map(|block| block.span)
        .filter(|span| span.start <= offset)
        .unwrap_or(Span::at(offset));
    let start = text[..span.start].rfind('\n').map_or(0, |at| at + 1);
    let end = text[span.end..]
        .find('\n')
        .map_or(text.len(), |length| span.end + length);
    let is_comment = |line: &&str| {
        line.trim_start_matches('\u{feff}')
            .trim_start()
            .starts_with(['#', '/', '*'])
    };
    let above = text[..start].lines().rev().take_while(is_comment);
    // In YAML, the comments that open a document count for all of it.
    let document = if path::is_yaml(&file.path) {
        text[..start].rfind("\n---").map_or(0, |at| at + 1)
    } else {
        start
    };
    let opening = text[document..start]
        .lines()
        .take_while(|line| is_comment(line) || line.trim_matches(['-', ' ']).is_empty());
    // Outside a block, the line of the finding may start in a string or be no HCL.
    let own: Vec<&str> = match span.start < span.end {
        true => comment_lines(&text[start..end]).collect(),
        false => vec![&text[start..end]],
    };
    above
        .chain(opening)
        .chain(own)
        .filter_map(ids_in)
        .flat_map(|ids| ids.split(','))
        .filter(|id| !["", "."].contains(id))
        .collect()
}

/// The lines of a block's comments. The same marks in a heredoc are text.
fn comment_lines(text: &str) -> impl Iterator<Item = &str> {
    syntax::comments(text).flat_map(|comment| text[comment.range()].lines())
}

fn ids_in(line: &str) -> Option<&str> {
    let (before, after) = line.split_once(MARK)?;
    let in_comment = ["#", "//", "/*"]
        .iter()
        .any(|opener| before.trim_end().ends_with(opener))
        && before.matches('"').count() % 2 == 0;
    after.split_whitespace().next().filter(|_| in_comment)
}
