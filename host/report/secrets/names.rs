//! Tells a secret by its name, where no schema says: a remote module's inputs, a chart's values, a script, a comment.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

/// How such names end, in lower case and without separators.
const ENDINGS: [&str; 27] = [
    "password",
    "passwords",
    "passwd",
    "passphrase",
    "requirepass",
    "secret",
    "token",
    "credentials",
    "connectionstring",
    "accesskey",
    "accountkey",
    "apikey",
    "clientkey",
    "licensekey",
    "privatekey",
    "secretkey",
    "privatekeypem",
    "appkey",
    "authkey",
    "encryptionkey",
    "masterkey",
    "sharedkey",
    "signingkey",
    "secretkeybase",
    "secretstring",
    "secretvalue",
    "webhookurl",
];

/// These end other words too, as in `bypass`, so they count only as a word of their own.
const LAST_WORDS: [&str; 4] = ["pass", "psk", "pw", "pwd"];

/// After such a word and a space comes a secret, in a header or on a command line.
const SCHEMES: [&str; 2] = ["Bearer", "Basic"];

/// What follows these in a URL is all that a sender needs.
const WEBHOOKS: [&str; 3] = [
    "hooks.slack.com/services/",
    "discord.com/api/webhooks/",
    "webhook.office.com/webhookb2/",
];

/// Whether a name such as `db_password`, `auth.rootPassword` or `API-KEY` says that its value is secret.
pub fn names_a_secret(name: &str) -> bool {
    let backwards = || {
        name.bytes()
            .rev()
            .filter(u8::is_ascii_alphanumeric)
            .map(|letter| letter.to_ascii_lowercase())
    };
    let ends_with = |ending: &str| backwards().take(ending.len()).eq(ending.bytes().rev());
    // Crossplane's `fromConnectionSecretKey` holds the name of a key.
    let has_ending =
        ENDINGS.iter().any(|ending| ends_with(ending)) && !ends_with("connectionsecretkey");
    // In lower case it is an argument that names a method.
    let is_header = name.ends_with("Authorization");
    // nginx's `proxy_pass` holds an address.
    has_ending
        || is_header
        || (LAST_WORDS.iter().any(|word| ends_in_word(name, word)) && !ends_with("proxypass"))
}

/// Whether a dotted name leads into a Secret's content, as a chart's `secret.data.foo` does.
pub fn lies_in_a_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    ["secret.data.", "secrets.data.", "stringdata.", "secretenv."]
        .iter()
        .any(|part| name.contains(part))
}

pub fn holds_a_private_key(text: &str) -> bool {
    text.contains("PRIVATE KEY-----")
}

/// Whether `word` is the last of several, after a separator or a change of case. `PWD` alone is a directory.
fn ends_in_word(name: &str, word: &str) -> bool {
    let Some((before, last)) = name
        .len()
        .checked_sub(word.len())
        .and_then(|at| name.split_at_checked(at))
    else {
        return false;
    };
    let starts_word = match before.chars().next_back() {
        None => last != "PWD",
        Some(previous) => {
            !previous.is_alphanumeric()
                || (previous.is_lowercase() && last.starts_with(char::is_uppercase))
        }
    };
    starts_word && last.eq_ignore_ascii_case(word)
}

/// Whether a value is just such a word. Masking it in every sentence would give it away.
pub fn is_common_word(value: &str) -> bool {
    ENDINGS.contains(&value) || value == "true" || value == "false"
}

/// A quick search, which spares most YAML from being parsed.
pub fn mentions_a_secret(text: &str) -> bool {
    static WORDS: LazyLock<AhoCorasick> = LazyLock::new(|| {
        // Each of the names above holds one of these.
        let words = [
            "pass",
            "psk",
            "pw",
            "secret",
            "token",
            "credentials",
            "connection",
            "key",
            "auth",
            "webhook",
        ];
        AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .build(words)
            .expect("a few short words")
    });
    WORDS.is_match(text)
}

