//! Which patches may be offered as suggestions.
//!
//! A suggestion is accepted alone, so it must be the whole patch: a rename without its state blocks destroys.

use crate::report::escape::visible;
use crate::report::unified::{self, Line};
use crate::report::{Patch, Safety};
use crate::workspace::encoding::UNDECODABLE;

const LONGEST: usize = 10_000;

/// Replaces whole lines of one file.
#[derive(Debug, PartialEq)]
pub struct Suggestion {
    pub path: String,
    pub first: usize,
    pub last: usize,
    pub text: String,
    replaced: String,
}

/// `masked` is `exact` with its secrets hidden.
pub fn of(exact: &Patch, masked: &Patch) -> Option<Suggestion> {
    let suggestion = whole(exact).filter(|_| exact.safety != Safety::Unsafe)?;
    // GitHub chooses the line endings, and what a comment cannot show as it is would be committed changed.
    let lines = suggestion
        .text
        .split('\n')
        .chain(suggestion.replaced.split('\n'));
    let is_plain = lines
        .into_iter()
        .all(|line| visible(line) == line && !line.contains(UNDECODABLE))
        && suggestion.text.len() <= LONGEST;
    (is_plain && whole(masked).as_ref() == Some(&suggestion)).then_some(suggestion)
}

fn whole(patch: &Patch) -> Option<Suggestion> {
    let [path] = &patch.files[..] else {
        return None;
    };
    let mut hunks = Vec::new();
    let mut body = Vec::new();
    for line in unified::lines(&patch.diff) {
        match line {
            Line::Hunk(_, hunk) => hunks.push(hunk),
            Line::Body(sign, text) => body.push((sign, text)),
            Line::Other(text) if text.starts_with('\\') || text.ends_with(" /dev/null") => {
                return None;
            }
            Line::Other(_) => {}
        }
    }
    let [hunk] = hunks[..] else { return None };
    let mut start = body.iter().position(|(sign, _)| *sign != ' ')?;
    let mut end = body.iter().rposition(|(sign, _)| *sign != ' ')?;
    // An insertion needs a line to stand on.
    if body[start..=end].iter().all(|(sign, _)| *sign == '+') {
        if start > 0 { start -= 1 } else { end += 1 }
    }
    let changed = body.get(start..=end)?;
    let side = |without| {
        changed
            .iter()
            .filter(|it| it.0 != without)
            .map(|it| format!("{}\n", it.1))
            .collect::<String>()
    };
    let (first, replaced) = (hunk.old.0 + start, side('+'));
    Some(Suggestion {
        path: path.clone(),
        first,
        last: first + replaced.lines().count() - 1,
        text: side('-'),
        replaced,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patch(diff: &str) -> Patch {
        Patch {
            diff: diff.into(),
            files: vec!["a".into()],
            ..crate::report::sample::report(1).patches.remove(0)
        }
    }

    fn suggested(diff: &str) -> Option<(usize, usize, String)> {
        of(&patch(diff), &patch(diff)).map(|it| (it.first, it.last, it.text))
    }

    #[test]
    fn one_hunk_is_trimmed_to_its_changes() {
        assert_eq!(
            suggested("@@ -4,5 +4,5 @@\n a\n-b\n+B\n c\n-d\n+D\n e\n"),
            Some((5, 7, "B\nc\nD\n".into()))
        );
        assert_eq!(
            suggested("@@ -4,2 +4 @@\n a\n-b\n"),
            Some((5, 5, String::new()))
        );
        assert_eq!(
            suggested("@@ -4,2 +4,3 @@\n a\n+b\n c\n"),
            Some((4, 4, "a\nb\n".into()))
        );
        assert_eq!(
            suggested("@@ -1 +1,2 @@\n+a\n b\n"),
            Some((1, 1, "a\nb\n".into()))
        );
    }

    #[test]
    fn what_one_suggestion_cannot_carry_exactly_gets_none() {
        for diff in [
            "@@ -1 +1 @@\n-a\n+b\n@@ -9 +9 @@\n-a\n+b\n",
            "--- /dev/null\n+++ b/a\n@@ -0,0 +1 @@\n+a\n",
            "--- a/a\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n",
            "@@ -1 +1 @@\n-a # f\u{fffd}r\n+b # f\u{fffd}r\n",
            "@@ -1 +1 @@\n-a\r\n+b\r\n",
            "@@ -1 +1 @@\n-a\n+b\n\\ No newline at end of file\n",
        ] {
            assert_eq!(suggested(diff), None, "{diff}");
        }
    }

    #[test]
    fn a_second_file_an_unsafe_patch_or_a_secret_gets_none() {
        let good = patch("@@ -1,2 +1,2 @@\n secret\n-a\n+b\n");
        assert!(of(&good, &patch("@@ -1,2 +1,2 @@\n ***\n-a\n+b\n")).is_some());
        assert_eq!(
            of(&good, &patch("@@ -1,2 +1,2 @@\n secret\n-***\n+b\n")),
            None
        );
        for bad in [
            Patch {
                safety: Safety::Unsafe,
                ..good.clone()
            },
            Patch {
                files: vec!["a".into(), "b".into()],
                ..good
            },
        ] {
            assert_eq!(of(&bad, &bad), None);
        }
    }
}
