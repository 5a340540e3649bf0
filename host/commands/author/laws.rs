//! What must hold for every fixture of every rule, whatever result it expects.

use anyhow::Result;

use super::archive::Files;
use super::fixture::Trial;
use crate::patch::blames_the_rule;

/// `run` tries the same rule on other files.
pub(super) fn broken(trial: &Trial, run: &dyn Fn(Files) -> Result<Trial>) -> Result<Vec<String>> {
    let mut broken = Vec::new();
    for report in [&trial.report, &trial.after] {
        broken.extend(
            report
                .not_inspected
                .iter()
                .filter(|gap| gap.crash)
                .map(|gap| gap.reason.clone()),
        );
        // The guard has parsed each patch's result, and looked in it for new errors and lost state.
        let reasons = report
            .findings
            .iter()
            .filter_map(|finding| Some((finding, finding.fix.reason.as_ref()?)));
        let refused = reasons.filter(|(_, reason)| blames_the_rule(reason));
        broken.extend(
            refused.map(|(finding, reason)| format!("{}:{}: {reason}", finding.path, finding.line)),
        );
        broken.dedup();
        if !broken.is_empty() {
            return Ok(broken);
        }
    }
    if let Some(patch) = trial.after.patches.first() {
        let rule = &patch.rule;
        return Ok(vec![format!(
            "a second run must change nothing, but {rule} still has a patch for the result"
        )]);
    }
    if trial.change.files.is_empty() {
        return Ok(broken);
    }
    for (path, after) in trial.change.files.iter().filter(|_| !trial.applied_unsafe) {
        let before = trial.before.get(path).map_or("", String::as_str);
        let lost = before
            .lines()
            .filter_map(comment)
            .find(|it| !after.contains(it));
        let lost = lost
            .filter(|_| !path.ends_with(crate::model::MIGRATIONS_FILE) && !path.ends_with(".md"));
        broken.extend(
            lost.map(|it| {
                format!("only an unsafe patch may lose a comment, but {path} lost `{it}`")
            }),
        );
    }
    let windows = run(trial
        .before
        .iter()
        .map(|(path, text)| (path.clone(), as_on_windows(path, text)))
        .collect())?;
    let differs = |(path, text): &(&String, &String)| {
        let other = windows
            .change
            .files
            .get(*path)
            .map(|it| it.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
        other.as_ref() != Some(text)
    };
    broken.extend(trial.change.files.iter().find(differs).map(|(path, _)| {
        format!(
            "{path} must change in the same way when it has CRLF and a byte order mark. Count in bytes, from the spans"
        )
    }));
    Ok(broken)
}

fn as_on_windows(path: &str, text: &str) -> String {
    match [".tf", ".tofu", ".yaml", ".yml"]
        .iter()
        .any(|ending| path.ends_with(ending))
    {
        true => format!("\u{feff}{}", text.replace('\n', "\r\n")),
        false => text.to_owned(),
    }
}

/// The comment that ends a line, in HCL or YAML.
fn comment(line: &str) -> Option<&str> {
    let starts = line.char_indices().map(|(at, _)| line.split_at(at));
    let mut comments = starts.filter(|(before, rest)| {
        (rest.starts_with('#') || rest.starts_with("//"))
            && before.chars().next_back().is_none_or(char::is_whitespace)
            && before.matches('"').count() % 2 == 0
    });
    comments.next().map(|(_, rest)| rest.trim_end())
}
