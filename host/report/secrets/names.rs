//! Recognises secrets by their names, such as `db_password` or `API_KEY`.
//!
//! This heuristic covers the places that have no schema to mark values as sensitive: the inputs of
//! a remote module, Helm chart values, scripts and comments.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

/// The endings of the names of secrets, in lower case and without separators.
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

/// Short suffixes that count only as a separate word, so that `db_pass` matches and `bypass` does
/// not.
const LAST_WORDS: [&str; 4] = ["pass", "psk", "pw", "pwd"];

/// Substrings for a fast pre-filter. Every name that `is_secret_name` accepts contains one of them.
const KEYWORDS: [&str; 10] = [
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

/// The parts of a dotted name that lead into the content of a Secret, in lower case.
const SECRET_CONTENT_PATHS: [&str; 4] =
    ["secret.data.", "secrets.data.", "stringdata.", "secretenv."];

/// Returns whether a name suggests a secret value, as `db_password`, `auth.rootPassword` and
/// `API-KEY` do.
pub(super) fn is_secret_name(name: &str) -> bool {
    if ENDINGS.iter().any(|ending| ends_in_letters(name, ending)) {
        // Crossplane's `fromConnectionSecretKey` contains only the name of a key.
        return !ends_in_letters(name, "connectionsecretkey");
    }

    // Match the HTTP header case-sensitively. A lower-case `authorization` argument only names an
    // authentication method.
    if name.ends_with("Authorization") {
        return true;
    }

    // nginx's `proxy_pass` is an address, not a password.
    LAST_WORDS.iter().any(|word| ends_in_word(name, word)) && !ends_in_letters(name, "proxypass")
}

/// Returns whether a dotted name leads into a Secret's content, as a chart's `secret.data.foo`
/// does.
pub(super) fn is_inside_secret_data(name: &str) -> bool {
    let name = name.to_lowercase();
    SECRET_CONTENT_PATHS.iter().any(|part| name.contains(part))
}

/// Returns whether a text contains a private key in the PEM format.
pub(super) fn contains_private_key(text: &str) -> bool {
    text.contains("PRIVATE KEY-----")
}

/// Returns whether a value is a common word such as `password`.
///
/// Masking such a word in every sentence would reveal the secret from its context.
pub(super) fn is_common_word(value: &str) -> bool {
    ENDINGS.contains(&value) || value == "true" || value == "false"
}

/// Returns whether a text contains any keyword for a secret. This avoids parsing most YAML files.
pub(super) fn mentions_a_secret(text: &str) -> bool {
    static SEARCHER: LazyLock<AhoCorasick> = LazyLock::new(|| {
        AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .build(KEYWORDS)
            .expect("a few short words")
    });
    SEARCHER.is_match(text)
}

/// Returns whether a name ends in these lower-case letters, whatever its case and its separators.
fn ends_in_letters(name: &str, ending: &str) -> bool {
    let letters = name.bytes().rev().filter(u8::is_ascii_alphanumeric);
    let lowercase = letters
        .take(ending.len())
        .map(|letter| letter.to_ascii_lowercase());
    lowercase.eq(ending.bytes().rev())
}

/// Returns whether `word` is the last word of a name, after a separator or a change of case.
fn ends_in_word(name: &str, word: &str) -> bool {
    let Some(start) = name.len().checked_sub(word.len()) else {
        return false;
    };
    let Some((before, last)) = name.split_at_checked(start) else {
        return false;
    };
    if !last.eq_ignore_ascii_case(word) {
        return false;
    }

    let Some(previous) = before.chars().next_back() else {
        // `PWD` alone is the working directory.
        return last != "PWD";
    };
    // As in `dbPass`.
    let changes_case = previous.is_lowercase() && last.starts_with(char::is_uppercase);
    !previous.is_alphanumeric() || changes_case
}
