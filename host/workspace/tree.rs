//! A snapshot of the repository. Copies share their files, and each file is read and parsed at most once.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::path;
use crate::syntax::{self, Body, SyntaxError};

pub const LARGEST_FILE: u64 = 16 << 20;

#[derive(Debug)]
pub struct File {
    /// Where it really is. A link to it shares this value.
    pub path: String,
    /// It lies in a nested repository or an installed module, which a patch cannot change.
    pub foreign: bool,
    /// Git does not track it and never will, so the base revision is taken to have it too.
    pub ignored: bool,
    disk: Option<PathBuf>,
    text: OnceLock<Result<String, String>>,
    body: OnceLock<Result<Body, SyntaxError>>,
    line_starts: OnceLock<Vec<usize>>,
}

impl File {
    fn new(path: &str, disk: Option<PathBuf>, text: OnceLock<Result<String, String>>) -> Self {
        let (body, line_starts) = (OnceLock::new(), OnceLock::new());
        Self { path: path.to_owned(), foreign: false, ignored: false, disk, text, body, line_starts }
    }

    pub fn on_disk(path: &str, disk: PathBuf) -> Self {
        Self::new(path, Some(disk), OnceLock::new())
    }

    pub fn from_bytes(path: &str, bytes: Vec<u8>) -> Self {
        Self::new(path, None, decode(bytes).into())
    }

    pub fn unreadable(path: &str, cause: &str) -> Self {
        Self::new(path, None, Err(cause.to_owned()).into())
    }

    /// The text, or why there is none and what to do about it.
    pub fn text(&self) -> Result<&str, &str> {
        let read = || {
            let disk = self.disk.as_ref().ok_or("it has no content")?;
            let failed = |error: std::io::Error| format!("it cannot be read ({error}); check its permissions");
            if disk.metadata().map_err(failed)?.len() > LARGEST_FILE {
                return Err(too_large());
            }
            decode(std::fs::read(disk).map_err(failed)?)
        };
        self.text.get_or_init(read).as_deref().map_err(String::as_str)
    }

    /// The file as HCL, or as its JSON form. Nothing if it has no text.
    pub fn parsed(&self) -> Option<Result<&Body, &SyntaxError>> {
        let text = self.text().ok()?;
        let parse = if self.path.ends_with(".json") { syntax::parse_json } else { syntax::parse_body };
        Some(self.body.get_or_init(|| parse(text)).as_ref())
    }

    pub fn body(&self) -> Option<&Body> {
        self.parsed()?.ok()
    }

    /// The line and the column of a byte, from 1.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let text = self.text().unwrap_or_default();
        let starts = self.line_starts();
        let offset = text.floor_char_boundary(offset);
        let line = starts.partition_point(|start| *start <= offset);
        (line, text[starts[line - 1]..offset].trim_start_matches('\u{feff}').chars().count() + 1)
    }

    /// A line by its number, without its ending.
    pub fn line(&self, number: usize) -> Option<&str> {
        let start = *self.line_starts().get(number.checked_sub(1)?)?;
        self.text().ok()?[start..].trim_start_matches('\u{feff}').lines().next()
    }

    fn line_starts(&self) -> &[usize] {
        let breaks = || self.text().unwrap_or_default().match_indices('\n').map(|(at, _)| at + 1);
        self.line_starts.get_or_init(|| [0].into_iter().chain(breaks()).collect())
    }

    /// The line ending that most of its lines have.
    pub fn line_ending(&self) -> &'static str {
        let text = self.text().unwrap_or_default();
        if text.matches("\r\n").count() * 2 > text.matches('\n').count() { "\r\n" } else { "\n" }
    }
}

pub(super) fn too_large() -> String {
    format!("it is larger than {} MiB; split it", LARGEST_FILE >> 20)
}

fn decode(bytes: Vec<u8>) -> Result<String, String> {
    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [_, 0, _, 0, ..] | [0, _, 0, _, ..] = bytes[..] {
        return Err("it is UTF-16 or binary; save it as UTF-8".to_owned());
    }
    String::from_utf8(bytes)
        .map_err(|error| format!("byte {} is not UTF-8; save it as UTF-8", error.utf8_error().valid_up_to()))
}

#[derive(Clone, Debug, Default)]
pub struct Tree {
    pub(super) files: BTreeMap<Arc<str>, Arc<File>>,
    /// Links to folders, and the folders that they lead to.
    pub(super) folder_links: HashMap<String, String>,
    /// Folders that could not be listed, with the cause.
    pub unlisted: Vec<(String, String)>,
    /// Folders that have local workspaces, or more than one backend file.
    pub with_several_states: std::collections::HashSet<String>,
    /// The remote modules whose files it holds.
    pub installed: Vec<super::Installed>,
}

impl Tree {
    pub fn get(&self, path: &str) -> Option<&Arc<File>> {
        self.files.get(path)
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        self.get(path)?.text().ok()
    }

    /// Every file, sorted by path.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Arc<File>)> {
        self.files.iter().map(|(path, file)| (&**path, file))
    }

    /// The files in and below a folder.
    pub fn below<'a>(&'a self, folder: &str) -> impl Iterator<Item = (&'a str, &'a Arc<File>)> + use<'a> {
        let prefix = path::child(folder, "");
        let from_prefix = self.files.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
        from_prefix.map(|(path, file)| (&**path, file)).take_while(move |(path, _)| path.starts_with(&prefix))
    }

    pub fn directly_in<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = (&'a str, &'a Arc<File>)> {
        self.below(folder).filter(move |(path, _)| path::parent(path) == folder)
    }

    /// The real folder at `rest` from `folder`. Nothing if that leaves the repository.
    pub fn resolve(&self, folder: &str, rest: &str) -> Option<String> {
        let mut real = ".".to_owned();
        for part in path::join(folder, rest)?.split('/') {
            real = path::join(&real, part)?;
            real = self.folder_links.get(&real).cloned().unwrap_or(real);
        }
        Some(real)
    }

    /// A copy with these texts at these real paths, seen through every link to them.
    pub fn with(&self, texts: &BTreeMap<String, String>) -> Self {
        let mut tree = self.clone();
        let new: HashMap<&str, Arc<File>> = texts
            .iter()
            .map(|(path, text)| (path.as_str(), Arc::new(File::from_bytes(path, text.clone().into_bytes()))))
            .collect();
        for file in tree.files.values_mut() {
            if let Some(changed) = new.get(file.path.as_str()) {
                *file = changed.clone();
            }
        }
        tree.files.extend(new.into_iter().map(|(path, file)| (path.into(), file)));
        tree
    }
}
