//! Defines [`File`], a lazily loaded file of a repository.
//!
//! The content, syntax tree, comments and line index are each computed on first use and then
//! cached. A file that cannot be loaded is still a `File`, and reports an [`Obstacle`] instead of
//! its text. *The engine* means Terraform or OpenTofu.

use std::borrow::Cow;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::Obstacle;
use super::comments::{Comments, IGNORE_MARK, find_comments};
use super::encoding::{Decoded, SavedAs, decode};
use crate::syntax::{self, Body, Span, SyntaxError, without_bom};

/// The largest file that is read, in bytes.
pub(super) const MAX_FILE_SIZE: u64 = 16 << 20;

pub(super) const STRAY_LINK: Obstacle = Obstacle::from_static(
    "it links to nothing inside the repository",
    "replace the link with the file",
);
const IS_UTF_16: Obstacle = Obstacle::from_static(
    "it is UTF-16, which the engines do not read",
    "save it as UTF-8",
);
const HAS_ZERO_BYTES: Obstacle = Obstacle::from_static(
    "it holds zero bytes, as UTF-16, UTF-32, binary and encrypted files do",
    "make it UTF-8 text",
);
const HAS_CR_ENDINGS: Obstacle =
    Obstacle::from_static("its lines end in CR alone", "save it with LF or CRLF");

/// A file of the checkout or of a commit.
#[derive(Debug)]
pub struct File {
    /// The real path, relative to the repository. A symlink shares the `File` of its target, so
    /// this can differ from the path under which a tree stores the file.
    pub path: String,
    /// Whether the file is in a nested repository or an installed module, which patches cannot
    /// modify.
    pub foreign: bool,
    /// Whether the file is untracked and ignored by git. The base revision is assumed to contain
    /// the same file.
    pub ignored: bool,
    /// The code that generates this file, if the file is not on disk and another program will write
    /// it.
    pub generated_by: Option<GeneratedBy>,
    /// The path to load the content from, unless the content was passed to the constructor.
    disk_path: Option<PathBuf>,
    content: OnceLock<Result<Decoded, NoText>>,
    body: OnceLock<Result<Body, SyntaxError>>,
    comments: OnceLock<Vec<Span>>,
    /// Whether the text contains `regraft:ignore` anywhere.
    has_ignore_mark: OnceLock<bool>,
    line_starts: OnceLock<Vec<usize>>,
    line_ending: OnceLock<&'static str>,
}

/// The location of the code that generates a file, such as a Terragrunt `generate` block.
#[derive(Debug, PartialEq, Eq)]
pub struct GeneratedBy {
    pub path: String,
    pub offset: usize,
}

/// A position in a text, as a 1-based line and column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineColumn {
    pub line: usize,
    pub column: usize,
}

/// Why a file has no text.
#[derive(Debug)]
enum NoText {
    /// regraft cannot read the content, but the engine may be able to.
    Unreadable(Obstacle),
    /// No content exists, even for the engine. A broken symlink is an example.
    Void(Obstacle),
}

impl File {
    /// Creates a file whose content is read from `disk_path` on first use.
    pub fn on_disk(path: &str, disk_path: PathBuf) -> Self {
        Self {
            disk_path: Some(disk_path),
            ..Self::new(path)
        }
    }

    pub fn from_bytes(path: &str, bytes: Vec<u8>) -> Self {
        Self::with_content(path, decode_source(bytes))
    }

    /// Creates a file that regraft cannot read, but that the engine may be able to.
    pub fn unreadable(path: &str, cause: &Obstacle) -> Self {
        Self::with_content(path, Err(NoText::Unreadable(cause.clone())))
    }

    /// Creates a file that has no content even for the engine, such as a broken symlink.
    pub fn unreadable_by_engine(path: &str, cause: &Obstacle) -> Self {
        Self::with_content(path, Err(NoText::Void(cause.clone())))
    }

    /// Returns the text, or an obstacle that explains why the file cannot be read.
    pub fn text(&self) -> Result<&str, &Obstacle> {
        match self.content() {
            Ok(decoded) => Ok(&decoded.text),
            Err(NoText::Unreadable(cause) | NoText::Void(cause)) => Err(cause),
        }
    }

