//! Masks secret values in every report. Only what a program applies stays exact: diffs, addresses and ids in the JSON format.
//!
//! A secret is masked where it is written, however short it is. In any other text it is masked by value, unless it
//! is very short or is also a name in the code: masking every `prod` would hide nothing, and ruin each message.

mod find;
mod flow;
mod manifests;
mod marks;
mod names;
mod neighbours;
#[cfg(test)]
mod tests;
mod trace;
mod uses;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use aho_corasick::AhoCorasick;

use super::Report;
use super::unified::{self, Line};
pub use find::{Call, Format, Source};

const MASK: &str = "***";
/// A shorter value is masked only as a whole word.
const DISTINCTIVE_BYTES: usize = 8;
const LONGEST_NAME: usize = 200;

/// By file and by a line's text, the parts of that line that are secret.
type Lines = HashMap<String, HashMap<String, Vec<Range<usize>>>>;

#[derive(Clone, Default)]
pub struct Secrets {
    values: Option<AhoCorasick>,
    lines: Lines,
    /// Names of blocks and files that happen to hold one of the values. They are shown whole.
    open_names: HashSet<String>,
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Secrets").finish_non_exhaustive()
    }
}

impl Secrets {
    pub fn mask(&self, text: &str) -> String {
        masked(text, self.occurrences(text))
    }

    fn occurrences(&self, text: &str) -> Vec<Range<usize>> {
        let found = self
            .values
            .iter()
            .flat_map(|values| values.find_overlapping_iter(text))
            .map(|it| it.range());
        found
            .filter(|range| stands_out(text, range) && !self.is_in_a_name(text, range))
            .collect()
    }

    fn is_in_a_name(&self, text: &str, range: &Range<usize>) -> bool {
        let in_name = |letter: &u8| letter.is_ascii_alphanumeric() || b"_-".contains(letter);
        let before = text[..range.start]
            .bytes()
            .rev()
            .take(LONGEST_NAME)
            .take_while(in_name)
            .count();
        let after = text[range.end..]
            .bytes()
            .take(LONGEST_NAME)
            .take_while(in_name)
            .count();
        self.open_names
            .contains(&text[range.start - before..range.end + after])
    }

    /// One line of a file, and where its bytes `marked` are afterwards. The line has no ending and no byte order mark.
    pub fn mask_line(
        &self,
        path: &str,
        line: &str,
        marked: Range<usize>,
    ) -> (String, Range<usize>) {
        let mut ranges = self.occurrences(line);
        ranges.extend(names::secrets_in_line(line));
        for (mark, ending) in [("", ""), ("", "\r"), ("\u{feff}", ""), ("\u{feff}", "\r")] {
            let parts = self
                .lines
                .get(path)
                .and_then(|lines| lines.get(&format!("{mark}{line}{ending}")));
            let in_line = |part: &Range<usize>| {
                part.start.saturating_sub(mark.len())..part.end.saturating_sub(mark.len())
            };
            ranges.extend(parts.into_iter().flatten().map(in_line));
        }

        let moved = |offset: usize| {
            let before = ranges.iter().filter(|range| range.start < offset);
            masked(
                &line[..offset],
                before
                    .map(|range| range.start..range.end.min(offset))
                    .collect(),
            )
            .len()
        };
        let marked = moved(marked.start)..moved(marked.end);
        (masked(line, ranges), marked)
    }

    /// Keeps the diff's headers and its number of lines.
    pub fn mask_diff(&self, diff: &str, files: &[String]) -> String {
        let known: Vec<_> = files
            .iter()
            .filter_map(|file| self.lines.get(file))
            .collect();
        // An added line is often a removed one with a reference changed.
        let mut removed: Vec<&str> = Vec::new();
        let lines = unified::lines(diff).map(|line| match line {
            Line::Other(text) => format!("{text}\n"),
            Line::Hunk(text, _) => {
                removed.clear();
                format!("{text}\n")
            }
            Line::Body(sign, text) => {
                let mut ranges: Vec<_> = known
                    .iter()
                    .filter_map(|lines| lines.get(text))
                    .flatten()
                    .cloned()
                    .collect();
                if sign == '-' {
                    removed.extend(ranges.iter().map(|range| &text[range.clone()]));
                } else if sign == '+' {
                    let again = removed.iter().flat_map(|part| text.match_indices(*part));
                    ranges.extend(
                        again
                            .map(|(at, part)| at..at + part.len())
                            .filter(|it| stands_out(text, it)),
                    );
                }
                ranges.extend(self.occurrences(text));
                ranges.extend(names::secrets_in_line(text));
                format!("{sign}{}\n", masked(text, ranges))
            }
        });
        lines.collect()
    }
}

