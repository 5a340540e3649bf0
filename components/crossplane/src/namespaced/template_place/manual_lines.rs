//! Picks the lines of a rewritten source that a person must look at, and says what to do there.

use std::collections::BTreeSet;

use crate::manifests::field_path::FieldPath;
use crate::manifests::kinds::{Kinds, TwinShape};

use crate::source_lines::{
    api_versions, field_value, has_word, indent, is_comment, is_wrapped, may_set_deletion_policy,
    reverse_labels, starts_with_action,
};

/// Text that needs a person wherever it occurs.
struct Leftover {
    marker: &'static str,
    step: &'static str,
}

const LEFTOVERS: [Leftover; 6] = [
    Leftover {
        marker: "claimRef",
        step: "A namespaced composite has no claim. Use its own name and namespace.",
    },
    Leftover {
        marker: "crossplane.io/claim-",
        step: "Nothing has a claim's labels any more. Use the composite's name and namespace, or \
            `crossplane.io/composite`.",
    },
    Leftover {
        marker: "CompositeConnectionDetails",
        step: "A namespaced composite has no connection details. Compose a Secret.",
    },
    Leftover {
        marker: "publishConnectionDetailsTo",
        step: "Crossplane 2 has no secret stores. Write a Secret.",
    },
    Leftover {
        marker: "compositionSelector:",
        step: "On a namespaced composite this lies under `spec.crossplane`.",
    },
    Leftover {
        marker: "kind: ProviderConfig",
        step: "A composed provider config is namespaced. What uses it needs \
            `providerConfigRef.kind: ProviderConfig`.",
    },
];

const DELETION_POLICY_STEP: &str = "A namespaced resource has no `deletionPolicy`. The last step \
    translates it, but a typed model refuses it.";

pub(super) struct ManualLine<'c> {
    /// The line, trimmed.
    pub text: &'c str,
    /// What the person must do.
    pub step: String,
}

/// A kind that the code may compose, and how one of its old versions changes.
struct UsedKind<'k> {
    kind: &'k str,
    shape: TwinShape,
}

/// A line of code with its surroundings.
struct CodeLine<'a> {
    text: &'a str,
    /// The nearest line above that is indented less, or the empty text.
    parent: &'a str,
    below: &'a [&'a str],
}

/// Returns the lines of a new source that are left for a person.
pub(super) fn find<'c>(kinds: &Kinds, code: &'c str) -> Vec<ManualLine<'c>> {
    let lines: Vec<&str> = code.lines().collect();
    let used_kinds = find_used_kinds(kinds, code);

    let mut manual_lines = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        if !is_comment(line)
            && let Some(step) = find_step(&lines, index, &used_kinds)
        {
            manual_lines.push(ManualLine {
                text: line.trim(),
                step,
            });
        }
    }
    manual_lines
}

/// Returns what a person must do at one line, if anything.
fn find_step(lines: &[&str], index: usize, used_kinds: &[UsedKind]) -> Option<String> {
    let text = lines[index];
    if let Some(leftover) = LEFTOVERS
        .iter()
        .find(|leftover| text.contains(leftover.marker))
    {
        return Some(leftover.step.to_owned());
    }
    if may_set_deletion_policy(text) && !is_wrapped(lines, index) {
        return Some(DELETION_POLICY_STEP.to_owned());
    }

    let line = CodeLine::new(lines, index);
    used_kinds.iter().find_map(|used| used.find_step(&line))
}

/// Returns the kinds that occur in the code as a word, of the namespaced groups that it names.
fn find_used_kinds<'k>(kinds: &'k Kinds, code: &str) -> Vec<UsedKind<'k>> {
    let mut new_groups = BTreeSet::new();
    for line in code.lines() {
        for api_version in api_versions(line) {
            new_groups.insert(api_version.group.to_owned());
        }
        if let Some(group) = parse_imported_group(line) {
            new_groups.insert(group);
        }
    }

    let mut used_kinds = Vec::new();
    for new_group in &new_groups {
        let Some(old_group) = kinds.old_group(new_group) else {
            continue;
        };

        let named: BTreeSet<&str> = kinds
            .kinds_in(old_group)
            .filter(|kind| has_word(code, kind))
            .collect();
        for kind in named {
            for shape in kinds.shapes(old_group, kind) {
                used_kinds.push(UsedKind { kind, shape });
            }
        }
    }
    used_kinds
}