    /// Returns whether the file has no content for the engine either, like a broken link.
    pub fn is_unreadable_by_engine(&self) -> bool {
        matches!(self.content(), Err(NoText::Void(_)))
    }

    /// Returns whether the file is saved as UTF-16. Such a file is read, but never edited.
    pub fn is_utf16(&self) -> bool {
        match self.decoded() {
            Some(decoded) => matches!(decoded.saved_as, SavedAs::Utf16),
            None => false,
        }
    }

    /// Returns the raw bytes of the file if it contains invalid UTF-8, which the text does not
    /// preserve.
    pub fn undecodable_bytes(&self) -> Option<&[u8]> {
        match &self.decoded()?.saved_as {
            SavedAs::PartlyUtf8(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// Encodes an edited version of the text for saving. Returns `None` if saving would alter bytes
    /// outside the edit.
    pub fn encode<'t>(&self, edited: &'t str) -> Option<Cow<'t, [u8]>> {
        self.decoded()?.encode(edited)
    }

    /// Parses the file as HCL, or as its JSON form. Returns `None` if it has no text.
    pub fn parsed(&self) -> Option<Result<&Body, &SyntaxError>> {
        let decoded = self.decoded()?;
        let body = self.body.get_or_init(|| parse(&self.path, decoded));
        Some(body.as_ref())
    }

    /// Returns the parsed file, if it has a text that parses.
    pub fn body(&self) -> Option<&Body> {
        self.parsed()?.ok()
    }

    /// Returns the reason why the file cannot be parsed as HCL, or `None` if it parses.
    pub fn first_error(&self) -> Option<Obstacle> {
        if let Err(cause) = self.text() {
            return Some(cause.clone());
        }
        if self.is_utf16() {
            return Some(IS_UTF_16);
        }

        let error = self.parsed()?.err()?;
        let line = self.position(error.span.start).line;
        if error.is_limit {
            return Some(Obstacle::new(
                format!(
                    "it is past a limit of regraft's at line {line}, since {}",
                    error.message
                ),
                "split it",
            ));
        }
        Some(Obstacle::new(
            format!("it does not parse (line {line})"),
            "mend it",
        ))
    }

    /// Returns the line and the column of a byte offset.
    pub fn position(&self, offset: usize) -> LineColumn {
        let text = self.text().unwrap_or_default();
        let offset = text.floor_char_boundary(offset);

        let starts = self.line_starts();
        // `starts[0]` is 0, so the count of lines that start at or before `offset` is at least 1,
        // and is the 1-based line number.
        let line = starts.partition_point(|start| *start <= offset);
        let before = without_bom(&text[starts[line - 1]..offset]);
        LineColumn {
            line,
            column: before.chars().count() + 1,
        }
    }

    /// Returns the line with the given 1-based number, without its line ending.
    pub fn line(&self, number: usize) -> Option<&str> {
        let start = *self.line_starts().get(number.checked_sub(1)?)?;
        let rest = &self.text().ok()?[start..];
        without_bom(rest).lines().next()
    }

    /// Returns the comments of the file. An unreadable file has none.
    pub fn comments(&self) -> Comments<'_, '_> {
        let text = self.text().unwrap_or_default();
        let spans = self
            .comments
            .get_or_init(|| find_comments(&self.path, text));
        Comments::new(text, spans)
    }

    /// Returns whether the text contains [`IGNORE_MARK`], in a comment or not.
    ///
    /// The result is cached, because it is needed for each finding, and a file may have thousands.
    pub fn has_ignore_mark(&self) -> bool {
        *self
            .has_ignore_mark
            .get_or_init(|| self.text().is_ok_and(|text| text.contains(IGNORE_MARK)))
    }

    /// Returns the line ending that most lines of the file have.
    pub fn line_ending(&self) -> &'static str {
        let text = self.text().unwrap_or_default();
        self.line_ending.get_or_init(|| usual_line_ending(text))
    }

    /// Returns the decoded content if it is already cached, without reading from disk.
    pub(super) fn decoded_if_loaded(&self) -> Option<&Decoded> {
        self.content.get()?.as_ref().ok()
    }

    fn new(path: &str) -> Self {
        Self {
            path: path.to_owned(),
            foreign: false,
            ignored: false,
            generated_by: None,
            disk_path: None,
            content: OnceLock::new(),
            body: OnceLock::new(),
            comments: OnceLock::new(),
            has_ignore_mark: OnceLock::new(),
            line_starts: OnceLock::new(),
            line_ending: OnceLock::new(),
        }
    }