/// The secret parts of a line in any language: values under such a name, and the password of a URL.
pub fn secrets_in_line(line: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for (at, separator) in line.match_indices(['=', ':']) {
        let before = line[..at].trim_end().trim_end_matches(['"', '\'', '\\']);
        let name = before
            .rsplit(|letter: char| !letter.is_alphanumeric() && !"_-".contains(letter))
            .next();
        if line[at..].starts_with("://") {
            found.extend(url_password(line, at + "://".len()));
        } else if name.is_some_and(names_a_secret) {
            found.extend(value_after(line, at + separator.len()));
        }
    }
    found.extend(after_words(line));
    found.extend(
        line.match_indices("@tcp(")
            .filter_map(|(at, _)| dsn_password(line, at)),
    );
    for (at, start) in WEBHOOKS.iter().flat_map(|start| line.match_indices(start)) {
        let rest = &line[at + start.len()..];
        found.push(
            at + start.len()..at + start.len() + rest.find([' ', '"', '\'']).unwrap_or(rest.len()),
        );
    }
    // An interpolation is a reference, which a patch may have to show.
    found.retain(|range| !range.is_empty() && !line[range.clone()].starts_with(['$', '{']));
    found
}

/// The word after a flag such as `--password`, and the credentials after `Bearer`.
fn after_words(line: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let (mut start, mut previous) = (0, "");
    for word in line.split([' ', '\t', '"', '\'', ',', '\\', '[', ']']) {
        let at = start;
        start += word.len() + 1;
        if word.is_empty() {
            continue;
        }
        let follows_flag =
            previous.starts_with("--") && !previous.contains('=') && names_a_secret(previous);
        // Prose has these words too, but no long word with a digit after them.
        let is_credential = SCHEMES.contains(&previous)
            && word.len() >= super::DISTINCTIVE_BYTES
            && word.contains(|letter: char| letter.is_ascii_digit() || letter == '=');
        if is_credential || (follows_flag && !word.starts_with(['-', '|', '<', '>', '&'])) {
            found.push(at..at + word.len());
        }
        // MySQL's programs take the password right after `-p`.
        if word.starts_with("-p")
            && line[..at]
                .rsplit([';', '|', '&'])
                .next()
                .is_some_and(runs_mysql)
        {
            found.push(at + "-p".len()..at + word.len());
        }
        previous = word;
    }
    found
}

fn value_after(line: &str, start: usize) -> Option<Range<usize>> {
    let value = line[start..].trim();
    let at = line.len() - line[start..].trim_start().len();
    if let Some(quote) = value
        .chars()
        .next()
        .filter(|first| ['"', '\''].contains(first))
    {
        let inside = &value[1..];
        let closing = inside
            .match_indices(quote)
            .find(|(end, _)| !inside[..*end].ends_with('\\'));
        return Some(at + 1..at + 1 + closing.map_or(inside.len(), |(end, _)| end));
    }

    // Without quotes, `name: text` and `NAME=text` are literals, and `name = text` is an expression.
    let is_spaced = at > start;
    let end = match (line[..start].ends_with(':'), is_spaced) {
        (true, true) => value.len(),
        (false, false) => value
            .find([' ', '"', '\'', ';', '&'])
            .unwrap_or(value.len()),
        _ => return None,
    };
    let is_plain =
        value.starts_with(['[', '|', '>', '=', '#']) || ["true", "false"].contains(&&value[..end]);
    (!is_plain).then_some(at..at + end)
}

/// `start` is where `user:password@host` would begin.
fn url_password(line: &str, start: usize) -> Option<Range<usize>> {
    let authority = line[start..].split(['/', ' ', '"', '\'']).next()?;
    let (account, _) = authority.rsplit_once('@')?;
    let (user, _) = account.split_once(':')?;
    Some(start + user.len() + 1..start + account.len())
}

/// `end` is where `user:password` ends, in the form that Go's MySQL driver takes.
fn dsn_password(line: &str, end: usize) -> Option<Range<usize>> {
    let account = line[..end].rsplit([' ', '"', '\'']).next()?;
    let (_, password) = account.split_once(':')?;
    Some(end - password.len()..end)
}

fn runs_mysql(command: &str) -> bool {
    command
        .split([' ', '"', '\''])
        .any(|word| ["mysql", "mysqladmin", "mysqldump"].contains(&word))
}
