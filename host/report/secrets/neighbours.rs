//! Secrets that only what stands beside them gives away: a comment at a secret, and a value whose name is in another item.

use super::names::names_a_secret;
use super::trace::Tracer;
use crate::syntax::Expr;

const COMMENT_MARKS: [&str; 2] = ["#", "//"];

impl<'a> Tracer<'a> {
    /// People leave the old value behind a secret argument, or comment its line out beside it.
    pub fn comments_at(&mut self, value: &Expr) {
        let (source, span) = (self.source, value.span.range());
        let (Some(before), Some(after)) =
            (source.text.get(..span.start), source.text.get(span.end..))
        else {
            return;
        };
        if source.path.ends_with(".json") {
            return;
        }
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        let rest = after.split_inclusive('\n').next().unwrap_or_default();
        if let Some(comment) = comment_in(rest) {
            self.marks.place(
                source,
                span.end + rest.len() - comment.len()..span.end + rest.len(),
            );
        }

        let name = before[line_start..].trim().trim_end_matches('=').trim_end();
        let above = before[..line_start]
            .split_inclusive('\n')
            .next_back()
            .map(|line| (line_start - line.len(), line));
        let below = after
            .split_inclusive('\n')
            .nth(1)
            .map(|line| (span.end + rest.len(), line));
        for (start, line) in above.into_iter().chain(below) {
            let old_value = comment_in(line)
                .and_then(|text| text.strip_prefix(name)?.trim_start().strip_prefix('='));
            if let Some(old_value) = old_value.map(str::trim_start) {
                self.marks.place(
                    source,
                    start + line.len() - old_value.len()..start + line.len(),
                );
            }
        }
    }

    /// A chart's variable takes two items, as in `env[0].name = "DB_PASSWORD"` and `env[0].value`.
    pub fn paired_items(
        &mut self,
        items: impl Iterator<Item = (Option<&'a Expr>, Option<&'a Expr>)>,
    ) {
        let items: Vec<(&str, &Expr)> = items
            .filter_map(|(name, value)| Some((name?.as_str()?, value?)))
            .collect();
        let naming = items
            .iter()
            .filter(|(_, value)| value.as_str().is_some_and(names_a_secret));
        for owner in naming.filter_map(|(name, _)| name.strip_suffix(".name")) {
            for (_, value) in items
                .iter()
                .filter(|(name, _)| name.strip_suffix(".value") == Some(owner))
            {
                self.trace(value, &[]);
            }
        }
    }
}

/// The text after the mark, if the line holds nothing else.
fn comment_in(line: &str) -> Option<&str> {
    let line = line.trim_start().trim_start_matches(',').trim_start();
    COMMENT_MARKS
        .iter()
        .find_map(|mark| line.strip_prefix(mark))
        .map(str::trim_start)
}
