//! Builds the description that a provider's table gives the host when it is loaded.
//!
//! The description lists the rules that the table's entries can report, and the *successors*:
//! resource types that replace older ones. It also has the *interest*: the types and keywords that
//! a directory must contain for the host to run this table on it.

use std::collections::{BTreeMap, BTreeSet};

use super::entry::{Entry, Operation, Retype, Safety, names, split_last};
use super::host_rows::HostRows;
use super::table::{Contents, Head, Table};
use crate::{
    Description, FirstUpdate, Interest, PENDING_MARK, Risk, RuleInfo, Successor, TypeInterest,
    UpgradeInfo, UpgradeStep, UpgradeSubject, declare_constraint_rule, declare_upgrade, stop,
};

pub const OLD_ARGUMENT: &str = "old-argument";
pub const OLD_REFERENCE: &str = "old-reference";
pub const OLD_TYPE: &str = "old-type";
pub const MISSING_ARGUMENT: &str = "missing-argument";
pub const INLINE_RESOURCE: &str = "inline-resource";
pub const PENDING_STEP: &str = "pending-step";
pub const OLD_CONSTRAINT: &str = "old-constraint";

/// Each rule that a table can have, and its page. `PROVIDER` there stands for the provider's name.
const PAGES: [(&str, &str); 7] = [
    (INLINE_RESOURCE, include_str!("pages/inline-resource.md")),
    (MISSING_ARGUMENT, include_str!("pages/missing-argument.md")),
    (OLD_ARGUMENT, include_str!("pages/old-argument.md")),
    (OLD_CONSTRAINT, include_str!("pages/old-constraint.md")),
    (OLD_REFERENCE, include_str!("pages/old-reference.md")),
    (OLD_TYPE, include_str!("pages/old-type.md")),
    (PENDING_STEP, include_str!("pages/pending-step.md")),
];

/// The number of a table's errors to show. The host truncates a long message.
const MISTAKES_SHOWN: usize = 3;

/// What the entries of a table add to its description.
#[derive(Default)]
struct Summary {
    rules: BTreeSet<&'static str>,
    /// For each target, the keywords of which its code must contain at least one. The empty string
    /// matches any code.
    keywords: BTreeMap<String, BTreeSet<String>>,
    successors: Vec<Successor>,
}

impl Table {
    /// Describes the table, with only the rules that its entries can raise.
    pub fn describe(&self) -> Description {
        let contents = self.contents();
        let head = &contents.head;
        // Skip the calls to the host in native tests, which have no host.
        if cfg!(target_arch = "wasm32") {
            check_snippets(&contents);
            declare_steps(head);
            declare_constraint_rule(&head.rule_id(OLD_CONSTRAINT));
        }

        let mut summary = Summary::default();
        let mut rows = HostRows::new(head);
        if head.is_versioned {
            summary.rules.insert(OLD_CONSTRAINT);
        }
        for (target, entries) in contents.all() {
            for entry in &entries {
                summary.add(head, &target, entry);
                rows.add_entry(&target, entry);
            }
        }

        let rules = summary.rule_infos(head);
        let interests = vec![summary.interest(head)];
        Description {
            tables: rows.into_tables(),
            successors: summary.successors,
            first_updates: first_updates(head),
            sensitive_arguments: head.sensitive.clone(),
            ..Description::new(&head.name, interests, rules)
        }
    }

    /// Aborts the call from the host, and shows the user the first few errors in a table.
    pub fn stop_for(mistakes: &[String]) -> ! {
        let mut lines: Vec<String> = mistakes.iter().take(MISTAKES_SHOWN).cloned().collect();
        if mistakes.len() > MISTAKES_SHOWN {
            lines.push(format!("and {} more", mistakes.len() - MISTAKES_SHOWN));
        }
        stop(&lines.join(" | "))
    }
}

/// Returns the rule that reports an entry in a block.
pub fn rule_of(entry: &Entry) -> &'static str {
    match entry.operation {
        Operation::Ensure(_) => MISSING_ARGUMENT,
        Operation::Reference(_) => OLD_REFERENCE,
        Operation::Extract(_) => INLINE_RESOURCE,
        _ if entry.path.is_empty() => OLD_TYPE,
        _ => OLD_ARGUMENT,
    }
}

