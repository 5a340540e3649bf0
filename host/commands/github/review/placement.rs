//! Chooses the lines that each new finding's review comment is attached to.
//!
//! GitHub only accepts review comments on lines that appear in the pull request's diff. If a
//! finding's patch can be offered as a suggested change, the comment covers the lines that it
//! replaces. Otherwise, the comment is attached to the first of the finding's lines in the diff.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use serde::Deserialize;

use super::suggestion::{Suggestion, suggest};
use crate::commands::github::api::ApiError;
use crate::commands::github::posting::Posting;
use crate::report::Finding;
use crate::report::unified::{self, Line};

/// A range of line numbers in the head's version of a file.
type Lines = RangeInclusive<usize>;

/// The location of one finding's review comment.
pub(super) struct Placement<'a> {
    pub finding: &'a Finding,
    /// The lines to comment on, or `None` if the diff contains none of the finding's lines.
    pub lines: Option<Lines>,
    /// The finding's patch, as a replacement for exactly those lines.
    pub suggestion: Option<Suggestion>,
}

/// A changed file, as returned by the pull request API.
#[derive(Deserialize)]
struct ChangedFile {
    filename: String,
    /// The id of the file's blob in the head commit.
    sha: Option<String>,
    /// The file's diff, which is absent for a binary or very large file.
    patch: Option<String>,
}

/// Returns a placement for each new finding, deduplicated by fingerprint and sorted with the most
/// severe first.
pub(super) fn place_new_findings<'a>(
    posting: &Posting<'a>,
) -> Result<Vec<Placement<'a>>, ApiError> {
    let mut fingerprints = HashSet::new();
    let mut findings = Vec::new();
    for finding in &posting.masked.findings {
        if finding.new && fingerprints.insert(&finding.fingerprint) {
            findings.push(finding);
        }
    }
    findings.sort_by_key(|finding| Reverse(finding.severity));

    let hunks_by_file = fetch_hunks(posting, &findings)?;

    let mut placements = Vec::new();
    for finding in findings {
        let hunks = match hunks_by_file.get(&finding.path) {
            Some(hunks) => hunks.as_slice(),
            None => &[],
        };
        let suggestion = find_suggestion(posting, finding, hunks, &placements);
        let lines = match &suggestion {
            Some(suggestion) => Some(suggestion.first_line..=suggestion.last_line),
            None => first_line_in_diff(finding, hunks),
        };
        placements.push(Placement {
            finding,
            lines,
            suggestion,
        });
    }
    Ok(placements)
}

/// Fetches the line ranges that can be commented on, for each file that has findings.
fn fetch_hunks(
    posting: &Posting,
    findings: &[&Finding],
) -> Result<HashMap<String, Vec<Lines>>, ApiError> {
    let mut hunks_by_file = HashMap::new();
    if findings.is_empty() {
        return Ok(hunks_by_file);
    }

    let paths: HashSet<&String> = findings.iter().map(|finding| &finding.path).collect();
    let route = format!("pulls/{}/files", posting.pull.number);
    for file in posting.checkout.api.list::<ChangedFile>(&route)? {
        if paths.contains(&file.filename) && matches_checked_version(posting, &file) {
            let hunks = parse_hunks(&file.patch.unwrap_or_default());
            hunks_by_file.insert(file.filename, hunks);
        }
    }
    Ok(hunks_by_file)
}

/// Returns whether a file has the same contents in the pull request's head as in the version that
/// was checked.
///
/// Comments use the head's line numbers, which may differ from those of a merge commit.
fn matches_checked_version(posting: &Posting, file: &ChangedFile) -> bool {
    let Some(head_blob) = &file.sha else {
        return false;
    };

    let checkout = posting.checkout;
    // Both commands print a blob id: of the file in the commit, or of the file on disk.
    let checked_blob = match posting.checked_commit {
        Some(commit) => checkout.git(&["rev-parse", &format!("{commit}:{}", file.filename)]),
        None => checkout.git(&["hash-object", "--", &file.filename]),
    };
    checked_blob.is_ok_and(|blob| blob == *head_blob)
}

/// Returns the range of lines that each hunk covers in the new file. For example:
///
/// ```text
/// @@ -4,2 +4,3 @@   ->   4..=6
/// ```
fn parse_hunks(diff: &str) -> Vec<Lines> {
    let mut hunks = Vec::new();
    for line in unified::lines(diff) {
        if let Line::Hunk(_, hunk) = line {
            let (start, count) = hunk.new;
            // A hunk such as `@@ -4,2 +3,0 @@` only deletes, and has no line in the new file.
            if count > 0 {
                hunks.push(start..=start.saturating_add(count - 1));
            }
        }
    }
    hunks
}

/// Converts a finding's patch to a suggested change, provided that it fits within one hunk and does
/// not overlap a suggestion in `placed`.
fn find_suggestion(
    posting: &Posting,
    finding: &Finding,
    hunks: &[Lines],
    placed: &[Placement],
) -> Option<Suggestion> {
    if hunks.is_empty() {
        return None;
    }

    let exact = posting.exact.patch_of(finding)?;
    let masked = posting.masked.patch_of(finding)?;
    let suggestion = suggest(exact, masked)?;
    if suggestion.path != finding.path || !hunks.iter().any(|hunk| suggestion.fits_in_lines(hunk)) {
        return None;
    }

    for placement in placed {
        if let Some(other) = &placement.suggestion
            && other.overlaps(&suggestion)
        {
            return None;
        }
    }
    Some(suggestion)
}

/// Returns the first of a finding's lines that the diff shows.
fn first_line_in_diff(finding: &Finding, hunks: &[Lines]) -> Option<Lines> {
    let last_line = finding.end_line.max(finding.line);
    for hunk in hunks {
        let line = finding.line.max(*hunk.start());
        if line <= last_line && hunk.contains(&line) {
            return Some(line..=line);
        }
    }
    None
}
