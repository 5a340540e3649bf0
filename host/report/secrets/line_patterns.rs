//! Finds secrets in one line of text, by their format or by the word that precedes them.
//!
//! This needs no parser, so it works on scripts, templates and comments too.

use std::ops::Range;

use super::DISTINCTIVE_BYTES;
use super::names::is_secret_name;

/// The HTTP authentication schemes, which are followed by a space and a credential.
const AUTH_SCHEMES: [&str; 2] = ["Bearer", "Basic"];

/// The prefixes of webhook URLs. The rest of such a URL is a credential.
const WEBHOOK_PREFIXES: [&str; 3] = [
    "hooks.slack.com/services/",
    "discord.com/api/webhooks/",
    "webhook.office.com/webhookb2/",
];

const MYSQL_PROGRAMS: [&str; 3] = ["mysql", "mysqladmin", "mysqldump"];

/// The characters that end a URL or a word within a line of code.
const SPACE_OR_QUOTE: [char; 3] = [' ', '"', '\''];

/// Finds the secret parts of a line. They may overlap.
pub(super) fn secrets_in_line(line: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    find_after_separators(line, &mut secrets);
    find_after_words(line, &mut secrets);
    find_dsn_passwords(line, &mut secrets);
    find_webhook_tokens(line, &mut secrets);

    // Do not mask interpolations such as `${var.x}`. They are references, which a diff may need to
    // show.
    secrets.retain(|range| !range.is_empty() && !line[range.clone()].starts_with(['$', '{']));
    secrets
}

/// Finds the value in `password = "..."`, `token: ...` or `API_KEY=...`, and a URL's password.
fn find_after_separators(line: &str, secrets: &mut Vec<Range<usize>>) {
    for (at, separator) in line.match_indices(['=', ':']) {
        let secret = if line[at..].starts_with("://") {
            url_password(line, at + "://".len())
        } else if is_secret_name(last_name(&line[..at])) {
            literal_value(line, at + separator.len())
        } else {
            None
        };

        if let Some(secret) = secret {
            secrets.push(secret);
        }
    }
}

/// Returns the name that a text ends in, which may be in quotes.
fn last_name(text: &str) -> &str {
    // The backslash belongs to an escaped quote, as in JSON inside a string: `\"token\":`.
    let text = text.trim_end().trim_end_matches(['"', '\'', '\\']);
    let mut names = text.rsplit(|character| !is_name_character(character));
    names.next().unwrap_or_default()
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}

/// Returns the value after the `=` or `:` that ends at `after_separator`, if it is a literal.
///
/// ```text
/// token = "abc"    ->  abc
/// token: abc       ->  abc
/// TOKEN=abc run    ->  abc
/// token = var.abc  ->  None
/// ```
fn literal_value(line: &str, after_separator: usize) -> Option<Range<usize>> {
    let rest = line[after_separator..].trim_start();
    let start = line.len() - rest.len();
    let value = rest.trim_end();

    if let Some(quote @ ('"' | '\'')) = value.chars().next() {
        let content_start = start + 1;
        return Some(content_start..content_start + length_to_quote(&value[1..], quote));
    }

    // Without quotes, `name: text` and `NAME=text` are literals, and `name = text` is an
    // expression.
    let follows_colon = line[..after_separator].ends_with(':');
    let follows_space = start > after_separator;
    let length = if follows_colon && follows_space {
        value.len()
    } else if !follows_colon && !follows_space {
        // A shell word ends at a space, a quote or a command separator.
        let end = value.find([' ', '"', '\'', ';', '&']);
        end.unwrap_or(value.len())
    } else {
        return None;
    };

    // Skip what starts a list, a YAML block scalar, a comment, or the rest of `==` or `=>`.
    let is_syntax = value.starts_with(['[', '|', '>', '=', '#']);
    if is_syntax || matches!(&value[..length], "true" | "false") {
        return None;
    }
    Some(start..start + length)
}

/// Returns the length of a text up to its first quote that is not escaped, or else all of it.
fn length_to_quote(text: &str, quote: char) -> usize {
    for (at, _) in text.match_indices(quote) {
        if !text[..at].ends_with('\\') {
            return at;
        }
    }
    text.len()
}

/// Returns the password in the `user:password@host` that may begin at `start`.
fn url_password(line: &str, start: usize) -> Option<Range<usize>> {
    let authority = line[start..].split(['/', ' ', '"', '\'']).next()?;
    // Split at the last `@`, since the password may contain one.
    let (account, _) = authority.rsplit_once('@')?;
    let (user, _) = account.split_once(':')?;
    Some(start + user.len() + 1..start + account.len())
}

/// Finds the word after a flag such as `--password`, and the credentials after `Bearer`.
fn find_after_words(line: &str, secrets: &mut Vec<Range<usize>>) {
    let mut next_start = 0;
    let mut previous = "";

    // Split on shell and list punctuation, so that `--token x` and `["--token", "x"]` yield the
    // same words.
    for word in line.split([' ', '\t', '"', '\'', ',', '\\', '[', ']']) {
        let start = next_start;
        let end = start + word.len();
        // Each separator is one byte long.
        next_start = end + 1;
        if word.is_empty() {
            continue;
        }

        if is_credential(previous, word) || is_value_of_secret_flag(previous, word) {
            secrets.push(start..end);
        }
        // MySQL's programs take the password right after `-p`.
        if word.starts_with("-p") && ends_in_mysql_command(&line[..start]) {
            secrets.push(start + "-p".len()..end);
        }
        previous = word;
    }
}

/// Returns whether `word` is the credential after `Bearer` or `Basic`.
///
/// To avoid matching prose such as "Basic monitoring", the word must be long and contain a digit or
/// `=`.
fn is_credential(previous: &str, word: &str) -> bool {
    AUTH_SCHEMES.contains(&previous)
        && word.len() >= DISTINCTIVE_BYTES
        && word.contains(|character: char| character.is_ascii_digit() || character == '=')
}

fn is_value_of_secret_flag(previous: &str, word: &str) -> bool {
    let follows_flag =
        previous.starts_with("--") && !previous.contains('=') && is_secret_name(previous);
    let is_flag_or_operator = word.starts_with(['-', '|', '<', '>', '&']);
    follows_flag && !is_flag_or_operator
}

/// Returns whether the last shell command in a text runs one of MySQL's programs.
fn ends_in_mysql_command(text: &str) -> bool {
    let command = text.rsplit([';', '|', '&']).next().unwrap_or_default();
    command
        .split(SPACE_OR_QUOTE)
        .any(|word| MYSQL_PROGRAMS.contains(&word))
}

/// Finds the password in `user:password@tcp(host)`, the form that Go's MySQL driver takes.
fn find_dsn_passwords(line: &str, secrets: &mut Vec<Range<usize>>) {
    for (end, _) in line.match_indices("@tcp(") {
        let account = line[..end].rsplit(SPACE_OR_QUOTE).next();
        if let Some((_, password)) = account.unwrap_or_default().split_once(':') {
            secrets.push(end - password.len()..end);
        }
    }
}

/// Finds the token that follows a known webhook URL prefix.
fn find_webhook_tokens(line: &str, secrets: &mut Vec<Range<usize>>) {
    for prefix in WEBHOOK_PREFIXES {
        for (at, _) in line.match_indices(prefix) {
            let start = at + prefix.len();
            let rest = &line[start..];
            let length = rest.find(SPACE_OR_QUOTE).unwrap_or(rest.len());
            secrets.push(start..start + length);
        }
    }
}
