//! What a third party's edit can do though every block and value stays as it was.

use std::collections::{BTreeMap, BTreeSet};

use super::cleanup::PENDING_MARK;
use crate::model::{MIGRATIONS_FILE, Model, Role};
use crate::trust::hides_text;
use crate::workspace::path;

/// Starts the word of each comment that regraft obeys.
const DIRECTIVE: &str = "regraft:";

/// What no rule has a use for, as the end of a sentence about the rule.
pub fn forbidden(model: &Model, texts: &BTreeMap<String, String>) -> Option<String> {
    texts.iter().find_map(|(file, text)| {
        let before = model.tree.text(file);
        let hiding = |text: &str| -> BTreeSet<char> {
            text.replace("\r\n", "\n")
                .chars()
                .filter(|it| hides_text(*it) && !"\t\n".contains(*it))
                .collect()
        };
        if let Some(new) = hiding(text)
            .difference(&hiding(before.unwrap_or_default()))
            .next()
        {
            return Some(format!(
                "writes {} into {file}, a character that can hide text",
                new.escape_unicode()
            ));
        }
        let twin = format!(
            "{}.tf",
            file.strip_suffix(".tofu").filter(|_| before.is_none())?
        );
        let hides = model.tree.get(&twin).is_some()
            || texts.contains_key(&twin)
            || path::name(&twin) == MIGRATIONS_FILE;
        hides.then(|| format!("creates {file}, for which OpenTofu would pass over {twin}"))
    })
}

/// How a Terraform file's new text steers regraft or the engine, as the end of a sentence about the rule.
pub fn steering(model: &Model, file: &str, text: &str) -> Option<String> {
    let Some(before) = model.tree.text(file) else {
        // It may take the place of a file that is generated later.
        return Some(format!("adds {file} to the code"));
    };
    let (before, after) = (directives(before), directives(text));
    // This one only holds an upgrade back.
    let mut added = after
        .difference(&before)
        .filter(|(line, _)| !line.starts_with(PENDING_MARK));
    let (line, _) = before.difference(&after).next().or_else(|| added.next())?;
    let word = line
        .split_once(DIRECTIVE)?
        .1
        .split(|it: char| !it.is_ascii_alphabetic())
        .next()?;
    Some(format!(
        "changes a `{DIRECTIVE}{word}` comment in {file}, which regraft obeys"
    ))
}

/// Each line with a directive, and the number of lines of code above it, which tells what it is about.
fn directives(text: &str) -> BTreeSet<(&str, usize)> {
    let (mut found, mut code_above) = (BTreeSet::new(), 0);
    for line in text.trim_start_matches('\u{feff}').lines().map(str::trim) {
        found.extend(line.contains(DIRECTIVE).then_some((line, code_above)));
        code_above += usize::from(!is_comment(line) && !line.is_empty());
    }
    found
}

/// A Terraform file that has a string in which a path to this Markdown file may end, as for `file` or `fileset`.
pub fn reader_of<'m>(model: &'m Model, file: &str) -> Option<&'m str> {
    let endings = [
        format!("{}\"", path::name(file)),
        "*.md\"".to_owned(),
        "}.md\"".to_owned(),
    ];
    let names_it =
        |line: &str| !is_comment(line) && endings.iter().any(|ending| line.contains(ending));
    let mut code = model
        .tree
        .iter()
        .filter(|(path, _)| Role::of(path).is_some_and(Role::is_code));
    let reads = |text: &str| text.contains(".md\"") && text.lines().any(names_it);
    code.find(|(_, source)| source.text().is_ok_and(reads))
        .map(|(path, _)| path)
}

fn is_comment(line: &str) -> bool {
    ["#", "//"]
        .iter()
        .any(|opener| line.trim_start().starts_with(opener))
}
