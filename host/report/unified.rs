//! Reads unified diffs, with or without file headers.

#[derive(Debug, PartialEq)]
pub enum Line<'a> {
    /// A file header, or the note about a missing final newline.
    Other(&'a str),
    Hunk(&'a str, Hunk),
    /// Its sign, and the rest without the line feed.
    Body(char, &'a str),
}

/// First lines and lengths.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hunk {
    pub old: (usize, usize),
    pub new: (usize, usize),
}

/// Counts each hunk's lines, since a removed `-- a` looks like a file header.
pub fn lines(diff: &str) -> impl Iterator<Item = Line<'_>> {
    let (mut old, mut new) = (0usize, 0usize);
    diff.split_terminator('\n')
        .map(move |line| match line.chars().next() {
            Some(sign @ (' ' | '-' | '+')) if old > 0 || new > 0 => {
                old = old.saturating_sub(usize::from(sign != '+'));
                new = new.saturating_sub(usize::from(sign != '-'));
                Line::Body(sign, &line[1..])
            }
            _ => hunk(line).map_or(Line::Other(line), |hunk| {
                (old, new) = (hunk.old.1, hunk.new.1);
                Line::Hunk(line, hunk)
            }),
        })
}

fn hunk(line: &str) -> Option<Hunk> {
    let (old, new) = line
        .strip_prefix("@@ -")?
        .split_once(" @@")?
        .0
        .split_once(" +")?;
    let range = |text: &str| {
        let (first, length) = text.split_once(',').unwrap_or((text, "1"));
        Some((first.parse().ok()?, length.parse().ok()?))
    };
    Some(Hunk {
        old: range(old)?,
        new: range(new)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_removed_line_is_not_taken_for_a_header() {
        let found: Vec<_> = lines("--- a/x\n@@ -3 +2,0 @@ f\n--- a/y\n--- a/z\n").collect();
        let hunk = Line::Hunk(
            "@@ -3 +2,0 @@ f",
            Hunk {
                old: (3, 1),
                new: (2, 0),
            },
        );
        assert_eq!(
            found,
            [
                Line::Other("--- a/x"),
                hunk,
                Line::Body('-', "-- a/y"),
                Line::Other("--- a/z")
            ]
        );
    }
}
