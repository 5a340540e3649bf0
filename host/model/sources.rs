//! The text of a `source`, which may be known only in part.

use super::Facts;
use super::pattern::wildcard;
use crate::workspace::path;

/// Stands for a part of a text that cannot be worked out. It is a valid name, so code that holds it still parses.
pub const UNKNOWN: &str = "regraft_unknown_text";

pub fn is_known(text: &str) -> bool {
    !text.contains(UNKNOWN)
}

pub fn is_local(source: &str) -> bool {
    ["./", "../", ".\\", "..\\"]
        .iter()
        .any(|start| source.starts_with(start))
        || [".", ".."].contains(&source)
}

/// Whether it starts with a scheme or a host.
pub fn is_url(source: &str) -> bool {
    source.contains(':')
        || ["github.com/", "bitbucket.org/"]
            .iter()
            .any(|host| source.starts_with(host))
}

/// The `ref` of a git URL.
pub fn reference_in(url: &str) -> Option<&str> {
    url.split_once('?')?
        .1
        .split('&')
        .find_map(|setting| setting.strip_prefix("ref="))
}

/// What `format` gives, if its pattern has only `%s` and `%v`.
pub fn formatted(pattern: &str, values: &[String]) -> Option<String> {
    let mut pieces = pattern.split('%');
    let mut text = pieces.next()?.to_owned();
    for (index, piece) in pieces.enumerate() {
        text += values.get(index)?;
        text += piece.strip_prefix(['s', 'v'])?;
    }
    Some(text)
}

/// Whether a path with unknown parts may be this one.
pub fn could_be(partly_known: &str, path: &str) -> bool {
    wildcard(&partly_known.split(UNKNOWN).collect::<Vec<_>>(), path)
}

/// `host/owner/name` and the folder after `//`, however the URL is spelt.
pub fn split_url(url: &str) -> (String, &str) {
    let url = url.split('?').next().unwrap_or(url);
    let url = url.rsplit("::").next().unwrap_or(url);
    let url = url.split_once("://").map_or(url, |(_, rest)| rest);
    let (repository, folder) = url.split_once("//").unwrap_or((url, "."));
    let repository = repository
        .rsplit('@')
        .next()
        .unwrap_or(repository)
        .trim_end_matches('/')
        .trim_end_matches(".git");
    (repository.replace(':', "/").to_lowercase(), folder)
}

impl Facts {
    /// The folder that a URL names, if the URL is this repository's.
    pub(super) fn own_folder(&self, url: &str) -> Option<String> {
        let (repository, folder) = split_url(url);
        self.remotes
            .iter()
            .any(|remote| split_url(remote).0 == repository)
            .then(|| path::clean(folder))
    }

    /// Whether a URL with unknown parts may be this repository's.
    pub(super) fn may_be_own_url(&self, url: &str) -> bool {
        let repository = split_url(url).0;
        self.remotes
            .iter()
            .any(|remote| could_be(&repository, &split_url(remote).0))
    }
}

#[cfg(test)]
mod tests {
    use super::split_url;

    #[test]
    fn spellings_of_one_repository_agree() {
        for url in [
            "git::https://example.com/Acme/infra.git//mod?ref=v1",
            "git@example.com:acme/infra//mod",
            "example.com/acme/infra//mod",
        ] {
            assert_eq!(split_url(url), ("example.com/acme/infra".to_owned(), "mod"));
        }
    }
}
