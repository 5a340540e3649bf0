//! A snapshot of the repository. Copies share their files, and each file is read and parsed at most once.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Read;
use std::ops::Bound;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::encoding::{Decoded, SavedAs, decode};
use super::path;
use crate::syntax::{self, Body, Span, SyntaxError};

pub const LARGEST_FILE: u64 = 16 << 20;
const UTF_16: &str = "it is UTF-16, which the engines do not read; save it as UTF-8";

#[derive(Debug)]
pub struct File {
    /// Where it really is. A link to it shares this value.
    pub path: String,
    /// It lies in a nested repository or an installed module, which a patch cannot change.
    pub foreign: bool,
    /// Git does not track it and never will, so the base revision is taken to have it too.
    pub ignored: bool,
    /// It is not on the disk: another program will write it, as this file says at this offset.
    pub generated_by: Option<(String, usize)>,
    disk: Option<PathBuf>,
    text: OnceLock<Result<Decoded, NoText>>,
    body: OnceLock<Result<Body, SyntaxError>>,
    line_starts: OnceLock<Vec<usize>>,
    is_crlf: OnceLock<bool>,
}

/// Why a file has no text, and the next step.
#[derive(Debug)]
enum NoText {
    Unreadable(String),
    Void(String),
}

impl File {
    fn new(path: &str, disk: Option<PathBuf>, text: OnceLock<Result<Decoded, NoText>>) -> Self {
        let (body, line_starts, is_crlf) = Default::default();
        Self {
            path: path.to_owned(),
            foreign: false,
            ignored: false,
            generated_by: None,
            disk,
            text,
            body,
            line_starts,
            is_crlf,
        }
    }

    pub fn on_disk(path: &str, disk: PathBuf) -> Self {
        Self::new(path, Some(disk), OnceLock::new())
    }

    pub fn from_bytes(path: &str, bytes: Vec<u8>) -> Self {
        Self::new(path, None, source_text(bytes).into())
    }

    /// One whose content the engine may see, though regraft does not.
    pub fn unreadable(path: &str, cause: &str) -> Self {
        Self::new(path, None, Err(NoText::Unreadable(cause.to_owned())).into())
    }

    /// One that has no content for anyone.
    pub fn void(path: &str, cause: &str) -> Self {
        Self::new(path, None, Err(NoText::Void(cause.to_owned())).into())
    }

    /// The text, or why there is none and what to do about it.
    pub fn text(&self) -> Result<&str, &str> {
        match self.content() {
            Ok(decoded) => Ok(&decoded.text),
            Err(NoText::Unreadable(cause) | NoText::Void(cause)) => Err(cause),
        }
    }

    /// Whether it has no content for the engine either, like a broken link.
    pub fn is_void(&self) -> bool {
        matches!(self.content(), Err(NoText::Void(_)))
    }

    /// Such a file is read, and never edited.
    pub fn is_utf16(&self) -> bool {
        matches!(
            self.content(),
            Ok(Decoded {
                saved_as: SavedAs::Utf16,
                ..
            })
        )
    }

    /// All its bytes, if some of them are not UTF-8 and so are missing from the text.
    pub fn undecodable_bytes(&self) -> Option<&[u8]> {
        match self.content() {
            Ok(Decoded {
                saved_as: SavedAs::PartlyUtf8(bytes),
                ..
            }) => Some(bytes),
            _ => None,
        }
    }

