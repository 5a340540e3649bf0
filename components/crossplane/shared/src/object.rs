//! A file, the Kubernetes objects in it, and edits to them.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use regraft_sdk::{Edit, Finding, Fix, Location, Severity, Span, Yaml, YamlEdit, edit_yaml};

use crate::Refusable;
use crate::mask::{Effect, Masks};

pub struct File {
    pub path: String,
    pub text: String,
    /// The text with any template actions hidden. Offsets are the same in both.
    pub(crate) masked: String,
    pub(crate) masks: Masks,
    /// Why it could not be read as YAML.
    pub fault: Option<String>,
    signs: RefCell<BTreeMap<&'static str, bool>>,
    line_breaks: OnceCell<Vec<usize>>,
}

/// A document, or an item of a `List`.
#[derive(Clone)]
pub struct Object {
    pub file: Rc<File>,
    pub root: Yaml,
    /// Its bytes in the file.
    pub range: Range<usize>,
    /// Where findings about the whole of it point.
    head: Span,
    /// Its text after edits. The spans of `root` then mean nothing in the file.
    edited: Option<Rc<str>>,
    /// Where a template decides which keys it has.
    openings: Vec<usize>,
}

impl File {
    pub fn read(path: &str, text: String, in_chart: bool) -> (Rc<Self>, Vec<Object>) {
        let plain = Yaml::parse(&text);
        let hidden = (text.contains("{{")
            && (in_chart || (plain.is_err() && text.contains(".Values"))))
        .then(|| Masks::hide(&text))
        .flatten();
        let documents = hidden
            .as_ref()
            .map_or(plain, |(masked, _)| Yaml::parse(masked));
        let (masked, masks) = hidden.unwrap_or_else(|| (text.clone(), Masks::default()));
        let fault = documents.as_ref().err().cloned();
        let file = Self::new(path, text, masked, masks, fault);
        let documents = documents.into_iter().flatten();
        let documents = documents.flat_map(|top| {
            if crate::path::is_json(path) {
                manifests_in(top)
            } else {
                vec![top]
            }
        });
        let tops = documents.flat_map(|top| {
            let is_list =
                top.key("kind").text().ends_with("List") && top.key("items").is_sequence();
            if is_list {
                top.key("items").items()
            } else {
                vec![top]
            }
        });
        let objects = tops
            .filter(Yaml::exists)
            .filter_map(|top| Object::new(&file, top.at(&[])))
            .collect();
        (file, objects)
    }

    /// A file that is only ever text.
    pub fn plain(path: &str, text: String) -> Rc<Self> {
        Self::new(path, text.clone(), text, Masks::default(), None)
    }

    fn new(
        path: &str,
        text: String,
        masked: String,
        masks: Masks,
        fault: Option<String>,
    ) -> Rc<Self> {
        let (signs, line_breaks) = Default::default();
        Rc::new(Self {
            path: path.to_owned(),
            text,
            masked,
            masks,
            fault,
            signs,
            line_breaks,
        })
    }

    /// Searches once, however many of its objects ask.
    pub fn holds(&self, sign: &'static str) -> bool {
        *self
            .signs
            .borrow_mut()
            .entry(sign)
            .or_insert_with(|| self.text.contains(sign))
    }

    pub fn at(&self, range: Range<usize>) -> Location {
        Location::new(&self.path, range)
    }

    /// Each line without its margin, and where that is.
    pub fn lines(&self) -> impl Iterator<Item = (Range<usize>, &str)> {
        self.text.split_inclusive('\n').scan(0, |offset, line| {
            let start =
                *offset + line.len() - line.trim_start_matches('\u{feff}').trim_start().len();
            *offset += line.len();
            Some((
                start..start + line.trim_start_matches('\u{feff}').trim().len(),
                line.trim_start_matches('\u{feff}').trim(),
            ))
        })
    }

    pub fn line_of(&self, offset: usize) -> usize {
        let breaks = self
            .line_breaks
            .get_or_init(|| self.text.match_indices('\n').map(|(at, _)| at).collect());
        breaks.partition_point(|at| *at < offset) + 1
    }

    pub fn is_template(&self) -> bool {
        !self.masks.actions.is_empty() || (self.fault.is_some() && self.text.contains("{{"))
    }

    /// Puts the template's actions back.
    pub fn show(&self, text: &str) -> String {
        self.masks.show(text)
    }
}

impl Object {
    fn new(file: &Rc<File>, root: Yaml) -> Option<Self> {
        let span = root.span()?;
        let (start, mut end) = (span.start as usize, span.end as usize);
        if root.is_bare() {
            // The rest of the last line, and the comments that are indented under it.
            let margin = file.masked[..start]
                .rsplit('\n')
                .next()
                .map_or(0, |line| line.chars().count());
            let mut lines = file.masked[end..].split_inclusive('\n');
            end += lines.next().map_or(0, str::len);
            let is_inner =
                |line: &&str| line.trim_start().starts_with('#') && line.find('#') > Some(margin);
            end += lines.take_while(is_inner).map(str::len).sum::<usize>();
        }
        let document_end = file.masked[end..]
            .find("---")
            .map_or(file.masked.len(), |length| end + length);
        let openings = file
            .masks
            .actions
            .iter()
            .filter(|action| match action.effect {
                Effect::Value => {
                    file.masked[action.range.end..].starts_with([':'])
                        && (start..end).contains(&action.range.start)
                }
                Effect::Control => (start..end).contains(&action.range.start),
                Effect::Structure => (start..document_end).contains(&action.range.start),
            });
        let openings = openings.map(|action| action.range.start).collect();
        let head = root.key("kind").span().unwrap_or(Span {
            start: span.start,
            end: span.start,
        });
        Some(Self {
            file: file.clone(),
            root,
            range: start..end,
            head,
            edited: None,
            openings,
        })
    }

