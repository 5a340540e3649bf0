//! Defines [`SourceFile`], and parses YAML and JSON files into Kubernetes objects.
//!
//! `Repository` creates one for each file that it reads. Helm templates are *masked* before
//! parsing: each `{{ action }}` is replaced by a placeholder of the same length.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use regraft_sdk::{Location, Yaml};

use crate::manifests::mask::{MaskedText, Masks, mask};
use crate::manifests::object::Object;
use crate::manifests::path;

pub const BYTE_ORDER_MARK: char = '\u{feff}';

/// A file's path and text, with the results of masking and parsing it.
pub struct SourceFile {
    pub path: String,
    pub text: String,
    /// The text with any template actions hidden. Offsets are the same in both.
    pub masked_text: String,
    pub masks: Masks,
    /// The error message, if the file is not valid YAML.
    pub parse_error: Option<String>,
    /// Cached results of [`Self::contains`].
    searches: RefCell<BTreeMap<&'static str, bool>>,
    /// The offset of each newline, computed lazily by [`Self::line_number`].
    line_breaks: OnceCell<Vec<usize>>,
}

/// A file and the objects in it.
pub struct ParsedFile {
    pub file: Rc<SourceFile>,
    pub objects: Vec<Object>,
}

/// A line without the whitespace around it.
pub struct Line<'f> {
    pub text: &'f str,
    /// Where `text` is in the file.
    pub range: Range<usize>,
}

impl SourceFile {
    /// Creates a file from its text, without parsing it.
    pub fn unparsed(path: &str, text: String) -> Self {
        Self {
            path: path.to_owned(),
            masked_text: text.clone(),
            text,
            masks: Masks::default(),
            parse_error: None,
            searches: RefCell::default(),
            line_breaks: OnceCell::new(),
        }
    }

    /// Parses the file as YAML or JSON. An invalid file gets a `parse_error` and no objects.
    ///
    /// The actions of a Helm template are masked first. Outside a chart, a file is only treated as
    /// a template if it fails to parse and mentions `.Values`.
    pub fn parse(mut self, is_in_chart: bool) -> ParsedFile {
        let mut documents = Yaml::parse(&self.text);

        let is_template = self.text.contains("{{")
            && (is_in_chart || (documents.is_err() && self.text.contains(".Values")));
        if is_template && let Some(MaskedText { text, masks }) = mask(&self.text) {
            documents = Yaml::parse(&text);
            self.masked_text = text;
            self.masks = masks;
        }
        self.parse_error = documents.as_ref().err().cloned();

        let mut manifests = documents.unwrap_or_default();
        if path::is_json(&self.path) {
            manifests = manifests.into_iter().flat_map(find_manifests).collect();
        }

        let file = Rc::new(self);
        let mut objects = Vec::new();
        for root in manifests.into_iter().flat_map(unwrap_list) {
            // Reset the node's path, so that edits are relative to the object, not its document.
            if root.exists()
                && let Some(object) = Object::new(&file, root.at(&[]))
            {
                objects.push(object);
            }
        }
        ParsedFile { file, objects }
    }

    pub fn folder(&self) -> &str {
        path::parent(&self.path)
    }

    /// Returns whether the text contains `needle`. The result is cached, because every object in
    /// the file may repeat the search.
    pub fn contains(&self, needle: &'static str) -> bool {
        let mut searches = self.searches.borrow_mut();
        *searches
            .entry(needle)
            .or_insert_with(|| self.text.contains(needle))
    }

    pub fn location(&self, range: Range<usize>) -> Location {
        Location::new(&self.path, range)
    }

    /// Yields each line, trimmed.
    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let mut offset = 0;
        self.text
            .split_inclusive('\n')
            .map(move |line| Line::trim(line, &mut offset))
    }

    /// Returns the one-based number of the line that contains `offset`.
    pub fn line_number(&self, offset: usize) -> usize {
        let line_breaks = self
            .line_breaks
            .get_or_init(|| find_line_breaks(&self.text));
        // The line number is one more than the number of line breaks before `offset`.
        line_breaks.partition_point(|line_break| *line_break < offset) + 1
    }

    /// Returns whether the file has template actions, either masked or as the likely cause of its
    /// `parse_error`.
    pub fn is_template(&self) -> bool {
        !self.masks.actions.is_empty() || (self.parse_error.is_some() && self.text.contains("{{"))
    }

    /// Restores the masked template actions in a string that was read from this file.
    pub fn unmask(&self, text: &str) -> String {
        self.masks.unmask(text)
    }

    /// Converts the newlines in `text` to CRLF if this file uses CRLF.
    pub fn match_line_endings(&self, text: String) -> String {
        if self.contains("\r\n") {
            text.replace('\n', "\r\n")
        } else {
            text
        }
    }
}

impl<'f> Line<'f> {
    /// Trims the line that starts at `offset`, and moves `offset` on to the next line.
    fn trim(line: &'f str, offset: &mut usize) -> Self {
        *offset += line.len();

        let unindented = line.trim_start_matches(BYTE_ORDER_MARK).trim_start();
        // `offset` is now the end of this line, so count back from there.
        let start = *offset - unindented.len();
        let text = unindented.trim_end();
        Self {
            text,
            range: start..start + text.len(),
        }
    }
}

/// Returns the start offset of the line that contains `offset`, skipping a byte order mark.
pub fn line_start(text: &str, offset: usize) -> usize {
    let before = &text[..offset];
    match before.rfind('\n') {
        Some(line_break) => line_break + 1,
        None => before.len() - before.trim_start_matches(BYTE_ORDER_MARK).len(),
    }
}

fn find_line_breaks(text: &str) -> Vec<usize> {
    text.match_indices('\n').map(|(offset, _)| offset).collect()
}

/// Recursively collects the manifests in a JSON value.
///
/// Jsonnet and CUE output may nest manifests in an array or under arbitrary keys.
fn find_manifests(node: Yaml) -> Vec<Yaml> {
    if !node.key("apiVersion").text().is_empty() && !node.key("kind").text().is_empty() {
        return vec![node];
    }

    let children = node.values().into_iter().chain(node.items());
    children.flat_map(find_manifests).collect()
}

/// Returns the items of a `List`, or else the manifest itself.
fn unwrap_list(manifest: Yaml) -> Vec<Yaml> {
    if manifest.key("kind").text().ends_with("List") && manifest.key("items").is_sequence() {
        manifest.key("items").items()
    } else {
        vec![manifest]
    }
}
