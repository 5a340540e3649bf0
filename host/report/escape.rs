//! Escapes untrusted text, so that it is not interpreted as Markdown, HTML, a GitHub Actions
//! command or a terminal control sequence. Any text from a repository or a rule is untrusted.
//!
//! Markdown is escaped with code spans instead of backslashes, because GitHub still detects
//! `@mentions` and `#references` after a backslash.

/// The prefix that identifies a pull request comment as written by regraft.
pub const MARKER: &str = "<!-- regraft";

/// The marker with a zero-width space inserted, so that it is not recognised.
const BROKEN_MARKER: &str = "<!\u{200b}-- regraft";

/// The limit on one sentence, in bytes. A rule's message may be of any length, and one must not
/// crowd out the rest.
const MAX_PROSE_BYTES: usize = 1_000;

/// Escapes a sentence, and puts it on one line.
///
/// Existing code spans are kept, and any word that could be markup is wrapped in one:
///
/// ```text
/// ask @octocat about a_b.  ->  ask `@octocat` about `a_b`.
/// ```
pub fn prose(text: &str) -> String {
    let text = to_single_line(&truncate_with_ellipsis(text, MAX_PROSE_BYTES));

    let mut escaped = Vec::new();
    for word in split_words(&text) {
        let opens_block = escaped.is_empty() && could_open_block(word);
        if is_plain_word(without_punctuation(word)) && !opens_block {
            escaped.push(word.to_owned());
        } else {
            escaped.push(word_as_code(word));
        }
    }
    escaped.join(" ")
}

/// Wraps text in a code span, using more backticks than any run inside the text.
pub fn code(text: &str) -> String {
    let text = to_single_line(text);
    let ticks = "`".repeat(longest_backtick_run(&text) + 1);

    // A backtick at either end would merge with the delimiter. Markdown strips the padding again.
    if text.is_empty() || text.starts_with('`') || text.ends_with('`') {
        format!("{ticks} {text} {ticks}")
    } else {
        format!("{ticks}{text}{ticks}")
    }
}

/// Makes a code span for a table, where a pipe ends the cell even inside a span.
pub(super) fn cell(text: &str) -> String {
    code(text).replace('|', "\\|")
}

/// Marks text as code inside an HTML element, where Markdown is not read.
pub(super) fn html_code(text: &str) -> String {
    let escaped = to_single_line(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    format!("<code>{escaped}</code>")
}

/// Puts text in a fenced block that nothing inside can close.
pub fn fenced(language: &str, text: &str) -> String {
    // A fence needs at least three backticks, and only a run at least as long can close it.
    let fence = "`".repeat(longest_backtick_run(text).max(2) + 1);
    let lines: String = text
        .lines()
        .map(|line| replace_hidden_characters(line) + "\n")
        .collect();
    format!("{fence}{language}\n{lines}{fence}\n")
}

/// Escapes text as one line of a GitHub Actions log.
///
/// The runner treats `::` at the start of a line, and `##[` anywhere, as a command. A space is
/// inserted into both.
pub fn log_line(text: &str) -> String {
    let line = to_single_line(text).replace("##[", "## [");
    if line.trim_start().starts_with("::") {
        return line.replacen("::", ": :", 1);
    }
    line
}

/// Cuts text to at most `limit` bytes, and adds an ellipsis if anything was cut.
pub fn truncate_with_ellipsis(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(limit)])
}

/// Replaces the characters that could hide or reorder text, and defuses any copy of [`MARKER`].
pub fn replace_hidden_characters(line: &str) -> String {
    line.replace(hides_text, "\u{fffd}")
        .replace(MARKER, BROKEN_MARKER)
}

/// Replaces each control character but the line feed, so that text cannot drive a terminal.
pub(crate) fn printable(text: &str) -> String {
    text.replace(
        |character: char| character.is_control() && character != '\n',
        "\u{fffd}",
    )
}

/// Splits text into words at spaces, keeping each code span in one word.
fn split_words(text: &str) -> Vec<&str> {
    // With an odd number of backticks, there is no telling where the spans are, so all are ignored.
    let backticks_are_paired = text.matches('`').count().is_multiple_of(2);

    let mut words = Vec::new();
    let mut start = 0;
    let mut in_span = false;
    for (at, character) in text.char_indices() {
        if character == '`' && backticks_are_paired {
            in_span = !in_span;
        } else if character == ' ' && !in_span {
            words.push(&text[start..at]);
            start = at + 1;
        }
    }
    words.push(&text[start..]);

    words.retain(|word| !word.is_empty());
    words
}

/// Returns whether a word could open a list or another block at the start of a line, as `-` and
/// `1.` would. A bare number cannot.
fn could_open_block(word: &str) -> bool {
    let starts_as_text = word.starts_with(char::is_alphabetic) || word.starts_with(['(', '`']);
    !starts_as_text && !word.chars().all(char::is_numeric)
}