impl Report {
    /// A copy that may be published.
    pub fn masked(&self, secrets: &Secrets) -> Self {
        let mut report = self.with_masked_prose(secrets);
        let mask = |text: &mut String| *text = secrets.mask(text);
        for finding in &mut report.findings {
            finding.address.iter_mut().for_each(mask);
            for import in &mut finding.imports {
                mask(&mut import.to);
                mask(&mut import.id);
            }
        }
        for patch in &mut report.patches {
            patch.diff = secrets.mask_diff(&patch.diff, &patch.files);
            patch.diff_base64 = None;
            for plan in &mut patch.plans {
                plan.updates.iter_mut().for_each(mask);
                for names in [&mut plan.may_destroy, &mut plan.not_inspected] {
                    *names = names.iter().map(|name| secrets.mask(name)).collect();
                }
            }
        }
        for violation in report
            .verdicts
            .iter_mut()
            .flat_map(|verdict| &mut verdict.violations)
        {
            mask(&mut violation.address);
        }
        report
    }

    /// A copy for programs. The patches stay exact, and so do the addresses and ids that they hold.
    pub fn with_masked_prose(&self, secrets: &Secrets) -> Self {
        let mut report = self.clone();
        let mask = |text: &mut String| *text = secrets.mask(text);
        for finding in &mut report.findings {
            mask(&mut finding.message);
            finding.fix.reason.iter_mut().for_each(mask);
            finding
                .related
                .iter_mut()
                .map(|related| &mut related.message)
                .for_each(mask);
            finding
                .imports
                .iter_mut()
                .map(|import| &mut import.origin)
                .for_each(mask);
        }
        report
            .patches
            .iter_mut()
            .flat_map(|patch| &mut patch.notes)
            .for_each(mask);
        for violation in report
            .verdicts
            .iter_mut()
            .flat_map(|verdict| &mut verdict.violations)
        {
            mask(&mut violation.message);
        }
        report
            .silenced
            .iter_mut()
            .map(|silenced| &mut silenced.message)
            .chain(&mut report.base_note)
            .for_each(mask);
        report
            .not_inspected
            .iter_mut()
            .map(|unseen| &mut unseen.reason)
            .for_each(mask);
        report
    }
}

fn stands_out(text: &str, range: &Range<usize>) -> bool {
    let in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let joins = |left: &str, right: &str| left.ends_with(in_word) && right.starts_with(in_word);
    let (before, part, after) = (
        &text[..range.start],
        &text[range.clone()],
        &text[range.end..],
    );
    if part.len() >= DISTINCTIVE_BYTES {
        return true;
    }
    // A value such as `write` is a word of many sentences too. A message that means the value quotes it.
    let is_prose = part.bytes().all(|letter| letter.is_ascii_lowercase())
        && before
            .strip_suffix(' ')
            .is_some_and(|words| words.ends_with(|last: char| in_word(last) || last == ','))
        && after.starts_with([' ', ',', ';', '.']);
    !is_prose && !joins(before, part) && !joins(part, after)
}

fn masked(text: &str, mut ranges: Vec<Range<usize>>) -> String {
    ranges.sort_by_key(|range| range.start);
    let mut out = String::with_capacity(text.len());
    let mut done = 0;
    for range in ranges {
        if range.start >= done {
            out += &text[done..range.start];
            out += MASK;
        }
        done = done.max(range.end);
    }
    out + &text[done..]
}
