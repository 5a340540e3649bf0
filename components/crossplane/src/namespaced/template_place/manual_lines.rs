//! Finds the lines of rewritten go-templating or KCL code that still need a manual change.
//!
//! The `template-place` rule reports each line with an instruction for the user. A line qualifies
//! if it uses a feature that namespaced composites lack, or a field whose schema differs in the
//! namespaced kind.

use std::collections::BTreeSet;

use crate::manifests::field_path::FieldPath;
use crate::manifests::kinds::{Kinds, TwinShape};

use crate::source_lines::{
    api_versions, field_value, has_word, indent, is_comment, is_wrapped, may_set_deletion_policy,
    reverse_labels, starts_with_action,
};

/// A substring that always requires a manual change, and the instruction for that change.
struct UnsupportedFeature {
    marker: &'static str,
    step: &'static str,
}

const UNSUPPORTED_FEATURES: [UnsupportedFeature; 6] = [
    UnsupportedFeature {
        marker: "claimRef",
        step: "A namespaced composite has no claim. Use its own name and namespace.",
    },
    UnsupportedFeature {
        marker: "crossplane.io/claim-",
        step: "Nothing has a claim's labels any more. Use the composite's name and namespace, or \
            `crossplane.io/composite`.",
    },
    UnsupportedFeature {
        marker: "CompositeConnectionDetails",
        step: "A namespaced composite has no connection details. Compose a Secret.",
    },
    UnsupportedFeature {
        marker: "publishConnectionDetailsTo",
        step: "Crossplane 2 has no secret stores. Write a Secret.",
    },
    UnsupportedFeature {
        marker: "compositionSelector:",
        step: "On a namespaced composite this lies under `spec.crossplane`.",
    },
    UnsupportedFeature {
        marker: "kind: ProviderConfig",
        step: "A composed provider config is namespaced. What uses it needs \
            `providerConfigRef.kind: ProviderConfig`.",
    },
];

const DELETION_POLICY_STEP: &str = "A namespaced resource has no `deletionPolicy`. The last step \
    translates it, but a typed model refuses it.";

/// A line of code that the user has to change.
pub(super) struct ManualLine<'c> {
    /// The line, trimmed.
    pub text: &'c str,
    /// The instruction for the user.
    pub step: String,
}

/// A kind that the code may compose, with the schema changes between one of its old versions and
/// the namespaced kind.
struct UsedKind<'k> {
    kind: &'k str,
    shape: TwinShape,
}

/// A line of code with its surroundings.
struct CodeLine<'a> {
    text: &'a str,
    /// The closest preceding line with less indentation, or an empty string.
    parent: &'a str,
    following_lines: &'a [&'a str],
}

/// Returns the lines of rewritten `code` that need a manual change.
pub(super) fn find<'c>(kinds: &Kinds, code: &'c str) -> Vec<ManualLine<'c>> {
    let lines: Vec<&str> = code.lines().collect();
    let used_kinds = find_used_kinds(kinds, code);

    let mut manual_lines = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        if !is_comment(line)
            && let Some(step) = find_instruction(&lines, index, &used_kinds)
        {
            manual_lines.push(ManualLine {
                text: line.trim(),
                step,
            });
        }
    }
    manual_lines
}

/// Returns the instruction for the line at `index`, or `None` if it needs no change.
fn find_instruction(lines: &[&str], index: usize, used_kinds: &[UsedKind]) -> Option<String> {
    let text = lines[index];
    if let Some(feature) = UNSUPPORTED_FEATURES
        .iter()
        .find(|feature| text.contains(feature.marker))
    {
        return Some(feature.step.to_owned());
    }
    if may_set_deletion_policy(text) && !is_wrapped(lines, index) {
        return Some(DELETION_POLICY_STEP.to_owned());
    }

    let line = CodeLine::new(lines, index);
    used_kinds
        .iter()
        .find_map(|used_kind| used_kind.find_instruction(&line))
}

/// Returns the kinds that the code may compose: those that appear in it as a whole word and belong
/// to a namespaced group that it references.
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

        let mentioned_kinds: BTreeSet<&str> = kinds
            .kinds_in(old_group)
            .filter(|kind| has_word(code, kind))
            .collect();
        for kind in mentioned_kinds {
            for shape in kinds.twin_shapes(old_group, kind) {
                used_kinds.push(UsedKind { kind, shape });
            }
        }
    }
    used_kinds
}

/// Parses the namespaced API group from a KCL model import.
///
/// ```text
/// import models.io.upbound.awsm.s3.v1beta1  ->  s3.aws.m.upbound.io
/// ```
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
    /// Returns an instruction if the line uses a field whose schema differs in the namespaced kind.
    /// Fields are matched by their last key only.
    fn find_instruction(&self, line: &CodeLine) -> Option<String> {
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
        let parent = lines[..index].iter().rfind(|previous_line| {
            indent(previous_line) < indent(text) && !previous_line.trim().is_empty()
        });
        Self {
            text,
            parent: parent.copied().unwrap_or_default(),
            following_lines: &lines[index + 1..],
        }
    }

    /// Returns the value that the line assigns to `key`, as in `key: value` or `spec.key = value`.
    fn assigned_value(&self, key: &str) -> Option<&'a str> {
        if let Some(value) = field_value(self.text, key) {
            return Some(value);
        }

        let (_, value) = self.text.split_once(&format!(".{key} ="))?;
        Some(value.trim())
    }

    /// Returns whether the line may assign a list to `key`, either inline or on the following
    /// lines.
    fn sets_list(&self, key: &str) -> bool {
        match self.assigned_value(key) {
            // A lone `{` opens a KCL object. An empty value continues on the next line.
            None | Some("{") => false,
            Some("") => self.is_followed_by_list(),
            // `{{` starts a template action, which could emit a list. `{}` is an empty object.
            Some(value) => value.starts_with(['[', '{']) && !value.starts_with("{}"),
        }
    }

    fn is_followed_by_list(&self) -> bool {
        let next_yaml = self
            .following_lines
            .iter()
            .find(|line| !starts_with_action(line));
        next_yaml.is_some_and(|line| line.trim_start().starts_with('-'))
            || self
                .following_lines
                .first()
                .is_some_and(|line| line.contains("toYaml"))
    }

    /// Returns whether the line reads the first item of `key`, as in `key[0]` or `index .key 0`.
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
