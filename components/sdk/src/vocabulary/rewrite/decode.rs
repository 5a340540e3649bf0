//! `decode`: an argument that took base64 as well as text now takes only text.

use super::{Done, Refusal, Rewrite};
use crate::vocabulary::encoding::{self, Encoding};
use crate::vocabulary::entry::Entry;
use crate::vocabulary::hcl;
use crate::vocabulary::overrides::is_override;

/// `file` reads only UTF-8, which a file with one of these endings is.
const TEXT_FILES: [&str; 9] = [
    ".bash", ".cfg", ".conf", ".json", ".sh", ".toml", ".txt", ".yaml", ".yml",
];

impl Rewrite<'_> {
    pub(super) fn decode(&mut self, entry: &Entry) -> Done {
        let tree = self.draft.tree();
        let Some(item) = tree
            .argument(&entry.path)
            .filter(|_| !self.is_ignored(&entry.path))
        else {
            return Ok(());
        };
        if !is_override(&self.block.path) && self.module.is_overridden(self.block, &entry.path) {
            return Ok(());
        }
        // The block of an override file has no `attributes`.
        let written = self.block.attribute(&entry.path);
        let encoding = written.map_or(Encoding::Unknown, |it| {
            encoding::of_argument(self.module.directory, self.block, it)
        });
        if encoding == Encoding::Text || !self.applies(entry, &tree, item)? {
            return Ok(());
        }
        // The provider would decode the bare value too, and so give the object other content.
        let is_encoded_twice = written.is_some_and(|it| {
            encoding::before_encoding(self.module.directory, self.block, it) == Encoding::Base64
        });
        if is_encoded_twice {
            return Err(Refusal::Misfit(
                "Its value is base64 twice over.".to_owned(),
            ));
        }
        if let Some(text) = decoded(&self.text(&item.inside)) {
            self.draft.replace(item.inside.clone(), &text);
            return Ok(());
        }
        self.is_uncertain = encoding == Encoding::Unknown;
        let misfit = if self.is_uncertain {
            "The code does not show whether its value is base64."
        } else {
            "Its value is base64."
        };
        Err(Refusal::Misfit(misfit.to_owned()))
    }
}

/// The same value without its encoding, if it is one call that adds that.
fn decoded(value: &str) -> Option<String> {
    let value = hcl::interpolated(value).unwrap_or(value);
    let (function, rest) = value.split_once('(')?;
    let argument = rest
        .strip_suffix(')')
        .filter(|inside| hcl::enclosed_length(rest) == inside.len())?
        .trim();
    let is_plain = hcl::comments(argument).next().is_none() && !argument.ends_with(',');
    match function {
        // Only a call's or a heredoc's own lines may be left without the parentheses.
        "base64encode"
            if is_plain && (!argument.contains('\n') || hcl::term(argument) == argument) =>
        {
            Some(argument.to_owned())
        }
        "filebase64"
            if TEXT_FILES
                .iter()
                .any(|ending| argument.trim_end_matches('"').ends_with(ending)) =>
        {
            Some(format!("file({argument})"))
        }
        _ => None,
    }
}
