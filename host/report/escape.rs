//! Keeps text from a repository or a rule from acting as Markdown, HTML or a runner command.
//!
//! GitHub finds mentions and references after it has undone backslash escapes, so only a code span stops them.

/// Opens each comment that regraft owns.
pub const MARKER: &str = "<!-- regraft";

/// A rule's message may be any length, and one must not crowd out the rest.
const LONGEST_PROSE: usize = 1_000;

/// A sentence, on one line. Its own code spans stay, and any word that could be markup becomes one.
pub fn prose(text: &str) -> String {
    let text = one_line(&shortened(text, LONGEST_PROSE));
    let mut out: Vec<String> = Vec::new();
    for word in words(&text) {
        let inner = word
            .trim_start_matches('(')
            .trim_end_matches([',', '.', ';', ':', ')']);
        // At the start of a line, `-` or `1.` would open a list.
        let opens_block = out.is_empty()
            && !word.starts_with(|first: char| first.is_alphabetic() || "(`".contains(first));
        if is_inert(inner) && (!opens_block || word.chars().all(char::is_numeric)) {
            out.push(word.to_owned());
        } else if inner.is_empty() || inner.matches('(').count() != inner.matches(')').count() {
            out.push(code(word));
        } else {
            let (before, after) = word.split_once(inner).unwrap_or_default();
            let quoted = inner
                .strip_prefix('`')
                .and_then(|rest| rest.strip_suffix('`'));
            out.push(format!("{before}{}{after}", code(quoted.unwrap_or(inner))));
        }
    }
    out.join(" ")
}

/// Splits at the spaces that lie outside a pair of backticks.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let paired = text.matches('`').count().is_multiple_of(2);
    let mut quoted = false;
    text.split(move |letter| {
        quoted ^= paired && letter == '`';
        letter == ' ' && !quoted
    })
    .filter(|word| !word.is_empty())
}

fn is_inert(word: &str) -> bool {
    let lower = word.to_lowercase();
    word.chars()
        .all(|letter| letter.is_alphanumeric() || ",.;'\"()?!-/%=+".contains(letter))
        && !lower.contains("www.")
        && !lower.contains("gh-")
}

/// A code span.
pub fn code(text: &str) -> String {
    let text = one_line(text);
    let ticks = "`".repeat(longest_backtick_run(&text) + 1);
    let pad = if text.is_empty() || text.starts_with('`') || text.ends_with('`') {
        " "
    } else {
        ""
    };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// A code span for a table, where a pipe ends the cell even inside one.
pub fn cell(text: &str) -> String {
    code(text).replace('|', "\\|")
}

/// Code inside an HTML element, where Markdown is not read.
pub fn html_code(text: &str) -> String {
    format!(
        "<code>{}</code>",
        one_line(text)
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
    )
}

/// A fenced block that nothing inside can close.
pub fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(text).max(2) + 1);
    let lines: String = text.lines().map(|line| visible(line) + "\n").collect();
    format!("{fence}{language}\n{lines}{fence}\n")
}

/// One line of a job's log. The runner obeys `::` at the start of a line, and `##[` anywhere.
pub fn log_line(text: &str) -> String {
    let line = one_line(text).replace("##[", "## [");
    if line.trim_start().starts_with("::") {
        line.replacen("::", ": :", 1)
    } else {
        line
    }
}

/// At most `limit` bytes of `text`, and a mark if that is not all.
pub fn shortened(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        text.to_owned()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(limit)])
    }
}

/// The line without what would hide or reorder text, or pass for regraft's marker.
pub fn visible(line: &str) -> String {
    let hides = |letter: char| {
        (letter.is_control() && letter != '\t')
            || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    line.replace(hides, "\u{fffd}")
        .replace(MARKER, "<!\u{200b}-- regraft")
}

fn one_line(text: &str) -> String {
    visible(&text.replace("\r\n", " ").replace(['\n', '\r', '\t'], " "))
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|letter| letter != '`')
        .map(str::len)
        .max()
        .unwrap_or(0)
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

    fn hostile_texts() -> impl Iterator<Item = String> {
        let mut random = fastrand::Rng::with_seed(1);
        (0..20_000).map(move |_| {
            (0..random.usize(1..8))
                .map(|_| PIECES[random.usize(..PIECES.len())])
                .collect()
        })
    }

    #[test]
    fn prose_and_code_parse_as_nothing_but_harmless_text_and_code() {
        for text in hostile_texts() {
            for markdown in [prose(&text), format!("a {}", code(&text))] {
                assert!(!markdown.contains(MARKER), "{markdown:?}");
                for event in Parser::new_ext(&markdown, Options::all()) {
                    match event {
                        Event::Start(Tag::Paragraph)
                        | Event::End(TagEnd::Paragraph)
                        | Event::Code(_) => {}
                        Event::Text(plain) => {
                            let live = ["@", "#", "GH-", "://", "www.", ":tada:", "`"];
                            assert!(
                                !live.iter().any(|it| plain.contains(it)),
                                "{text:?} gave {markdown:?}"
                            );
                        }
                        other => panic!("{text:?} gave {markdown:?}, which has {other:?}"),
                    }
                }
            }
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