    /// The bytes to save for an edit of its text. Nothing if bytes that the edit did not mean to touch would change.
    pub fn encode<'t>(&self, edited: &'t str) -> Option<Cow<'t, [u8]>> {
        self.content().as_ref().ok()?.encode(edited)
    }

    fn content(&self) -> &Result<Decoded, NoText> {
        let read = || {
            let disk = self.disk.as_ref().ok_or("it has no content")?;
            let failed = |error: std::io::Error| {
                format!("it cannot be read ({error}); check its permissions")
            };
            let file = std::fs::File::open(disk).map_err(failed)?;
            let size = file.metadata().map_err(failed)?.len();
            if size > LARGEST_FILE {
                return Err(too_large());
            }
            let mut bytes = Vec::with_capacity(size as usize + 1);
            file.take(LARGEST_FILE + 1)
                .read_to_end(&mut bytes)
                .map_err(failed)?;
            Ok(bytes)
        };
        self.text
            .get_or_init(|| read().map_err(NoText::Unreadable).and_then(source_text))
    }

    /// The file as HCL, or as its JSON form. Nothing if it has no text.
    pub fn parsed(&self) -> Option<Result<&Body, &SyntaxError>> {
        let text = self.text().ok()?;
        let read = || match self.is_utf16() {
            true => Err(SyntaxError::new(UTF_16, Span::default())),
            false if self.path.ends_with(".json") => syntax::parse_json(text),
            false => self
                .undecodable_code(text)
                .map_or_else(|| syntax::parse_body(text), Err),
        };
        Some(self.body.get_or_init(read).as_ref())
    }

    /// The engines pass over bytes that are not UTF-8 only in a comment.
    fn undecodable_code(&self, text: &str) -> Option<SyntaxError> {
        let words = self.content().as_ref().ok()?.undecodable_words();
        let mut comments = syntax::comments(text).peekable();
        let outside = words.into_iter().find(|word| {
            while comments.next_if(|comment| comment.end <= *word).is_some() {}
            comments.peek().is_none_or(|comment| comment.start > *word)
        })?;
        Some(SyntaxError::new(
            "this is not UTF-8; save the file as UTF-8",
            Span::at(outside),
        ))
    }

    pub fn body(&self) -> Option<&Body> {
        self.parsed()?.ok()
    }

    /// Why it cannot be read as HCL, and the next step.
    pub fn fault(&self) -> Option<String> {
        if let Err(cause) = self.text() {
            return Some(cause.to_owned());
        }
        if self.is_utf16() {
            return Some(UTF_16.to_owned());
        }
        let error = self.parsed()?.err()?;
        let line = self.position(error.span.start).0;
        Some(match error.is_limit {
            true => format!(
                "it is past a limit of regraft's at line {line}, since {}; split it",
                error.message
            ),
            false => format!("it does not parse (line {line}); mend it"),
        })
    }

    /// The line and the column of a byte, from 1.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let text = self.text().unwrap_or_default();
        let starts = self.line_starts();
        let offset = text.floor_char_boundary(offset);
        let line = starts.partition_point(|start| *start <= offset);
        (
            line,
            text[starts[line - 1]..offset]
                .trim_start_matches('\u{feff}')
                .chars()
                .count()
                + 1,
        )
    }

    /// A line by its number, without its ending.
    pub fn line(&self, number: usize) -> Option<&str> {
        let start = *self.line_starts().get(number.checked_sub(1)?)?;
        self.text().ok()?[start..]
            .trim_start_matches('\u{feff}')
            .lines()
            .next()
    }

    fn line_starts(&self) -> &[usize] {
        let breaks = || {
            self.text()
                .unwrap_or_default()
                .match_indices('\n')
                .map(|(at, _)| at + 1)
        };
        self.line_starts
            .get_or_init(|| [0].into_iter().chain(breaks()).collect())
    }

    /// The line ending that most of its lines have.
    pub fn line_ending(&self) -> &'static str {
        let text = self.text().unwrap_or_default();
        let is_crlf =
            || text.contains('\r') && text.matches("\r\n").count() * 2 > text.matches('\n').count();
        if *self.is_crlf.get_or_init(is_crlf) {
            "\r\n"
        } else {
            "\n"
        }
    }
}

fn source_text(bytes: Vec<u8>) -> Result<Decoded, NoText> {
    let decoded = decode(bytes);
    let refuse = |cause: &str| Err(NoText::Unreadable(cause.to_owned()));
    if decoded.text.contains('\0') {
        return refuse(
            "it holds zero bytes, as UTF-16, UTF-32, binary and encrypted files do; make it UTF-8 text",
        );
    }
    // The engines see one line there, so a first comment hides all the code.
    if !decoded.text.contains('\n') && decoded.text.trim_end().contains('\r') {
        return refuse("its lines end in CR alone; save it with LF or CRLF");
    }
    Ok(decoded)
}

pub(super) fn too_large() -> String {
    format!("it is larger than {} MiB; split it", LARGEST_FILE >> 20)
}