impl Summary {
    fn add(&mut self, head: &Head, target: &str, entry: &Entry) {
        let is_data = target.starts_with("data.");
        self.rules.insert(rule_of(entry));
        if entry.concerns_reads() {
            self.rules.insert(OLD_REFERENCE);
        }
        if entry.removes_type() && !is_data {
            self.rules.insert(PENDING_STEP);
        }
        self.add_keywords(target, keywords(entry));

        let Operation::Retype(retype) = &entry.operation else {
            return;
        };
        if entry.removed.is_some() {
            // A patch leaves the pending comment in a block that has the new type by then.
            self.add_keywords(&retype.to, vec![PENDING_MARK]);
        }
        if !is_data && retype.id.is_some() {
            self.add_keywords(&retype.to, keywords_of_import(entry, retype));
        }
        self.successors.push(successor(head, target, entry, retype));
    }

    fn add_keywords(&mut self, target: &str, words: Vec<&str>) {
        for word in words {
            self.keywords
                .entry(target.to_owned())
                .or_default()
                .insert(word.to_owned());
        }
    }

    fn rule_infos(&self, head: &Head) -> Vec<RuleInfo> {
        let mut infos = Vec::new();
        for (rule, page) in PAGES {
            if self.rules.contains(rule) {
                let page = page.replace("PROVIDER", head.provider_name());
                infos.push(RuleInfo::new(&head.rule_id(rule), &page));
            }
        }
        infos
    }

    fn interest(&self, head: &Head) -> Interest {
        let mut types = Vec::new();
        for (target, words) in &self.keywords {
            let required_words = if words.contains("") {
                Vec::new()
            } else {
                words.iter().cloned().collect()
            };
            types.push((target.clone(), required_words));
        }
        let provider = head.provider.clone();
        Interest::Types(TypeInterest { provider, types })
    }
}

fn check_snippets(contents: &Contents) {
    let snippets = contents.snippets();
    let mistakes: Vec<String> = snippets
        .iter()
        .filter_map(|snippet| snippet.mistake())
        .collect();
    if !mistakes.is_empty() {
        Table::stop_for(&mistakes);
    }
}

/// Tells the host which major upgrades the table covers. The host reports any other upgrade as not
/// inspected.
fn declare_steps(head: &Head) {
    if head.steps.is_empty() {
        return;
    }
    let steps = head.steps.iter().map(|step| UpgradeStep {
        from: step.from,
        to: step.to,
    });
    declare_upgrade(&UpgradeInfo {
        subject: UpgradeSubject::Provider(head.provider.clone()),
        steps: steps.collect(),
    });
}

/// Returns the keywords of which code must contain at least one for `entry` to report anything.
fn keywords(entry: &Entry) -> Vec<&str> {
    // Include the names of the parent blocks. One may be an argument whose value comes from another
    // module, or `ignore_changes` may name only the block that a value moves out of.
    let mut words = names(entry.parent());
    match &entry.operation {
        // A missing argument leaves no word to search for. Match any code at the top level, and
        // otherwise the parent's name, which `words` has already.
        Operation::Ensure(_) if words.is_empty() => words.push(""),
        Operation::Ensure(_) => {}
        Operation::Move(moved) => {
            words.push(entry.name());
            words.extend(moved.also_drop.iter().map(|path| split_last(path).1));
        }
        _ => words.push(entry.name()),
    }
    words
}

/// Returns the keywords of which a resource of the new type must contain at least one for its
/// import to need a note.
fn keywords_of_import<'e>(entry: &Entry, retype: &'e Retype) -> Vec<&'e str> {
    let import = &retype.import;
    if entry.safety == Safety::Unsafe || !import.altered.is_empty() {
        return vec![""];
    }
    let paths = import.updates.iter().chain(&import.unread);
    paths.map(|path| split_last(path).1).collect()
}

fn successor(head: &Head, target: &str, entry: &Entry, retype: &Retype) -> Successor {
    let is_data = target.starts_with("data.");
    Successor {
        provider: head.provider.clone(),
        data: is_data,
        old_type: target.trim_start_matches("data.").to_owned(),
        new_type: retype.to.clone(),
        since: entry
            .minimum_release()
            .unwrap_or_default()
            .version()
            .to_string(),
        moved_since: retype.moved.map(|release| release.version().to_string()),
        // Leave the id unset. It need not be the `id` attribute, so each patch carries its own.
        id: None,
        unique_attribute: None,
        defaults: Vec::new(),
        schema_versions: None,
        required: Vec::new(),
        risk: if is_data { Risk::None } else { Risk::Medium },
        expected_updates: if is_data {
            Vec::new()
        } else {
            retype.import.updates.clone()
        },
    }
}

fn first_updates(head: &Head) -> Vec<FirstUpdate> {
    let mut updates = Vec::new();
    for update in &head.first_updates {
        updates.push(FirstUpdate {
            provider: head.provider.clone(),
            major: update.major,
            resource_type: update.resource_type.clone(),
            placeholders: update.placeholders.clone(),
            unknown: update.unknown.clone(),
        });
    }
    updates
}
