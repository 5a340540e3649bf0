//! `decode`: an argument that took base64 as well as text now takes only text.

use super::{Done, Rewrite, misfit, sites};
use crate::tables::context::is_override;
use crate::tables::entry::Entry;
use crate::tables::values::encoding::{self, Encoding, end_of_path};
use crate::{HclChange, ParsedExpr};

/// `file` reads only UTF-8, which a file with one of these endings is.
const TEXT_FILES: [&str; 9] = [
    ".bash", ".cfg", ".conf", ".json", ".sh", ".toml", ".txt", ".yaml", ".yml",
];

pub fn apply(rewrite: &mut Rewrite, entry: &Entry) -> Done {
    let (directory, block) = (rewrite.context.directory, rewrite.block);
    let parsed = rewrite.parsed();
    let Some(member) = parsed.body.argument(&entry.path) else {
        return Ok(());
    };
    let is_overridden = !is_override(block) && rewrite.context.is_overridden(block, &entry.path);
    if is_overridden || rewrite.is_ignored(&entry.path) {
        return Ok(());
    }

    // An earlier entry may have moved the value here.
    let written = block.attribute(&entry.path);
    let encoding = match written {
        Some(argument) => encoding::of_argument(directory, block, argument),
        None => Encoding::Unknown,
    };
    if encoding == Encoding::Text || !sites::applies(rewrite, entry, &parsed.body, Some(member))? {
        return Ok(());
    }

    // The provider would decode the bare value too, and so give the object other content.
    if let Some(argument) = written
        && encoding::before_encoding(directory, block, argument) == Encoding::Base64
    {
        return misfit("Its value is base64 twice over.");
    }

    // The host refuses the bare value if a comment would go, or its lines need the parentheses.
    if let Some(text) = without_encoding(&ParsedExpr::or_unknown(&member.source))
        && rewrite
            .edit(&parsed.body.path, &[&entry.path], HclChange::Set(text))
            .is_ok()
    {
        return Ok(());
    }

    rewrite.is_uncertain = encoding == Encoding::Unknown;
    if rewrite.is_uncertain {
        return misfit("The code does not show whether its value is base64.");
    }
    misfit("Its value is base64.")
}

/// Returns the same value without its encoding, if it is one call that adds that.
fn without_encoding(value: &ParsedExpr) -> Option<String> {
    let [argument] = &value.tree.children[..] else {
        return None;
    };
    let source = value.source_of(argument);
    if value.tree.calls("base64encode") {
        return Some(source.to_owned());
    }

    let is_text_file = TEXT_FILES
        .iter()
        .any(|ending| end_of_path(argument).ends_with(ending));
    (value.tree.calls("filebase64") && is_text_file).then(|| format!("file({source})"))
}
