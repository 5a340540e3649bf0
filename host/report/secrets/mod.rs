//! Finds the secret values of a repository, and masks them in every report.
//!
//! The only exceptions are the diffs, addresses and ids in the JSON format, which other programs
//! apply and so need unchanged.
//!
//! A secret is always masked in the source line that defines it. In other text it is masked by
//! value, unless the value is very short or is also a name in the code. Masking every `prod` would
//! hide nothing, and would make messages unreadable.
//!
//! [`Secrets::find`] works in three steps:
//!
//! 1. `uses` and `manifests` find where a file uses a value as a secret.
//! 2. `trace` and `flow` follow each such value back to where it is written.
//! 3. `literals` records what is written there.

mod find;
mod flow;
mod line_patterns;
mod literals;
mod manifests;
mod names;
mod neighbours;
mod report;
#[cfg(test)]
mod tests;
mod trace;
mod uses;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::ops::Range;

use aho_corasick::AhoCorasick;

use super::unified::{self, Line};
pub use find::{FileFormat, ModuleCall, ScannedFile};
use line_patterns::secrets_in_line;

const MASK: &str = "***";

/// A value with fewer bytes than this is masked only as a whole word.
const DISTINCTIVE_BYTES: usize = 8;

/// How far the search for the name around a value goes in each direction, in bytes.
const MAX_NAME_BYTES: usize = 200;

/// The secret byte ranges in one file, keyed by the text of their line. Line numbers are not used,
/// because a patch can change them.
type SecretLines = HashMap<String, Vec<Range<usize>>>;

/// The secrets of a repository, in the form needed to mask them in reports.
#[derive(Clone, Default)]
pub struct Secrets {
    /// A searcher for the values that are masked in any text.
    values: Option<AhoCorasick>,
    /// The places where secrets are written, by the file's path.
    lines: HashMap<String, SecretLines>,
    /// The block and file names that happen to contain a secret value. These names are not masked.
    public_names: HashSet<String>,
}

/// Omits all fields, so that logging this type cannot leak a secret.
impl fmt::Debug for Secrets {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Secrets").finish_non_exhaustive()
    }
}

/// A line of code with its secrets masked.
pub(super) struct MaskedLine {
    pub text: String,
    /// The bytes of `text` that a finding marks.
    pub marked: Range<usize>,
}

impl Secrets {
    /// Masks each secret value in a text.
    pub fn mask(&self, text: &str) -> String {
        mask_ranges(text, self.find_values(text))
    }

    /// Masks one line of a file, and adjusts the highlighted range `marked` to match the masked
    /// text.
    ///
    /// The line has no line ending and no byte order mark.
    pub(super) fn mask_line(&self, path: &str, line: &str, marked: Range<usize>) -> MaskedLine {
        let mut ranges = self.find_values(line);
        ranges.extend(secrets_in_line(line));
        if let Some(secret_lines) = self.lines.get(path) {
            ranges.extend(recorded_parts(secret_lines, line));
        }

        let start = offset_after_masking(line, &ranges, marked.start);
        let end = offset_after_masking(line, &ranges, marked.end);
        MaskedLine {
            text: mask_ranges(line, ranges),
            marked: start..end,
        }
    }

    /// Masks a diff of `files`, preserving its headers and its number of lines.
    fn mask_diff(&self, diff: &str, files: &[String]) -> String {
        let by_file = files.iter().filter_map(|file| self.lines.get(file));
        let by_file: Vec<&SecretLines> = by_file.collect();

        // The secrets in the lines that the current hunk has removed so far. An added line is
        // often a removed one with a reference changed, so it has them too.
        let mut removed_secrets: Vec<&str> = Vec::new();

        let mut masked = String::new();
        for line in unified::lines(diff) {
            match line {
                Line::Other(text) => masked += text,
                Line::Hunk(text, _) => {
                    removed_secrets.clear();
                    masked += text;
                }
                Line::Body(sign, text) => {
                    let mut ranges = recorded_in_any(&by_file, text);
                    if sign == '-' {
                        removed_secrets.extend(ranges.iter().map(|range| &text[range.clone()]));
                    } else if sign == '+' {
                        ranges.extend(find_removed_secrets(text, &removed_secrets));
                    }
                    ranges.extend(self.find_values(text));
                    ranges.extend(secrets_in_line(text));

                    masked.push(sign);
                    masked += &mask_ranges(text, ranges);
                }
            }
            masked.push('\n');
        }
        masked
    }

