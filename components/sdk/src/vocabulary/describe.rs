//! The rules and successors that a table stands for.

use std::collections::{BTreeMap, BTreeSet};

use super::entry::{Entry, Operation, Safety, split_last};
use super::pending::MARK;
use super::table::{Head, SameEffect, Table};
use crate::{Description, FirstUpdate, Interest, Risk, RuleInfo, Successor, TypeInterest};

pub const OLD_ARGUMENT: &str = "old-argument";
pub const OLD_REFERENCE: &str = "old-reference";
pub const OLD_TYPE: &str = "old-type";
pub const MISSING_ARGUMENT: &str = "missing-argument";
pub const INLINE_RESOURCE: &str = "inline-resource";
pub const PENDING_STEP: &str = "pending-step";
pub const OLD_CONSTRAINT: &str = "old-constraint";

const PAGES: [(&str, &str); 7] = [
    (INLINE_RESOURCE, include_str!("pages/inline-resource.md")),
    (MISSING_ARGUMENT, include_str!("pages/missing-argument.md")),
    (OLD_ARGUMENT, include_str!("pages/old-argument.md")),
    (OLD_CONSTRAINT, include_str!("pages/old-constraint.md")),
    (OLD_REFERENCE, include_str!("pages/old-reference.md")),
    (OLD_TYPE, include_str!("pages/old-type.md")),
    (PENDING_STEP, include_str!("pages/pending-step.md")),
];

impl Table {
    /// Lists only the rules that the table's entries can raise.
    pub fn describe(&self) -> Description {
        let contents = self.contents();
        let head = &contents.head;
        let mut raised: Vec<&str> = head
            .versioned
            .then_some(OLD_CONSTRAINT)
            .into_iter()
            .collect();
        let mut successors = Vec::new();
        let mut rows = first_update_rows(head);
        add_same_effect_rows(head, &mut rows);
        let mut words = BTreeMap::<String, BTreeSet<String>>::new();
        for (target, entries) in contents.all() {
            for entry in &entries {
                words
                    .entry(target.to_string())
                    .or_default()
                    .extend(entry.telltales());
                if let (Operation::Retype { to, .. }, Some(_)) = (&entry.operation, entry.removed) {
                    words.entry(to.clone()).or_default().insert(MARK.to_owned());
                }
                if !target.starts_with("data.") {
                    add_import_rows(&target, entry, &mut rows);
                    if let Some((new_type, telltales)) = entry.telltales_of_import() {
                        words
                            .entry(new_type.to_owned())
                            .or_default()
                            .extend(telltales);
                    }
                }
                raised.push(entry.rule());
                raised.extend(entry.concerns_references().then_some(OLD_REFERENCE));
                raised.extend(
                    (entry.removes_type() && !target.starts_with("data.")).then_some(PENDING_STEP),
                );
                successors.extend(successor(&head.provider, &target, entry));
            }
        }
        let rules = PAGES
            .iter()
            .filter(|(rule, _)| raised.contains(rule))
            .map(|(rule, page)| {
                RuleInfo::new(
                    &format!("{}/{rule}", head.name),
                    &page.replace("PROVIDER", head.provider_name()),
                )
            });
        let needed = |words: BTreeSet<String>| {
            if words.contains("") {
                Vec::new()
            } else {
                Vec::from_iter(words)
            }
        };
        let types = words
            .into_iter()
            .map(|(target, words)| (target, needed(words)))
            .collect();
        let interest = Interest::Types(TypeInterest {
            provider: head.provider.clone(),
            types,
        });
        let first_updates = head.first_updates.iter().map(|it| FirstUpdate {
            provider: head.provider.clone(),
            major: it.major,
            resource_type: it.resource_type.clone(),
            placeholders: it.placeholders.clone(),
            unknown: it.unknown.clone(),
        });
        // The host names an upgrade that goes beyond these majors as not checked.
        let span = head.majors.iter().min().zip(head.majors.iter().max());
        let majors = span.map(|(first, last)| {
            (
                "provider-majors".to_owned(),
                format!("{} {first} {last}", head.provider),
            )
        });
        Description {
            tables: majors
                .into_iter()
                .chain(rows.into_iter().map(|(name, text)| (name.to_owned(), text)))
                .collect(),
            successors,
            first_updates: first_updates.collect(),
            sensitive_arguments: head.sensitive.clone(),
            ..Description::new(&head.name, vec![interest], rules.collect())
        }
    }
}

impl Head {
    /// As `--to` names it.
    pub fn provider_name(&self) -> &str {
        self.provider.rsplit('/').next().unwrap_or_default()
    }
}

