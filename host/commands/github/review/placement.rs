//! Decides on which lines each new finding's comment can go.
//!
//! GitHub takes a review comment only on lines that the pull request's diff shows.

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

/// Where one finding's comment goes.
pub(super) struct Placement<'a> {
    pub finding: &'a Finding,
    /// `None` if the diff shows no line of the finding.
    pub lines: Option<Lines>,
    /// The finding's patch, as a replacement for exactly those lines.
    pub suggestion: Option<Suggestion>,
}

/// What the API says of one file in a pull request.
#[derive(Deserialize)]
struct File {
    filename: String,
    /// The id of its blob in the head.
    sha: Option<String>,
    /// Its diff, which is absent for a binary or very large file.
    patch: Option<String>,
}

/// Places each new finding once, the most severe first.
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

/// Fetches the lines that can take a comment, for each file that has findings.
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
    for file in posting.checkout.api.list::<File>(&route)? {
        if paths.contains(&file.filename) && is_as_checked(posting, &file) {
            let hunks = parse_hunks(&file.patch.unwrap_or_default());
            hunks_by_file.insert(file.filename, hunks);
        }
    }
    Ok(hunks_by_file)
}

/// Returns whether the head's version of a file is the one that was checked.
///
/// Comments count the head's lines. The merge commit that was checked may have others.
fn is_as_checked(posting: &Posting, file: &File) -> bool {
    let Some(head_blob) = &file.sha else {
        return false;
    };

    let checkout = posting.checkout;
    let checked_blob = match posting.checked_commit {
        Some(commit) => checkout.git(&["rev-parse", &format!("{commit}:{}", file.filename)]),
        None => checkout.git(&["hash-object", "--", &file.filename]),
    };
    checked_blob.is_ok_and(|blob| blob == *head_blob)
}

/// Returns the lines of the new file that each hunk of a diff shows.
fn parse_hunks(diff: &str) -> Vec<Lines> {
    let mut hunks = Vec::new();
    for line in unified::lines(diff) {
        if let Line::Hunk(_, hunk) = line {
            let (start, count) = hunk.new;
            if count > 0 {
                hunks.push(start..=start.saturating_add(count - 1));
            }
        }
    }
    hunks
}

/// Returns a finding's patch as a suggestion, if it fits in one hunk and overlaps no other.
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
    if suggestion.path != finding.path || !hunks.iter().any(|hunk| suggestion.lies_in(hunk)) {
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