    /// Finds the secret values in a text, skipping matches that are part of an ordinary word or
    /// name.
    fn find_values(&self, text: &str) -> Vec<Range<usize>> {
        let Some(values) = &self.values else {
            return Vec::new();
        };

        let mut ranges = Vec::new();
        // Include overlapping matches: with the secrets `abcd` and `cdef`, all of `abcdef` is
        // masked.
        for hit in values.find_overlapping_iter(text) {
            let range = hit.range();
            if is_standalone_match(text, &range)
                && !self.public_names.contains(name_around(text, &range))
            {
                ranges.push(range);
            }
        }
        ranges
    }
}

/// Returns the recorded secret ranges of a line.
///
/// The caller has stripped any byte order mark and carriage return, but the recorded line may
/// include them, so every combination is tried.
fn recorded_parts(secret_lines: &SecretLines, line: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    for mark in ["", "\u{feff}"] {
        for ending in ["", "\r"] {
            let Some(parts) = secret_lines.get(&format!("{mark}{line}{ending}")) else {
                continue;
            };
            for part in parts {
                // The recorded offsets count the byte order mark, which `line` lacks.
                let start = part.start.saturating_sub(mark.len());
                let end = part.end.saturating_sub(mark.len());
                ranges.push(start..end);
            }
        }
    }
    ranges
}

/// Looks up the secret parts of a line of a diff, which may come from any of its files.
fn recorded_in_any(by_file: &[&SecretLines], line: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    for secret_lines in by_file {
        if let Some(parts) = secret_lines.get(line) {
            ranges.extend_from_slice(parts);
        }
    }
    ranges
}

/// Finds the secrets of removed lines in an added line.
fn find_removed_secrets(line: &str, secrets: &[&str]) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    for secret in secrets {
        for (start, _) in line.match_indices(secret) {
            let range = start..start + secret.len();
            if is_standalone_match(line, &range) {
                ranges.push(range);
            }
        }
    }
    ranges
}

/// Returns the whole identifier that contains `range`.
fn name_around<'t>(text: &'t str, range: &Range<usize>) -> &'t str {
    let before = name_length(text[..range.start].bytes().rev());
    let after = name_length(text[range.end..].bytes());
    &text[range.start - before..range.end + after]
}

/// Counts the leading bytes that can be part of a name.
fn name_length(bytes: impl Iterator<Item = u8>) -> usize {
    bytes
        .take(MAX_NAME_BYTES)
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte))
        .count()
}

/// Returns whether a match should be masked.
///
/// A long value always is. A short one is not if it is part of a longer word, or reads as prose.
fn is_standalone_match(text: &str, range: &Range<usize>) -> bool {
    let before = &text[..range.start];
    let value = &text[range.clone()];
    let after = &text[range.end..];

    if value.len() >= DISTINCTIVE_BYTES {
        return true;
    }
    !is_word_of_sentence(before, value, after)
        && !is_mid_word_boundary(before, value)
        && !is_mid_word_boundary(value, after)
}

/// Returns whether a value reads as an ordinary word between `before` and `after`.
///
/// For example, if `write` is a secret, it is kept in "it must write to disk". A message that
/// refers to the value itself would quote it.
fn is_word_of_sentence(before: &str, value: &str, after: &str) -> bool {
    let Some(words) = before.strip_suffix(' ') else {
        return false;
    };

    let follows_word = words.ends_with(is_word_character) || words.ends_with(',');
    let is_lowercase = value.bytes().all(|byte| byte.is_ascii_lowercase());
    follows_word && is_lowercase && after.starts_with([' ', ',', ';', '.'])
}

/// Returns whether one word runs from the end of `left` into the start of `right`.
fn is_mid_word_boundary(left: &str, right: &str) -> bool {
    left.ends_with(is_word_character) && right.starts_with(is_word_character)
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Translates an offset in `line` to the corresponding offset after `ranges` are masked.
fn offset_after_masking(line: &str, ranges: &[Range<usize>], offset: usize) -> usize {
    // Mask only the text before the offset. Its new length is the new offset.
    let mut before = Vec::new();
    for range in ranges {
        if range.start < offset {
            before.push(range.start..range.end.min(offset));
        }
    }
    mask_ranges(&line[..offset], before).len()
}

/// Replaces each range by the mask. Ranges that overlap share one mask.
fn mask_ranges(text: &str, mut ranges: Vec<Range<usize>>) -> String {
    ranges.sort_by_key(|range| range.start);

    let mut masked = String::with_capacity(text.len());
    let mut copied_up_to = 0;
    for range in ranges {
        if range.start >= copied_up_to {
            masked += &text[copied_up_to..range.start];
            masked += MASK;
        }
        copied_up_to = copied_up_to.max(range.end);
    }
    masked + &text[copied_up_to..]
}
