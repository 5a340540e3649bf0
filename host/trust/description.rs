//! Sanitizes and restricts the metadata that a third-party component declares about itself.
//!
//! The catalog calls [`confine`] when it loads a component, before any of its names, summaries or
//! help pages can be printed.

use super::{Trust, sanitize};
use crate::lift::Identities;
use crate::rules::Declarations;
use crate::rules::wit::catalog::{Description, Interest};
use crate::rules::wit::knowledge::UpgradeSubject;

/// The maximum length of a name or summary, in characters.
pub const LONGEST_SUMMARY: usize = 300;

/// Sanitizes all text in a third party's declarations so that it is safe to print.
///
/// Also removes an untrusted component's expected updates for the resource types in `known`, which
/// earlier components declared. Otherwise it could make unwanted plan changes to those types look
/// expected.
pub fn confine(declarations: &mut Declarations, trust: Trust, known: &Identities) {
    for line in one_line_texts(declarations) {
        *line = sanitize(line, LONGEST_SUMMARY);
    }

    let description = &mut declarations.description;
    for rule in &mut description.rules {
        sanitize_lines(&mut rule.page);
    }
    for (_, table) in &mut description.tables {
        sanitize_lines(table);
    }

    if trust == Trust::Untrusted {
        for entry in &mut description.successors {
            if known.contains_key(&entry.old_type) || known.contains_key(&entry.new_type) {
                entry.expected_updates.clear();
            }
        }
    }
}

fn sanitize_lines(text: &mut String) {
    let lines = text.lines().map(|line| sanitize(line, usize::MAX) + "\n");
    *text = lines.collect();
}

/// Lists the names and summaries, which messages may quote.
fn one_line_texts(declarations: &mut Declarations) -> Vec<&mut String> {
    let mut texts = description_texts(&mut declarations.description);
    for upgrade in &mut declarations.upgrades {
        let (UpgradeSubject::Provider(name) | UpgradeSubject::Module(name)) = &mut upgrade.subject;
        texts.push(name);
    }
    for info in &mut declarations.replacements {
        texts.extend([
            &mut info.provider,
            &mut info.resource_type,
            &mut info.release,
        ]);
        texts.extend(info.arguments.iter_mut().map(|argument| &mut argument.path));
    }
    texts
}

fn description_texts(description: &mut Description) -> Vec<&mut String> {
    let mut texts = vec![&mut description.name];
    for rule in &mut description.rules {
        texts.extend([&mut rule.id, &mut rule.summary]);
    }
    for setting in &mut description.settings {
        texts.extend([&mut setting.key, &mut setting.summary]);
        texts.extend(&mut setting.values);
    }
    for interest in &mut description.interests {
        texts.extend(interest_texts(interest));
    }

    for entry in &mut description.successors {
        texts.extend([
            &mut entry.provider,
            &mut entry.old_type,
            &mut entry.new_type,
        ]);
        texts.push(&mut entry.since);
        texts.extend(
            entry
                .moved_since
                .iter_mut()
                .chain(&mut entry.unique_attribute),
        );
        texts.extend(&mut entry.expected_updates);
    }
    for update in &mut description.first_updates {
        texts.extend([&mut update.provider, &mut update.resource_type]);
        texts.extend(update.placeholders.iter_mut().map(|(name, _)| name));
        texts.extend(&mut update.unknown);
    }
    for schema in &mut description.schemas {
        texts.extend([&mut schema.provider, &mut schema.since]);
    }
    texts
}

fn interest_texts(interest: &mut Interest) -> Vec<&mut String> {
    match interest {
        Interest::Terraform => Vec::new(),
        Interest::Provider(source) => vec![source],
        Interest::Types(types) => vec![&mut types.provider],
        Interest::Files(files) => files.marker.iter_mut().chain([&mut files.glob]).collect(),
        Interest::Repository(files) => {
            let globs = files.globs.iter_mut().chain(&mut files.other_globs);
            globs.chain(&mut files.markers).collect()
        }
    }
}
