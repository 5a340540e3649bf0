//! A file's text, and what lies between the nodes of its tree.

use std::cell::OnceCell;

use regraft_sdk::{Directory, Expr, File, Location, Span};

pub struct Source {
    pub path: String,
    pub text: String,
    /// Whether the current grammar accepts it.
    pub parses: bool,
    tree: OnceCell<Option<Expr>>,
}

/// What the bytes between two tokens hold, apart from white space and `=`.
#[derive(Default)]
pub struct Gap {
    /// Without their line breaks.
    pub comments: Vec<Span>,
    pub commas: Vec<Span>,
    /// Where the first line ends.
    pub line_break: Option<u32>,
}

pub fn span(start: u32, end: u32) -> Span {
    Span { start, end }
}

pub fn holds(outer: Span, inner: Span) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|it: char| it.is_alphabetic() || it == '_')
        && text
            .chars()
            .all(|it| it.is_alphanumeric() || "_-".contains(it))
}

impl Source {
    /// The directory's code, except for JSON.
    pub fn all(directory: &Directory, files: &[File]) -> Vec<Self> {
        let code = files
            .iter()
            .filter(|file| file.path.ends_with(".tf") || file.path.ends_with(".tofu"));
        code.map(|file| {
            let text = directory.text(&file.path);
            let parses = file.error.is_none() && text.is_some();
            Self {
                path: file.path.clone(),
                text: text.unwrap_or_default(),
                parses,
                tree: OnceCell::new(),
            }
        })
        .collect()
    }

    pub fn tree(&self, directory: &Directory) -> Option<&Expr> {
        self.tree
            .get_or_init(|| directory.tree(&self.path))
            .as_ref()
    }

    pub fn at(&self, span: Span) -> Location {
        Location {
            path: self.path.clone(),
            span,
        }
    }

    pub fn slice(&self, span: Span) -> &str {
        self.text.get(span.range()).unwrap_or_default()
    }

    /// The white space that starts the line of `at`.
    pub fn indent(&self, at: u32) -> &str {
        let line = self
            .slice(span(0, at))
            .rsplit('\n')
            .next()
            .unwrap_or_default();
        &line[..line.len() - line.trim_start().len()]
    }

    /// The spaces and tabs right before `at`.
    pub fn space_before(&self, at: u32) -> Span {
        span(
            self.slice(span(0, at)).trim_end_matches([' ', '\t']).len() as u32,
            at,
        )
    }

    /// A token and the spaces after it.
    pub fn with_space(&self, token: Span) -> Span {
        let rest = self.slice(span(token.end, self.text.len() as u32));
        span(
            token.start,
            (self.text.len() - rest.trim_start_matches(' ').len()) as u32,
        )
    }

    pub fn gap(&self, between: Span) -> Gap {
        let text = self.slice(between).as_bytes();
        let mut gap = Gap::default();
        let mut at = 0;
        while at < text.len() {
            let (start, comment) = (between.start + at as u32, comment_length(&text[at..]));
            match text[at] {
                _ if comment > 0 => gap.comments.push(span(start, start + comment as u32)),
                b',' => gap.commas.push(span(start, start + 1)),
                b'\n' => gap.line_break = gap.line_break.or(Some(start)),
                _ => {}
            }
            at += comment.max(1);
        }
        gap
    }

    /// Just after the string, the parentheses or the braces that open at `at`.
    pub fn closing(&self, at: u32) -> Option<u32> {
        let bytes = self.text.as_bytes();
        let mut open = vec![*bytes.get(at as usize)?];
        let mut at = at as usize + 1;
        while let Some(&innermost) = open.last() {
            match (innermost, bytes.get(at..)?) {
                (_, []) => return None,
                (b'"', [b'\\', ..] | [b'$', b'$', ..] | [b'%', b'%', ..]) => at += 1,
                (b'"', [b'$', b'{', ..]) => {
                    open.push(b'{');
                    at += 1;
                }
                (b'"', [b'"', ..]) | (b'{', [b'}', ..]) | (b'(', [b')', ..]) => drop(open.pop()),
                (b'"', _) => {}
                (_, [opener @ (b'"' | b'{' | b'('), ..]) => open.push(*opener),
                (_, rest) => at += comment_length(rest).saturating_sub(1),
            }
            at += 1;
        }
        Some(at as u32)
    }

    /// Whether these bytes are one quoted string or one heredoc.
    pub fn is_string(&self, whole: Span) -> bool {
        let text = self.slice(whole);
        text.starts_with("<<")
            || (text.starts_with('"') && self.closing(whole.start) == Some(whole.end))
    }

    /// What stands between `"${` and `}"`, if that is all there is.
    pub fn interpolated(&self, whole: Span) -> Option<Span> {
        (self.slice(whole).starts_with("\"${")
            && self.closing(whole.start + 2) == Some(whole.end - 1))
        .then(|| span(whole.start + 3, whole.end - 2))
    }

    /// A node without the parentheses and the `"${ }"` around it.
    pub fn bare(&self, whole: Span) -> Span {
        let bracketed =
            self.slice(whole).starts_with('(') && self.closing(whole.start) == Some(whole.end);
        let inside = self
            .interpolated(whole)
            .or_else(|| bracketed.then(|| span(whole.start + 1, whole.end - 1)));
        inside.map_or(whole, |inside| self.bare(self.trimmed(inside)))
    }

    pub fn trimmed(&self, whole: Span) -> Span {
        let text = self.slice(whole);
        let start = whole.end - text.trim_start().len() as u32;
        span(start, start + text.trim().len() as u32)
    }

    /// The stretches of a string or a heredoc that lie outside its interpolations.
    pub fn literal_parts(&self, whole: Span) -> Vec<Span> {
        let quoted = self.slice(whole).starts_with('"');
        let mut parts = Vec::new();
        let (mut start, mut at) = (whole.start, whole.start);
        while let Some(rest @ [_, ..]) = self.text.as_bytes().get(at as usize..whole.end as usize) {
            at = match rest {
                [b'\\', ..] if quoted => at + 2,
                [b'$', b'$', ..] => at + 2,
                [b'$', b'{', ..] => {
                    parts.push(span(start, at));
                    start = self.closing(at + 1).unwrap_or(whole.end);
                    start
                }
                _ => at + 1,
            };
        }
        parts.push(span(start, whole.end));
        parts
    }
}

/// Zero if no comment starts here.
fn comment_length(text: &[u8]) -> usize {
    match text {
        [b'#', ..] | [b'/', b'/', ..] => text
            .iter()
            .position(|it| b"\r\n".contains(it))
            .unwrap_or(text.len()),
        [b'/', b'*', rest @ ..] => rest
            .windows(2)
            .position(|it| it == b"*/")
            .map_or(text.len(), |end| end + 4),
        _ => 0,
    }
}
