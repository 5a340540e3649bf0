//! Implements the `decode` operation, for an argument that no longer accepts base64.
//!
//! The provider used to accept either base64 or plain text, and now accepts only text. The patch
//! removes the call that encodes the value. Any other value that may be base64 is reported with no
//! patch.

use super::{PatchResult, Rewrite, misfit, sites};
use crate::tables::context::is_override;
use crate::tables::entry::Entry;
use crate::tables::values::encoding::{self, Encoding, end_of_path};
use crate::{HclChange, ParsedExpr};

/// Extensions of files that are assumed to be UTF-8, the only encoding that `file()` can read.
const TEXT_FILE_EXTENSIONS: [&str; 9] = [
    ".bash", ".cfg", ".conf", ".json", ".sh", ".toml", ".txt", ".yaml", ".yml",
];

/// Removes the base64 encoding from the argument at the entry's path, or fails if it cannot.
pub fn apply(rewrite: &mut Rewrite, entry: &Entry) -> PatchResult {
    let (directory, block) = (rewrite.context.directory, rewrite.block);
    let parsed = rewrite.parsed();
    let Some(member) = parsed.body.argument(&entry.path) else {
        return Ok(());
    };
    let is_overridden = !is_override(block) && rewrite.context.is_overridden(block, &entry.path);
    if is_overridden || rewrite.is_ignored(&entry.path) {
        return Ok(());
    }

    // The original block lacks the argument if an earlier entry moved the value here. Its encoding
    // is then unknown.
    let original_argument = block.attribute(&entry.path);
    let encoding = match original_argument {
        Some(argument) => encoding::of_argument(directory, block, argument),
        None => Encoding::Unknown,
    };
    if encoding == Encoding::Text || !sites::applies(rewrite, entry, &parsed.body, Some(member))? {
        return Ok(());
    }

    // Refuse a value that is encoded twice. The provider would decode the remaining layer too,
    // which would change the object's content.
    if let Some(argument) = original_argument
        && encoding::before_encoding(directory, block, argument) == Encoding::Base64
    {
        return misfit("Its value is base64 twice over.");
    }

    // Try to unwrap the call. The host rejects the edit if it would delete a comment, or if a
    // multi-line value needs the parentheses.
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

/// Returns the unencoded form of `value`, if it is a single call that encodes its argument.
///
/// ```text
/// base64encode(var.script)  ->  var.script
/// filebase64("init.sh")     ->  file("init.sh")
/// filebase64("init.gz")     ->  None
/// ```
fn without_encoding(value: &ParsedExpr) -> Option<String> {
    let [argument] = &value.tree.children[..] else {
        return None;
    };
    let source = value.source_of(argument);
    if value.tree.calls("base64encode") {
        return Some(source.to_owned());
    }

    let is_text_file = TEXT_FILE_EXTENSIONS
        .iter()
        .any(|extension| end_of_path(argument).ends_with(extension));
    (value.tree.calls("filebase64") && is_text_file).then(|| format!("file({source})"))
}