/// Returns whether a word can be neither markup, nor a link, nor a reference such as `GH-12`.
fn is_plain_word(word: &str) -> bool {
    let lower = word.to_lowercase();
    // GitHub links `www.example.com` even without a scheme.
    word.chars().all(is_plain_character) && !lower.contains("www.") && !lower.contains("gh-")
}

/// Returns whether a character has no special meaning in inline Markdown on GitHub.
fn is_plain_character(character: char) -> bool {
    character.is_alphanumeric() || ",.;'\"()?!-/%=+".contains(character)
}

fn without_punctuation(word: &str) -> &str {
    word.trim_start_matches('(')
        .trim_end_matches([',', '.', ';', ':', ')'])
}

/// Puts a word in a code span, and leaves the sentence's punctuation outside the span.
fn word_as_code(word: &str) -> String {
    let inner = without_punctuation(word);
    let splits_parentheses = inner.matches('(').count() != inner.matches(')').count();
    // Keep `f(x)` whole: trimming its `)` as punctuation would leave `f(x` in the span.
    if inner.is_empty() || splits_parentheses {
        return code(word);
    }

    let (before, after) = word.split_once(inner).unwrap_or_default();
    // The word may be a code span already, and must not be wrapped twice.
    let unquoted = inner
        .strip_prefix('`')
        .and_then(|rest| rest.strip_suffix('`'));
    format!("{before}{}{after}", code(unquoted.unwrap_or(inner)))
}

/// Returns whether a character is a control, a line separator, or a change of writing direction.
fn hides_text(character: char) -> bool {
    (character.is_control() && character != '\t')
        // The line and paragraph separators, and the bidirectional embeddings, overrides and
        // isolates.
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn to_single_line(text: &str) -> String {
    replace_hidden_characters(&text.replace("\r\n", " ").replace(['\n', '\r', '\t'], " "))
}

fn longest_backtick_run(text: &str) -> usize {
    let runs = text.split(|character| character != '`');
    runs.map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    use super::*;

    const PIECES: &[&str] = &[
        "`",
        "``",
        "```",
        " ",
        " ",
        "\n",
        "\n\n",
        "\r",
        "a",
        "1",
        ".",
        ")",
        "(",
        "-",
        "+",
        "=",
        ":",
        "!",
        "\\",
        "|",
        "*",
        "_",
        "~~",
        "$",
        "# ",
        "> ",
        "@octocat",
        "#12",
        "GH-12",
        "<img src=x>",
        "[a](b)",
        "![a](b)",
        "&amp;",
        ":tada:",
        "http://a.example",
        "www.a.example",
        "</details>",
        MARKER,
        "-->",
        "    ",
        "---",
    ];

    /// Makes many short texts out of the pieces, the same ones in each run.
    fn hostile_texts() -> Vec<String> {
        let mut random = fastrand::Rng::with_seed(1);
        let mut texts = vec![String::new(); 20_000];
        for text in &mut texts {
            for _ in 0..random.usize(1..8) {
                text.push_str(PIECES[random.usize(..PIECES.len())]);
            }
        }
        texts
    }

    /// Asserts that `markdown`, which was made from `text`, contains only plain text and code.
    fn assert_harmless(text: &str, markdown: &str) {
        assert!(!markdown.contains(MARKER), "{markdown:?}");

        for event in Parser::new_ext(markdown, Options::all()) {
            match event {
                Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) | Event::Code(_) => {}
                Event::Text(plain) => {
                    for live in ["@", "#", "GH-", "://", "www.", ":tada:", "`"] {
                        assert!(!plain.contains(live), "{text:?} gave {markdown:?}");
                    }
                }
                other => panic!("{text:?} gave {markdown:?}, which has {other:?}"),
            }
        }
    }

    #[test]
    fn prose_and_code_parse_as_nothing_but_harmless_text_and_code() {
        for text in hostile_texts() {
            assert_harmless(&text, &prose(&text));
            assert_harmless(&text, &format!("a {}", code(&text)));
        }
    }

    #[test]
    fn nothing_closes_a_fence_or_a_cell_early() {
        for text in hostile_texts() {
            let markdown = format!(
                "{}\n|a|b|\n|-|-|\n|{}|end|\n",
                fenced("diff", &text),
                cell(&text)
            );
            let events: Vec<_> = Parser::new_ext(&markdown, Options::ENABLE_TABLES).collect();
            let opened = events
                .iter()
                .filter(|event| matches!(event, Event::Start(_)))
                .count();
            assert_eq!(opened, 8, "{markdown:?}");
            assert!(events.contains(&Event::Text("end".into())), "{markdown:?}");
        }
    }

    #[test]
    fn an_ordinary_message_reads_as_it_was_written() {
        let message = "`a_b.c` is deprecated (since 3.0); use `x = \"y z\"`, or run `regraft fix`.";
        assert_eq!(prose(message), message);
        assert_eq!(
            prose("ask @octocat about a_b."),
            "ask `@octocat` about `a_b`."
        );
    }

    #[test]
    fn a_log_line_holds_no_command() {
        assert_eq!(
            log_line("  ::error::a\n::b ##[c]"),
            "  : :error::a ::b ## [c]"
        );
    }
}
