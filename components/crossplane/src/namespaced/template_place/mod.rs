//! Reports lines of go-templating or KCL code that need a manual change in the composition's
//! namespaced copy (its *twin*).
//!
//! regraft only rewrites code where the result is known to be correct. Before the twin exists, this
//! rule does a trial rewrite and reports the remaining lines in the old source. Afterwards, it
//! reports them in the twin itself.

mod manual_lines;

use crate::manifests::NEW_SUFFIX;
use crate::manifests::kinds::Kinds;
use crate::manifests::object::Object;
use regraft_sdk::{Finding, Fix, Severity};

use super::api::LegacyApi;
use super::step_sources::{CodeFragment, find_fragments};
use super::{Migration, rewrite_code};
use crate::composition;

pub const ID: &str = "crossplane/template-place";
pub const PAGE: &str = include_str!("template_place.md");

/// The maximum number of characters of a line to quote in a message.
const MAX_QUOTE_LENGTH: usize = 80;

pub(super) fn check(
    migration: &Migration,
    api: &LegacyApi,
    old: &Object,
    findings: &mut Vec<Finding>,
) {
    if let Some(twin) = find_twin(migration, api, old) {
        for fragment in find_fragments(migration.repository, twin) {
            report_lines(&migration.kinds, &fragment, fragment.code(), findings);
        }
        return;
    }

    for fragment in find_fragments(migration.repository, old) {
        // Ignore errors here, because `legacy-api` reports code that cannot be rewritten.
        if let Ok(new_code) =
            rewrite_code::rewrite(migration, api, fragment.code(), fragment.language)
        {
            report_lines(&migration.kinds, &fragment, &new_code.text, findings);
        }
    }
}

/// Returns the twin of the composition `old`, if the repository already contains it.
fn find_twin<'r>(migration: &Migration<'r>, api: &LegacyApi, old: &Object) -> Option<&'r Object> {
    if !migration.apis.has_twin_composition(api, old) {
        return None;
    }

    let name = old.name() + NEW_SUFFIX;
    composition::all(migration.repository)
        .find(|new| new.name() == name && composition::composite_type(new).group == api.new_group)
}

/// Reports the lines of `new_code` that need a manual change. Each finding is located by searching
/// `fragment` for the text of the line.
fn report_lines(
    kinds: &Kinds,
    fragment: &CodeFragment,
    new_code: &str,
    findings: &mut Vec<Finding>,
) {
    let file = &fragment.file;
    let mut search_start = fragment.range.start;

    for line in manual_lines::find(kinds, new_code) {
        let range = match file.text[search_start..fragment.range.end].find(line.text) {
            Some(offset) => {
                let start = search_start + offset;
                search_start = start + line.text.len();
                start..search_start
            }
            // Fall back to the start of the fragment, for example when the source is a single
            // escaped string whose lines do not appear verbatim in the file.
            None => fragment.range.start..fragment.range.start,
        };

        findings.push(Finding::new(
            ID,
            Severity::Warning,
            file.location(range),
            message(line.text),
            Fix::Manual(line.step),
        ));
    }
}

fn message(line: &str) -> String {
    let quote: String = line.chars().take(MAX_QUOTE_LENGTH).collect();
    format!("`{quote}` is left for you in the namespaced twin of this source.")
}