    /// Whether a template decides which keys it has.
    pub fn is_open(&self) -> bool {
        !self.openings.is_empty()
    }

    pub fn get(&self, keys: &str) -> Yaml {
        self.root.get(keys)
    }

    pub fn text(&self, keys: &str) -> String {
        self.get(keys).text().to_owned()
    }

    pub fn kind(&self) -> String {
        self.text("kind")
    }

    pub fn group(&self) -> String {
        group_of(&self.root)
    }

    pub fn name(&self) -> String {
        self.text("metadata.name")
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind() == kind && self.group() == group
    }

    /// `Kind/name`.
    pub fn address(&self) -> String {
        self.file.show(&format!("{}/{}", self.kind(), self.name()))
    }

    /// Whether a template fills in any part of a node.
    pub fn is_templated(&self, node: &Yaml) -> bool {
        self.file.is_template() && self.file.masks.are_in(&node.data())
    }

    /// A node's key, or its first line. For a node that is not there, the object's kind.
    pub fn location(&self, node: &Yaml) -> Location {
        let first_key = || node.values().first()?.key_span();
        let own = node.key_span().or_else(first_key).or_else(|| node.span());
        let span = own
            .filter(|_| self.edited.is_none() && !node.path.is_empty())
            .unwrap_or(self.head);
        Location {
            path: self.file.path.clone(),
            span,
        }
    }

    /// `path:line`, for messages.
    pub fn cite(&self, node: &Yaml) -> String {
        format!(
            "{}:{}",
            self.file.path,
            self.file.line_of(self.location(node).span.start as usize)
        )
    }

    pub fn finding(
        &self,
        rule: &str,
        severity: Severity,
        node: &Yaml,
        message: &str,
        fix: Fix,
    ) -> Finding {
        let fix = match fix {
            Fix::Blocked(reason) => Fix::Blocked(self.file.show(&reason)),
            Fix::Manual(step) => Fix::Manual(self.file.show(&step)),
            patch => patch,
        };
        Finding::new(
            rule,
            severity,
            self.location(node),
            self.file.show(message),
            fix,
        )
        .about(self.address())
    }

    fn margin(&self) -> usize {
        self.file.masked[..self.range.start]
            .rsplit(['\n', '\u{feff}'])
            .next()
            .map_or(0, |line| line.chars().count())
    }

    /// Its text as a document, in the column where it stands.
    fn source(&self) -> String {
        let written = || " ".repeat(self.margin()) + &self.file.masked[self.range.clone()];
        self.edited.as_deref().map_or_else(written, str::to_owned)
    }

    /// A copy with these edits made.
    pub fn with(&self, edits: &[YamlEdit]) -> Refusable<Self> {
        let place = || self.cite(&self.root);
        if self.is_open() {
            let lines: Vec<String> = self
                .openings
                .iter()
                .take(20)
                .map(|at| self.file.line_of(*at).to_string())
                .collect();
            return Err(format!(
                "A template decides which keys the object at {} has, on line {}. Make the change by hand, and check what `helm template` prints.",
                place(),
                lines.join(", ")
            ));
        }
        let refusal = |cause: String| {
            format!(
                "The object at {} cannot be edited: {cause}. Make the change by hand.",
                place()
            )
        };
        let text = edit_yaml(&self.source(), edits).map_err(refusal)?;
        let root = Yaml::parse(&text)
            .map_err(refusal)?
            .pop()
            .ok_or_else(|| refusal("it is empty".to_owned()))?;
        Ok(Self {
            root,
            edited: Some(text.into()),
            ..self.clone()
        })
    }

    /// The same, with a comment above it. For a copy that goes to another file.
    pub fn remarking(self, comment: &str) -> Self {
        Self {
            edited: Some(format!("# {comment}\n{}", self.source()).into()),
            ..self
        }
    }

    /// The edit that puts this copy in the place of the original.
    pub fn written_back(&self) -> Edit {
        Edit::replace(
            self.file.at(self.range.clone()),
            self.file.show(self.source().trim_start_matches(' ')),
        )
    }

    pub fn change(&self, edits: &[YamlEdit]) -> Refusable<Edit> {
        Ok(self.with(edits)?.written_back())
    }

    /// Its text for another file.
    pub fn standalone(&self) -> String {
        let (margin, source) = (self.margin(), self.source());
        let lines = source
            .lines()
            .map(|line| &line[(line.len() - line.trim_start_matches(' ').len()).min(margin)..]);
        self.file
            .show(&lines.flat_map(|line| [line, "\n"]).collect::<String>())
    }
}

/// Jsonnet and CUE also write objects as an array, or under names of their own.
fn manifests_in(node: Yaml) -> Vec<Yaml> {
    if !node.key("apiVersion").text().is_empty() && !node.key("kind").text().is_empty() {
        return vec![node];
    }
    node.values()
        .into_iter()
        .chain(node.items())
        .flat_map(manifests_in)
        .collect()
}

pub fn group_of(object: &Yaml) -> String {
    object
        .key("apiVersion")
        .text()
        .rsplit_once('/')
        .map_or("", |(group, _)| group)
        .to_owned()
}
