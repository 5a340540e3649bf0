//! Tells a secret by its name, where no schema says what is sensitive: in the inputs of a remote
//! module, the values of a chart, a script or a comment.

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

/// These end other words too, as in `bypass`, so they count only as a word of their own.
const LAST_WORDS: [&str; 4] = ["pass", "psk", "pw", "pwd"];

/// Each name that `names_a_secret` accepts holds one of these.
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

/// Tells whether a name says that its value is secret, as `db_password`, `auth.rootPassword` and
/// `API-KEY` do.
pub(super) fn names_a_secret(name: &str) -> bool {
    if ENDINGS.iter().any(|ending| ends_in_letters(name, ending)) {
        // Crossplane's `fromConnectionSecretKey` holds only the name of a key.
        return !ends_in_letters(name, "connectionsecretkey");
    }

    // This is the HTTP header. In lower case, it is an argument that names a method.
    if name.ends_with("Authorization") {
        return true;
    }

    // nginx's `proxy_pass` holds an address.
    LAST_WORDS.iter().any(|word| ends_in_word(name, word)) && !ends_in_letters(name, "proxypass")
}

/// Tells whether a dotted name leads into a Secret's content, as a chart's `secret.data.foo` does.
pub(super) fn lies_in_a_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    SECRET_CONTENT_PATHS.iter().any(|part| name.contains(part))
}

/// Tells whether a text holds a private key in the PEM format.
pub(super) fn holds_a_private_key(text: &str) -> bool {
    text.contains("PRIVATE KEY-----")
}

/// Tells whether a value is just a word such as `password`. To mask that in every sentence would
/// give it away.
pub(super) fn is_common_word(value: &str) -> bool {
    ENDINGS.contains(&value) || value == "true" || value == "false"
}

/// Tells whether a text may name a secret. This quick search spares most YAML from being parsed.
pub(super) fn mentions_a_secret(text: &str) -> bool {
    static SEARCHER: LazyLock<AhoCorasick> = LazyLock::new(|| {
        AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .build(KEYWORDS)
            .expect("a few short words")
    });
    SEARCHER.is_match(text)
}

/// Tells whether a name ends in these lower-case letters, whatever its case and its separators.
fn ends_in_letters(name: &str, ending: &str) -> bool {
    let letters = name.bytes().rev().filter(u8::is_ascii_alphanumeric);
    let last_letters = letters.take(ending.len());
    let lowercase = last_letters.map(|letter| letter.to_ascii_lowercase());
    lowercase.eq(ending.bytes().rev())
}

/// Tells whether `word` is the last word of a name, after a separator or a change of case.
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
    let changes_case = previous.is_lowercase() && last.starts_with(char::is_uppercase);
    !previous.is_alphanumeric() || changes_case
}
