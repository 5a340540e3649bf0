//! Helpers for inspecting the text of a module `source`.
//!
//! A source that is computed from an expression may be only partly known statically. Each unknown
//! part is represented by the placeholder [`UNKNOWN`], so `"../${var.app}/db"` can still be
//! recognised as a relative path. The call graph and the Terragrunt reader both use these helpers.

use super::RepositoryFacts;
use super::pattern::wildcard;
use crate::workspace::path;

/// The placeholder for a part of a string that cannot be evaluated statically. The placeholder is a
/// valid identifier, so generated code that contains it still parses.
pub const UNKNOWN: &str = "regraft_unknown_text";

/// The placeholder for the repository's absolute path, which some Terragrunt functions return.
pub const REPOSITORY_PATH: &str = "/regraft_top";

const LOCAL_PREFIXES: [&str; 4] = ["./", "../", ".\\", "..\\"];

/// The hosts whose URLs the engines accept without a scheme.
const BARE_HOSTS: [&str; 2] = ["github.com/", "bitbucket.org/"];

/// Returns whether a text has no unknown part.
pub fn is_known(text: &str) -> bool {
    !text.contains(UNKNOWN)
}

/// Returns the text up to its first unknown part.
pub fn known_start(text: &str) -> &str {
    text.split(UNKNOWN).next().unwrap_or_default()
}

/// Returns whether a path with unknown parts could be `path`.
pub fn could_be(partly_known: &str, path: &str) -> bool {
    let known_pieces: Vec<&str> = partly_known.split(UNKNOWN).collect();
    wildcard(&known_pieces, path)
}

/// Returns whether a source is a relative path.
pub fn is_local(source: &str) -> bool {
    matches!(source, "." | "..") || LOCAL_PREFIXES.iter().any(|start| source.starts_with(start))
}

/// Returns whether a source starts with a scheme or a host.
pub fn is_url(source: &str) -> bool {
    source.contains(':') || BARE_HOSTS.iter().any(|host| source.starts_with(host))
}

/// Returns the part of a source before its `?`.
pub fn without_query(source: &str) -> &str {
    source.split('?').next().unwrap_or_default()
}

/// Returns the part of a source after its `?`.
pub fn query(source: &str) -> Option<&str> {
    let (_, query) = source.split_once('?')?;
    Some(query)
}

/// Returns the `ref` of a git URL.
pub fn git_ref(url: &str) -> Option<&str> {
    query(url)?
        .split('&')
        .find_map(|setting| setting.strip_prefix("ref="))
}

/// Evaluates Terraform's `format`. Returns `None` if the pattern has a verb other than `%s` and
/// `%v`, or if a value is missing.
pub fn evaluate_format(pattern: &str, values: &[String]) -> Option<String> {
    let mut pieces = pattern.split('%');
    let mut text = pieces.next()?.to_owned();
    // Each later piece starts with its verb: `db-%s-a` splits into `db-` and `s-a`.
    for (index, piece) in pieces.enumerate() {
        text += values.get(index)?;
        text += piece.strip_prefix(['s', 'v'])?;
    }
    Some(text)
}

/// A module URL, normalised so that the HTTPS and SSH forms of one repository compare equal.
#[derive(Debug, PartialEq)]
pub struct ModuleUrl<'u> {
    /// `host/owner/name`, in lower case.
    pub repository: String,
    /// The folder after `//`, or `.` if there is none.
    pub folder: &'u str,
}

impl<'u> ModuleUrl<'u> {
    /// Parses a URL such as `git::https://example.com/acme/infra.git//network?ref=v1`.
    ///
    /// That example has the repository `example.com/acme/infra` and the folder `network`.
    pub fn parse(url: &'u str) -> Self {
        let url = without_query(url);
        let without_getter = url.rsplit("::").next().unwrap_or(url);
        let location = match without_getter.split_once("://") {
            Some((_scheme, location)) => location,
            None => without_getter,
        };

        let (repository, folder) = location.split_once("//").unwrap_or((location, "."));
        let without_user = repository.rsplit('@').next().unwrap_or(repository);
        let without_ending = without_user.trim_end_matches('/').trim_end_matches(".git");

        Self {
            // The SSH form `host:owner/name` has a colon where the HTTPS form has a slash.
            repository: without_ending.replace(':', "/").to_lowercase(),
            folder,
        }
    }
}

/// Returns the folder that a URL names, if the URL points to this repository.
pub fn own_folder(facts: &RepositoryFacts, url: &str) -> Option<String> {
    let url = ModuleUrl::parse(url);
    for remote in &facts.remotes {
        if ModuleUrl::parse(remote).repository == url.repository {
            return Some(path::clean(url.folder));
        }
    }
    None
}

/// Returns whether a partly known URL may point to this repository.
pub fn may_be_own_url(facts: &RepositoryFacts, url: &str) -> bool {
    let repository = ModuleUrl::parse(url).repository;
    facts
        .remotes
        .iter()
        .any(|remote| could_be(&repository, &ModuleUrl::parse(remote).repository))
}

#[cfg(test)]
mod tests {
    use super::ModuleUrl;

    #[test]
    fn spellings_of_one_repository_agree() {
        let expected = ModuleUrl {
            repository: "example.com/acme/infra".to_owned(),
            folder: "mod",
        };

        for url in [
            "git::https://example.com/Acme/infra.git//mod?ref=v1",
            "git@example.com:acme/infra//mod",
            "example.com/acme/infra//mod",
        ] {
            assert_eq!(ModuleUrl::parse(url), expected);
        }
    }
}