impl Entry {
    /// The rule that reports it in a block.
    pub fn rule(&self) -> &'static str {
        match self.operation {
            Operation::Ensure { .. } => MISSING_ARGUMENT,
            Operation::Reference { .. } => OLD_REFERENCE,
            Operation::Extract { .. } => INLINE_RESOURCE,
            _ if self.path.is_empty() => OLD_TYPE,
            _ => OLD_ARGUMENT,
        }
    }

    /// Code that it can report holds one of these words. The empty word is in any code.
    fn telltales(&self) -> Vec<String> {
        let (parent, name) = self.parent_and_name();
        match &self.operation {
            Operation::Ensure { .. } => vec![split_last(parent).1.to_owned()],
            // `ignore_changes` may name only the block that a value leaves, or an argument that goes with it.
            Operation::Move { to, also_drop, .. } => {
                let is_left = !parent.is_empty() && to.iter().any(|to| !to.starts_with(parent));
                let others = also_drop
                    .iter()
                    .map(String::as_str)
                    .chain(is_left.then_some(parent));
                others
                    .map(|path| split_last(path).1)
                    .chain([name])
                    .map(str::to_owned)
                    .collect()
            }
            _ => vec![name.to_owned()],
        }
    }

    /// The new type of a `retype`, and the words of which a resource must hold one for its import to need a note.
    fn telltales_of_import(&self) -> Option<(&str, Vec<String>)> {
        let Operation::Retype {
            to,
            id: Some(_),
            import,
            ..
        } = &self.operation
        else {
            return None;
        };
        let mut words: Vec<String> = import
            .updates
            .iter()
            .chain(&import.unread)
            .map(|path| split_last(path).1.to_owned())
            .collect();
        if self.safety == Safety::Unsafe || !import.altered.is_empty() {
            words.push(String::new());
        }
        (!words.is_empty()).then_some((to, words))
    }

    pub fn removes_type(&self) -> bool {
        self.path.is_empty() && self.removed.is_some() && self.when.is_empty()
    }
}

/// The text of each table that the host reads to judge a plan or a state. `docs/sdk.md` gives their columns.
type Rows = BTreeMap<&'static str, String>;

fn add_row(rows: &mut Rows, table: &'static str, columns: &[&str]) {
    *rows.entry(table).or_default() += &(columns.join(" ") + "\n");
}

fn add_import_rows(target: &str, entry: &Entry, rows: &mut Rows) {
    match &entry.operation {
        Operation::Retype {
            to, id: Some(id), ..
        } => add_row(rows, "import-ids", &[target, to, id]),
        Operation::Extract { to, import, .. } => {
            import
                .updates
                .iter()
                .for_each(|path| add_row(rows, "import-updates", &[to, path]));
        }
        _ => {}
    }
}

fn first_update_rows(head: &Head) -> Rows {
    let mut rows = Rows::new();
    for update in &head.first_updates {
        for argument in &update.unstored {
            add_row(
                &mut rows,
                "unstored-arguments",
                &[&update.resource_type, argument],
            );
        }
        for argument in &update.resent {
            add_row(
                &mut rows,
                "resent-arguments",
                &[&update.resource_type, argument],
            );
        }
        for (kind, lists) in [("list", &update.lists), ("set", &update.sets)] {
            for (list, name) in lists {
                add_row(
                    &mut rows,
                    "named-items",
                    &[&update.resource_type, list, name, kind],
                );
            }
        }
    }
    rows
}

fn add_same_effect_rows(head: &Head, rows: &mut Rows) {
    for effect in &head.same_effects {
        let SameEffect {
            path,
            changed,
            from,
            to,
            with,
            without,
            ..
        } = effect;
        // The neighbours are plain words, so Rust quotes them as JSON does.
        let values =
            format!(r#"{{"from":{from},"to":{to},"with":{with:?},"without":{without:?}}}"#);
        for kind in &effect.resource_types {
            add_row(
                rows,
                "same-effects",
                &[kind, path, &head.provider, &changed.to_string(), &values],
            );
        }
    }
}

fn successor(provider: &str, target: &str, entry: &Entry) -> Option<Successor> {
    let Operation::Retype {
        to, moved, import, ..
    } = &entry.operation
    else {
        return None;
    };
    let data = target.starts_with("data.");
    Some(Successor {
        provider: provider.to_owned(),
        data,
        old_type: target.trim_start_matches("data.").to_owned(),
        new_type: to.clone(),
        since: entry
            .floor()
            .map_or("0.0.0".to_owned(), |release| release.version().to_string()),
        moved_since: moved.map(|release| release.version().to_string()),
        // A table's import id need not be the `id` attribute, so it goes with each patch instead.
        id: None,
        unique_attribute: None,
        defaults: Vec::new(),
        schema_versions: None,
        required: Vec::new(),
        risk: if data { Risk::None } else { Risk::Medium },
        expected_updates: if data {
            Vec::new()
        } else {
            import.updates.clone()
        },
    })
}
