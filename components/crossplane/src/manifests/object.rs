//! Defines [`Object`], a Kubernetes manifest together with its position in a file.
//!
//! Rules use it to read fields, create findings and turn YAML edits into file edits. In a Helm
//! template, each `{{ action }}` is *masked* by a placeholder so that the file parses as YAML. The
//! actions are restored in any text that is shown or written.

use std::ops::Range;
use std::rc::Rc;

use regraft_sdk::{
    Edit, Finding, Fix, Location, Safety, Severity, Span, Yaml, YamlEdit, edit_yaml,
};

use crate::manifests::file::{BYTE_ORDER_MARK, SourceFile};
use crate::manifests::groups::api_group;
use crate::manifests::mask::Effect;
use crate::manifests::{FixDraft, Refusal, to_fix};

/// The most line numbers that one refusal lists.
const MAX_LISTED_LINES: usize = 20;

/// A Kubernetes object: one YAML document, or one item of a `List`.
#[derive(Clone)]
pub struct Object {
    pub file: Rc<SourceFile>,
    pub root: Yaml,
    /// The object's byte range in the file.
    pub range: Range<usize>,
    /// The span of the `kind` value, which findings about the whole object point to.
    kind_span: Span,
    /// The new text, if this is an edited copy. The spans in `root` then do not refer to the file.
    edited_text: Option<Rc<str>>,
    /// The offsets of the template actions that can add or remove keys of the object.
    key_actions: Vec<usize>,
}

/// The group, kind and name that identify an object within its namespace.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectName {
    pub group: String,
    pub kind: String,
    pub name: String,
}

/// Reading.
impl Object {
    /// Creates an object from its root node. Returns `None` if that node has no span in the file.
    pub fn new(file: &Rc<SourceFile>, root: Yaml) -> Option<Self> {
        let span = root.span()?;
        let mut range = span.range();
        // A bare mapping is in block style, with no closing brace to mark its end.
        if root.is_bare() {
            range.end = end_of_trailing_comments(&file.masked_text, &range);
        }

        let empty_span = Span {
            start: span.start,
            end: span.start,
        };
        Some(Self {
            file: file.clone(),
            kind_span: root.key("kind").span().unwrap_or(empty_span),
            key_actions: find_key_actions(file, &range),
            edited_text: None,
            root,
            range,
        })
    }

    /// Returns the node at a dotted path of keys.
    pub fn get(&self, keys: &str) -> Yaml {
        self.root.get(keys)
    }

    /// Returns the scalar at a dotted path of keys, or an empty string if there is none.
    pub fn text(&self, keys: &str) -> String {
        self.get(keys).text().to_owned()
    }

    pub fn group(&self) -> String {
        api_group(&self.root)
    }

    pub fn kind(&self) -> String {
        self.text("kind")
    }

    pub fn name(&self) -> String {
        self.text("metadata.name")
    }

    pub fn full_name(&self) -> ObjectName {
        ObjectName {
            group: self.group(),
            kind: self.kind(),
            name: self.name(),
        }
    }

    /// Returns whether the object has this group and kind.
    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind() == kind && self.group() == group
    }

    pub fn shares_file_with(&self, other: &Self) -> bool {
        self.file.path == other.file.path
    }

    /// Returns whether template actions can add or remove keys, which makes the object uneditable.
    pub fn has_templated_keys(&self) -> bool {
        !self.key_actions.is_empty()
    }

    /// Returns whether a template fills in any part of a node.
    pub fn is_templated(&self, node: &Yaml) -> bool {
        self.file.is_template() && self.file.masks.occur_in(&node.data())
    }
}

/// Reporting.
impl Object {
    /// Returns `Kind/name`.
    pub fn address(&self) -> String {
        self.file
            .unmask(&format!("{}/{}", self.kind(), self.name()))
    }

    /// Returns the location to report for a node: its key, or else its first line.
    ///
    /// Falls back to the object's `kind` for the root, for an absent node, and in an edited copy.
    pub fn location(&self, node: &Yaml) -> Location {
        let span = if self.edited_text.is_some() || node.path.is_empty() {
            self.kind_span
        } else {
            leading_span(node).unwrap_or(self.kind_span)
        };
        Location {
            path: self.file.path.clone(),
            span,
        }
    }

    /// Returns the `path:line` of a node, for messages.
    pub fn path_and_line(&self, node: &Yaml) -> String {
        let offset = self.location(node).span.range().start;
        format!("{}:{}", self.file.path, self.file.line_number(offset))
    }

    /// Creates a finding about the object that points at `node`, unmasking any template actions in
    /// its messages.
    pub fn finding(
        &self,
        rule: &str,
        severity: Severity,
        node: &Yaml,
        message: &str,
        fix: Fix,
    ) -> Finding {
        let message = self.file.unmask(message);
        let fix = match fix {
            Fix::Blocked(refusal) => Fix::Blocked(self.file.unmask(&refusal)),
            Fix::Manual(step) => Fix::Manual(self.file.unmask(&step)),
            patch => patch,
        };

        Finding::new(rule, severity, self.location(node), message, fix).about(self.address())
    }
}

