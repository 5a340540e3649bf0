//! Review comments on the lines of a pull request's diff that have new findings.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::api::{Api, Cause, Failure};
use super::comment::{Comment, Identity};
use super::context::Pull;
use super::suggestion::{self, Suggestion};
use crate::report::escape::{code, fenced, prose};
use crate::report::markdown::fix_command;
use crate::report::unified::{self, Line};
use crate::report::{Finding, Report, Safety, counted};

/// More would trip GitHub's abuse limits, and bury the review. The scorecard has the rest.
const MOST_COMMENTS: usize = 30;
const KIND: &str = "finding";

pub struct Review<'a> {
    pub api: &'a Api,
    pub identity: &'a Identity,
    pub pull: &'a Pull,
    pub exact: &'a Report,
    pub masked: &'a Report,
    /// The blob id of a file as it was checked.
    pub blob: &'a dyn Fn(&str) -> Option<String>,
}

#[derive(Deserialize)]
struct File {
    filename: String,
    sha: Option<String>,
    /// Absent for a binary or very large file.
    patch: Option<String>,
}

/// What one finding's comment says, and where it can go.
struct Note<'a> {
    finding: &'a Finding,
    lines: Option<RangeInclusive<usize>>,
    /// It replaces exactly `lines`.
    suggestion: Option<Suggestion>,
}