/// Returns the namespaced group of a KCL import: `import models.io.upbound.awsm.s3.v1beta1` gives
/// `s3.aws.m.upbound.io`.
fn parse_imported_group(line: &str) -> Option<String> {
    let module = line.strip_prefix("import models.")?.split(' ').next()?;
    let (reversed_group, _version) = module.rsplit_once('.')?;
    let group = reverse_labels(reversed_group);

    for domain in ["upbound.io", "crossplane.io"] {
        if let Some(prefix) = group.strip_suffix(&format!("m.{domain}")) {
            return Some(format!("{prefix}.m.{domain}"));
        }
    }
    None
}

impl UsedKind<'_> {
    /// Returns what to do if the line uses a field that has another shape in this kind's twin.
    /// Fields are told by their last key only.
    fn find_step(&self, line: &CodeLine) -> Option<String> {
        let Self { kind, shape } = self;

        for key in shape.lists.iter().map(FieldPath::last_key) {
            if line.sets_list(key) || line.reads_first_item(key) {
                return Some(format!(
                    "In the new {kind}, `{key}` is one object and no list. Unwrap it."
                ));
            }
        }
        for key in shape.removed.iter().map(FieldPath::last_key) {
            if line.assigned_value(key).is_some() && line.parent.contains("forProvider") {
                return Some(format!(
                    "The new {kind} may lack `{key}`, or give it another type. Check its schema."
                ));
            }
        }
        for key in shape.secrets.iter().map(FieldPath::last_key) {
            if line.uses_namespace_of(key) {
                return Some(format!(
                    "In the new {kind}, `{key}` has no namespace. Remove that, and copy the Secret."
                ));
            }
        }
        None
    }
}

impl<'a> CodeLine<'a> {
    fn new(lines: &'a [&'a str], index: usize) -> Self {
        let text = lines[index];
        let parent = lines[..index]
            .iter()
            .rfind(|above| indent(above) < indent(text) && !above.trim().is_empty());
        Self {
            text,
            parent: parent.copied().unwrap_or_default(),
            below: &lines[index + 1..],
        }
    }

    /// Returns the value that the line gives to `key`, be that its first key or the end of a path.
    fn assigned_value(&self, key: &str) -> Option<&'a str> {
        if let Some(value) = field_value(self.text, key) {
            return Some(value);
        }

        let (_, value) = self.text.split_once(&format!(".{key} ="))?;
        Some(value.trim())
    }

    /// Returns whether the line may give `key` a list, on this line or on those below.
    fn sets_list(&self, key: &str) -> bool {
        match self.assigned_value(key) {
            None | Some("{") => false,
            Some("") => self.is_followed_by_list(),
            // A brace may open an action, which can print anything.
            Some(value) => value.starts_with(['[', '{']) && !value.starts_with("{}"),
        }
    }

    fn is_followed_by_list(&self) -> bool {
        let next_yaml = self.below.iter().find(|line| !starts_with_action(line));
        next_yaml.is_some_and(|line| line.trim_start().starts_with('-'))
            || self
                .below
                .first()
                .is_some_and(|line| line.contains("toYaml"))
    }

    /// Returns whether the line has `key[0]`, or the same as an argument of a template's `index`.
    fn reads_first_item(&self, key: &str) -> bool {
        let spellings = [
            format!("{key}[0]"),
            format!("{key}?[0]"),
            format!(".{key} 0"),
        ];
        spellings
            .iter()
            .any(|spelling| self.text.contains(spelling))
    }

    /// Returns whether the line sets or reads the `namespace` of the reference `key`.
    fn uses_namespace_of(&self, key: &str) -> bool {
        (self.assigned_value("namespace").is_some() && self.parent.contains(key))
            || self.text.contains(&format!("{key}.namespace"))
    }
}