#[derive(Clone, Debug, Default)]
pub struct Tree {
    pub(super) files: BTreeMap<Arc<str>, Arc<File>>,
    /// Links to folders, and the folders that they lead to.
    pub(super) folder_links: HashMap<String, String>,
    /// Folders that were not read, with the cause.
    pub unlisted: Vec<(String, String)>,
    /// The files that a sparse checkout leaves out. They were read from git, and cannot be written.
    pub left_out: Arc<HashSet<String>>,
    /// What git said, if it failed, and the next step.
    pub git_failure: Option<String>,
    /// Outside git, the names on the way down to the top. The project may start at any of them.
    pub folders_above: Option<Vec<String>>,
    /// Folders that have local workspaces, or more than one backend file.
    pub with_several_states: HashSet<String>,
    /// In a base: the submodules that are not checked out, and that the change takes to another commit.
    pub moved_submodules: Vec<String>,
    /// Code in folders that git ignores. It is no part of the tree, but may call a module that is.
    pub ignored_code: Vec<Arc<File>>,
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

    /// The size of the texts that have been asked for so far.
    pub fn bytes_read(&self) -> usize {
        self.files
            .values()
            .filter_map(|file| file.text.get()?.as_ref().ok())
            .map(|read| read.text.len())
            .sum()
    }

    /// A file that has been asked for so far, and that holds bytes which are not UTF-8.
    pub fn partly_undecodable(&self) -> Option<&str> {
        let is_read = |file: &File| file.text.get().is_some();
        self.iter()
            .find(|(_, file)| is_read(file) && file.undecodable_bytes().is_some())
            .map(|(path, _)| path)
    }

    /// The files in and below a folder.
    pub fn below<'a>(
        &'a self,
        folder: &str,
    ) -> impl Iterator<Item = (&'a str, &'a Arc<File>)> + use<'a> {
        let prefix = path::child(folder, "");
        let from_prefix = self
            .files
            .range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
        from_prefix
            .map(|(path, file)| (&**path, file))
            .take_while(move |(path, _)| path.starts_with(&prefix))
    }

    pub fn directly_in<'a>(
        &'a self,
        folder: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a Arc<File>)> {
        self.below(folder)
            .filter(move |(path, _)| path::parent(path) == folder)
    }

    /// The paths at which the two do not share a file.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        let (mut ours, mut theirs) = (self.iter().peekable(), other.iter().peekable());
        let next = move || {
            let path = ours
                .peek()
                .into_iter()
                .chain(theirs.peek())
                .map(|(path, _)| *path)
                .min()?;
            let files = [&mut ours, &mut theirs]
                .map(|all| all.next_if(|it| it.0 == path).map(|it| Arc::as_ptr(it.1)));
            Some((files[0] != files[1]).then_some(path))
        };
        std::iter::from_fn(next).flatten()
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

    /// Each link to a folder, and that folder.
    pub fn folder_links(&self) -> impl Iterator<Item = (&str, &str)> {
        self.folder_links
            .iter()
            .map(|(link, folder)| (link.as_str(), folder.as_str()))
    }

    /// Adds a file that another program will write.
    pub fn add_generated(&mut self, file: Arc<File>) {
        self.files.insert(file.path.as_str().into(), file);
    }

    pub fn drop_generated(&mut self) {
        self.files.retain(|_, file| file.generated_by.is_none());
    }

    /// A copy with these texts at these real paths, seen through every link to them.
    pub fn with(&self, texts: &BTreeMap<String, String>) -> Self {
        let mut tree = self.clone();
        let edited = |path: &str, text: &str| {
            let bytes = self
                .get(path)
                .and_then(|old| old.encode(text))
                .unwrap_or(text.as_bytes().into());
            Arc::new(File::from_bytes(path, bytes.into_owned()))
        };
        let new: HashMap<&str, Arc<File>> = texts
            .par_iter()
            .map(|(path, text)| (path.as_str(), edited(path, text)))
            .collect();
        for (_, file) in tree
            .files
            .iter_mut()
            .filter(|(path, file)| ***path != *file.path)
        {
            if let Some(changed) = new.get(file.path.as_str()) {
                *file = changed.clone();
            }
        }
        tree.files
            .extend(new.into_iter().map(|(path, file)| (path.into(), file)));
        tree
    }
}