    fn with_content(path: &str, content: Result<Decoded, NoText>) -> Self {
        Self {
            content: OnceLock::from(content),
            ..Self::new(path)
        }
    }

    fn content(&self) -> &Result<Decoded, NoText> {
        self.content.get_or_init(|| self.load())
    }

    fn decoded(&self) -> Option<&Decoded> {
        self.content().as_ref().ok()
    }

    fn load(&self) -> Result<Decoded, NoText> {
        let Some(disk_path) = &self.disk_path else {
            return Err(NoText::Unreadable(Obstacle::without_step(
                "it has no content",
            )));
        };

        match read_unless_too_large(disk_path) {
            Ok(Some(bytes)) => decode_source(bytes),
            Ok(None) => Err(NoText::Unreadable(too_large_obstacle())),
            Err(error) => Err(NoText::Unreadable(Obstacle::new(
                format!("it cannot be read ({error})"),
                "check its permissions",
            ))),
        }
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts
            .get_or_init(|| find_line_starts(self.text().unwrap_or_default()))
    }
}

/// Returns the obstacle for a file that exceeds [`MAX_FILE_SIZE`].
pub(super) fn too_large_obstacle() -> Obstacle {
    Obstacle::new(
        format!("it is larger than {} MiB", MAX_FILE_SIZE >> 20),
        "split it",
    )
}

fn read_unless_too_large(path: &Path) -> std::io::Result<Option<Vec<u8>>> {
    let file = std::fs::File::open(path)?;
    let size = file.metadata()?.len();
    if size > MAX_FILE_SIZE {
        return Ok(None);
    }

    // Limit the read as well, because the file may have grown since its size was checked.
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// Decodes the bytes of a file, and rejects binary content and CR-only line endings.
fn decode_source(bytes: Vec<u8>) -> Result<Decoded, NoText> {
    let decoded = decode(bytes);
    if decoded.text.contains('\0') {
        return Err(NoText::Unreadable(HAS_ZERO_BYTES));
    }

    // Reject CR-only line endings. The engines treat such a file as a single line, so a leading
    // comment would hide all of its code.
    if !decoded.text.contains('\n') && decoded.text.trim_end().contains('\r') {
        return Err(NoText::Unreadable(HAS_CR_ENDINGS));
    }
    Ok(decoded)
}

fn parse(path: &str, decoded: &Decoded) -> Result<Body, SyntaxError> {
    if matches!(decoded.saved_as, SavedAs::Utf16) {
        return Err(SyntaxError::new(IS_UTF_16.to_string(), Span::default()));
    }
    if path.ends_with(".json") {
        return syntax::parse_json(&decoded.text);
    }

    // Reject invalid UTF-8 outside comments, as the engines do.
    if let Some(offset) = find_undecodable_code(decoded) {
        let message = "this is not UTF-8; save the file as UTF-8";
        return Err(SyntaxError::new(message, Span::empty_at(offset)));
    }
    syntax::parse_body(&decoded.text)
}

/// Returns the offset of the first word outside a comment that contains invalid UTF-8.
fn find_undecodable_code(decoded: &Decoded) -> Option<usize> {
    let mut comments = syntax::comments(&decoded.text).peekable();

    for offset in decoded.undecodable_words() {
        // Words and comments are both sorted by offset, so one pass over the comments is enough.
        while comments.peek().is_some_and(|comment| comment.end <= offset) {
            comments.next();
        }
        if comments.peek().is_none_or(|comment| comment.start > offset) {
            return Some(offset);
        }
    }
    None
}

fn find_line_starts(text: &str) -> Vec<usize> {
    let mut starts = vec![0];
    for (line_break, _) in text.match_indices('\n') {
        starts.push(line_break + 1);
    }
    starts
}

fn usual_line_ending(text: &str) -> &'static str {
    // Every CRLF also contains a `\n`, so this tests whether more than half of the lines end in
    // CRLF.
    if text.contains('\r') && text.matches("\r\n").count() * 2 > text.matches('\n').count() {
        "\r\n"
    } else {
        "\n"
    }
}