/// Editing.
impl Object {
    /// Returns a copy of the object with `edits` applied.
    pub fn with_edits(&self, edits: &[YamlEdit]) -> Result<Self, Refusal> {
        if self.has_templated_keys() {
            return Err(self.templated_keys_refusal());
        }

        let text =
            edit_yaml(&self.document_text(), edits).map_err(|cause| self.edit_refusal(&cause))?;
        let mut documents = Yaml::parse(&text).map_err(|cause| self.edit_refusal(&cause))?;
        let Some(root) = documents.pop() else {
            return Err(self.edit_refusal("it is empty"));
        };

        Ok(Self {
            root,
            edited_text: Some(text.into()),
            ..self.clone()
        })
    }

    /// Returns an error if the object cannot be edited at all.
    pub fn require_editable(&self) -> Result<(), Refusal> {
        self.with_edits(&[])?;
        Ok(())
    }

    /// Returns the file edit that replaces the original object with this edited copy.
    pub fn to_file_edit(&self) -> Edit {
        // `range` starts after the first line's indentation, which `document_text` has added.
        let text = self
            .file
            .unmask(self.document_text().trim_start_matches(' '));
        Edit::replace(self.file.location(self.range.clone()), text)
    }

    /// Applies `edits` to the object, and returns the result as a file edit.
    pub fn edit(&self, edits: &[YamlEdit]) -> Result<Edit, Refusal> {
        Ok(self.with_edits(edits)?.to_file_edit())
    }

    /// Returns the fix that makes these edits to the object, and nothing else.
    pub fn fix(&self, edits: &[YamlEdit], safety: Safety) -> Fix {
        to_fix(self.edit(edits).map(FixDraft::from), safety)
    }

    /// Prepends a comment to a copy that will be written to another file.
    pub fn with_comment(self, comment: &str) -> Self {
        let text = format!("# {comment}\n{}", self.document_text());
        Self {
            edited_text: Some(text.into()),
            ..self
        }
    }

    /// Returns the object's text, dedented and unmasked, for writing to another file.
    pub fn standalone_text(&self) -> String {
        let column = self.column();

        let mut text = String::new();
        for line in self.document_text().lines() {
            let indent = line.len() - line.trim_start_matches(' ').len();
            text += &line[indent.min(column)..];
            text.push('\n');
        }
        self.file.unmask(&text)
    }

    /// Returns the object's masked text, with the first line indented to its original column.
    fn document_text(&self) -> String {
        match self.edited_text.as_deref() {
            Some(text) => text.to_owned(),
            None => " ".repeat(self.column()) + &self.file.masked_text[self.range.clone()],
        }
    }

    /// Returns the zero-based column at which the object starts.
    fn column(&self) -> usize {
        let before = &self.file.masked_text[..self.range.start];
        let start_of_line = before
            .rsplit(['\n', BYTE_ORDER_MARK])
            .next()
            .unwrap_or_default();
        start_of_line.chars().count()
    }

    fn templated_keys_refusal(&self) -> String {
        let mut lines = Vec::new();
        for offset in self.key_actions.iter().take(MAX_LISTED_LINES) {
            lines.push(self.file.line_number(*offset).to_string());
        }

        format!(
            "A template decides which keys the object at {} has, on line {}. Make the change by \
             hand, and check what `helm template` prints.",
            self.path_and_line(&self.root),
            lines.join(", ")
        )
    }

    fn edit_refusal(&self, cause: &str) -> String {
        format!(
            "The object at {} cannot be edited: {cause}. Make the change by hand.",
            self.path_and_line(&self.root)
        )
    }
}

/// Returns the span of a node's key, or else of its first key, or else of the node itself.
fn leading_span(node: &Yaml) -> Option<Span> {
    if let Some(span) = node.key_span() {
        return Some(span);
    }
    let first_key = node.values().first().and_then(Yaml::key_span);
    first_key.or(node.span())
}

/// Returns the object's end offset, extended over the rest of its last line and any following
/// comments that are indented deeper than the object.
fn end_of_trailing_comments(text: &str, object: &Range<usize>) -> usize {
    let start_of_line = text[..object.start].rsplit('\n').next().unwrap_or_default();
    let column = start_of_line.chars().count();

    let mut lines = text[object.end..].split_inclusive('\n');
    let mut end = object.end + lines.next().map_or(0, str::len);
    for line in lines {
        let indent = line.len() - line.trim_start().len();
        if !line.trim_start().starts_with('#') || indent <= column {
            break;
        }
        end += line.len();
    }
    end
}

/// Returns the offsets of the template actions that decide which keys an object has.
fn find_key_actions(file: &SourceFile, object: &Range<usize>) -> Vec<usize> {
    let text = &file.masked_text;
    // The next `---` starts another YAML document.
    let document_end = match text[object.end..].find("---") {
        Some(distance) => object.end + distance,
        None => text.len(),
    };

    let mut offsets = Vec::new();
    for action in &file.masks.actions {
        let offset = action.range.start;
        let decides_keys = match action.effect {
            // An action followed by a colon is a key, as in `{{ .name }}: value`.
            Effect::Value => object.contains(&offset) && text[action.range.end..].starts_with(':'),
            Effect::Control => object.contains(&offset),
            // An action after the object's last line can still add keys to it.
            Effect::Structure => (object.start..document_end).contains(&offset),
        };
        if decides_keys {
            offsets.push(offset);
        }
    }
    offsets
}