impl Review<'_> {
    /// Gives the number of comments that it added.
    pub fn publish(&self) -> Result<usize, Failure> {
        let comments = self.comments()?;
        let notes = self.notes()?;
        let commented = self.revise(&comments, &notes)?;
        let standing = notes
            .iter()
            .filter(|note| commented.contains(&*note.finding.fingerprint))
            .count();
        let missing: Vec<_> = (notes
            .iter()
            .filter(|note| !commented.contains(&*note.finding.fingerprint)))
        .filter_map(|note| Some((note, self.placed(note)?)))
        .take(MOST_COMMENTS.saturating_sub(standing))
        .collect();
        let Some((first, _)) = missing.first() else {
            return Ok(0);
        };
        let review = json!({
            "commit_id": *self.pull.head.sha,
            "event": "COMMENT",
            "body": format!("regraft has {} on these lines.", counted(missing.len(), "new finding")),
            "comments": missing.iter().map(|(_, comment)| comment).collect::<Vec<_>>(),
        });
        // A review lands whole, so one of its comments shows that it did.
        let is_first = |comment: &Comment| {
            self.identity.claim(KIND, comment) == Some(&first.finding.fingerprint)
        };
        let find = || Ok(self.comments()?.iter().any(is_first).then_some(IgnoredAny));
        self.api.create(
            &format!("pulls/{}/reviews", self.pull.number),
            &review,
            find,
        )?;
        Ok(missing.len())
    }

    fn comments(&self) -> Result<Vec<Comment>, Failure> {
        self.api
            .list(&format!("pulls/{}/comments", self.pull.number))
    }

    /// Brings earlier comments up to date, and gives their fingerprints.
    fn revise<'a>(
        &self,
        comments: &'a [Comment],
        notes: &[Note],
    ) -> Result<HashSet<&'a str>, Failure> {
        let answered: HashSet<_> = comments
            .iter()
            .filter_map(|comment| comment.in_reply_to_id)
            .collect();
        let mut commented = HashSet::new();
        for comment in comments
            .iter()
            .filter(|comment| comment.in_reply_to_id.is_none())
        {
            let Some(fingerprint) = self.identity.claim(KIND, comment) else {
                continue;
            };
            commented.insert(fingerprint);
            let silenced = self
                .masked
                .silenced
                .iter()
                .find(|it| it.fingerprint.as_deref() == Some(fingerprint));
            let body = match notes
                .iter()
                .find(|note| note.finding.fingerprint == fingerprint)
            {
                // A suggestion is withdrawn once it is no longer the whole patch, or no longer on the right lines.
                Some(note) => {
                    let lines = comment
                        .line
                        .map(|last| comment.start_line.unwrap_or(last)..=last);
                    Some(self.body(
                        note,
                        lines == note.lines && comment.path.as_ref() == Some(&note.finding.path),
                    ))
                }
                // After a crash, a finding that is missing may still be there.
                None if self.masked.crashed() => continue,
                None if silenced.is_some() => silenced.map(|it| {
                    format!(
                        "{}⚠️ {}",
                        self.identity.marker(KIND, fingerprint),
                        prose(&it.sentence())
                    )
                }),
                None if answered.contains(&comment.id) => {
                    Some(self.identity.marker(KIND, fingerprint) + "✅ Fixed.")
                }
                None => None,
            };
            let route = format!("pulls/comments/{}", comment.id);
            let outcome = match body {
                Some(body) if comment.body.as_ref() == Some(&body) => continue,
                Some(body) => {
                    self.api
                        .send::<IgnoredAny>(Method::PATCH, &route, Some(&json!({"body": body})))
                }
                None => self.api.send(Method::DELETE, &route, None),
            };
            outcome.map(drop).or_else(|failure| {
                if failure.cause == Cause::NotFound {
                    Ok(())
                } else {
                    Err(failure)
                }
            })?;
        }
        Ok(commented)
    }

    /// One for each new finding, the worst first.
    fn notes(&self) -> Result<Vec<Note<'_>>, Failure> {
        let mut seen = HashSet::new();
        let mut findings: Vec<_> = self
            .masked
            .findings
            .iter()
            .filter(|it| it.new && seen.insert(&it.fingerprint))
            .collect();
        findings.sort_by_key(|finding| Reverse(finding.severity));
        let hunks = self.hunks(&findings)?;
        let mut notes: Vec<Note> = Vec::new();
        for finding in findings {
            let hunks = hunks.get(&finding.path).map_or(&[][..], Vec::as_slice);
            let suggestion = (!hunks.is_empty())
                .then(|| self.suggestion(finding, hunks, &notes))
                .flatten();
            let first_in_diff = hunks.iter().find_map(|hunk| {
                let line = finding.line.max(*hunk.start());
                (line <= finding.end_line.max(finding.line) && hunk.contains(&line))
                    .then_some(line..=line)
            });
            notes.push(Note {
                finding,
                lines: suggestion
                    .as_ref()
                    .map(|it| it.first..=it.last)
                    .or(first_in_diff),
                suggestion,
            });
        }
        Ok(notes)
    }

    /// The lines that take a comment, in the files that have findings.
    fn hunks(
        &self,
        findings: &[&Finding],
    ) -> Result<HashMap<String, Vec<RangeInclusive<usize>>>, Failure> {
        let paths: HashSet<_> = findings.iter().map(|finding| &finding.path).collect();
        if paths.is_empty() {
            return Ok(HashMap::new());
        }
        let files: Vec<File> = self
            .api
            .list(&format!("pulls/{}/files", self.pull.number))?;
        // Comments count the head's lines. The merge commit that was checked may have others.
        let is_as_checked =
            |file: &File| file.sha.is_some() && file.sha == (self.blob)(&file.filename);
        let files = files
            .into_iter()
            .filter(|file| paths.contains(&file.filename) && is_as_checked(file));
        let hunks = files.map(|file| {
            let hunks =
                unified::lines(file.patch.as_deref().unwrap_or_default()).filter_map(|line| {
                    match line {
                        Line::Hunk(_, hunk) if hunk.new.1 > 0 => {
                            Some(hunk.new.0..=hunk.new.0.saturating_add(hunk.new.1 - 1))
                        }
                        _ => None,
                    }
                });
            (file.filename.clone(), hunks.collect())
        });
        Ok(hunks.collect())
    }

    fn suggestion(
        &self,
        finding: &Finding,
        hunks: &[RangeInclusive<usize>],
        earlier: &[Note],
    ) -> Option<Suggestion> {
        let it = suggestion::of(
            self.exact.patch_of(finding)?,
            self.masked.patch_of(finding)?,
        )?;
        let in_one_hunk = hunks
            .iter()
            .any(|hunk| hunk.contains(&it.first) && hunk.contains(&it.last));
        let mut others = earlier.iter().filter_map(|note| note.suggestion.as_ref());
        let overlaps = others
            .any(|other| other.path == it.path && other.first <= it.last && it.first <= other.last);
        (it.path == finding.path && in_one_hunk && !overlaps).then_some(it)
    }

    fn placed(&self, note: &Note) -> Option<Value> {
        let (first, last) = note.lines.clone()?.into_inner();
        let mut comment = json!({"path": note.finding.path, "line": last, "side": "RIGHT", "body": self.body(note, true)});
        if first < last {
            (comment["start_line"], comment["start_side"]) = (first.into(), "RIGHT".into());
        }
        Some(comment)
    }

    fn body(&self, note: &Note, may_suggest: bool) -> String {
        let finding = note.finding;
        let advice = match (
            note.suggestion.as_ref().filter(|_| may_suggest),
            self.masked.patch_of(finding),
        ) {
            (Some(suggestion), _) => format!(
                "This is the whole patch:\n\n{}",
                fenced("suggestion", &suggestion.text)
            ),
            (None, Some(patch)) => {
                let caution = if patch.safety == Safety::Unsafe {
                    "Its patch is **unsafe**, so judge it first. "
                } else {
                    ""
                };
                format!(
                    "{caution}To apply the whole patch:\n\n{}",
                    fenced("sh", &fix_command(self.masked, patch))
                )
            }
            (None, None) => prose(finding.fix.reason.as_deref().unwrap_or_default()),
        };
        let marker = self.identity.marker(KIND, &finding.fingerprint);
        let heading = format!("**{}** {}", finding.severity.name(), code(&finding.rule));
        format!("{marker}{heading}: {}\n\n{advice}", prose(&finding.message))
            .trim_end()
            .to_owned()
    }
}
