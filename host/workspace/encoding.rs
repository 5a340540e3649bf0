//! Decodes the bytes of a file into text, and encodes edited text back into bytes.
//!
//! A file may have bytes that are not UTF-8, such as the `ü` of a Latin-1 comment. The text has
//! [`UNDECODABLE`] in their place, and a word with that character is called *damaged*. When an
//! edited text is saved, each damaged word gets its original bytes back.

use std::borrow::Cow;

use encoding_rs::UTF_8;

use crate::syntax::{BYTE_ORDER_MARK, without_bom};

/// The character that replaces invalid UTF-8 in decoded text.
pub const UNDECODABLE: char = char::REPLACEMENT_CHARACTER;
const UTF_8_BOM: &[u8] = b"\xef\xbb\xbf";

/// The decoded text of a file, and the encoding that the file uses.
#[derive(Debug)]
pub struct Decoded {
    /// The text, including any UTF-8 byte order mark, so that an edited file keeps its mark.
    pub text: String,
    pub saved_as: SavedAs,
}

/// The encoding of a file on disk.
#[derive(Debug)]
pub enum SavedAs {
    Utf8,
    /// UTF-8 with invalid sequences. The original bytes are kept because decoding is lossy.
    PartlyUtf8(Vec<u8>),
    Utf16,
}

/// Decodes bytes as UTF-8, or as UTF-16 if they start with a UTF-16 byte order mark.
///
/// PowerShell saves redirected output as UTF-16.
pub fn decode(bytes: Vec<u8>) -> Decoded {
    // `decode` strips a byte order mark, and switches to UTF-16 if the mark says so.
    let (unmarked, encoding, has_errors) = UTF_8.decode(&bytes);
    let text = if bytes.starts_with(UTF_8_BOM) {
        format!("{BYTE_ORDER_MARK}{unmarked}")
    } else {
        unmarked.into_owned()
    };

    let saved_as = if encoding != UTF_8 {
        SavedAs::Utf16
    } else if has_errors {
        SavedAs::PartlyUtf8(bytes)
    } else {
        SavedAs::Utf8
    };
    Decoded { text, saved_as }
}

impl Decoded {
    /// Returns the text without its byte order mark.
    pub fn text_without_bom(&self) -> &str {
        without_bom(&self.text)
    }

    /// Lists the offset of each word that was read from bytes which are not UTF-8.
    pub fn undecodable_words(&self) -> Vec<usize> {
        let mut offsets = Vec::new();
        for saved in self.damaged_words() {
            // Skip words that contain a literal U+FFFD, which is valid UTF-8.
            if saved.word.text.as_bytes() != saved.bytes {
                offsets.push(saved.word.start);
            }
        }
        offsets
    }

    /// Encodes an edited text for saving, and restores the original bytes of each damaged word.
    ///
    /// Returns `None` if the edit changed or duplicated a damaged word, or if the file is UTF-16.
    pub fn encode<'t>(&self, edited: &'t str) -> Option<Cow<'t, [u8]>> {
        match self.saved_as {
            SavedAs::Utf8 => Some(edited.as_bytes().into()),
            SavedAs::PartlyUtf8(_) => Some(self.restore_damaged_words(edited)?.into()),
            SavedAs::Utf16 => None,
        }
    }

    /// Encodes `edited`, replacing each damaged word with the bytes that it was decoded from.
    ///
    /// Words are matched by position if the edit preserved their sequence, and otherwise by text.
    ///
    /// ```text
    /// on disk:  old # gr<0xFC>n
    /// edited:   new # gr<U+FFFD>n
    /// result:   new # gr<0xFC>n
    /// ```
    fn restore_damaged_words(&self, edited: &str) -> Option<Vec<u8>> {
        let old_words = self.damaged_words();
        let new_words: Vec<Word> = words(edited).filter(Word::is_damaged).collect();
        if new_words.len() > old_words.len() {
            return None;
        }

        let old_texts = old_words.iter().map(|saved| saved.word.text);
        let is_same_sequence = new_words.iter().map(|word| word.text).eq(old_texts);

        let mut bytes = Vec::with_capacity(edited.len());
        let mut copied_up_to = 0;
        for (index, word) in new_words.iter().enumerate() {
            let original = if is_same_sequence {
                old_words[index].bytes
            } else {
                find_unambiguous_bytes(&old_words, word.text)?
            };

            bytes.extend_from_slice(&edited.as_bytes()[copied_up_to..word.start]);
            bytes.extend_from_slice(original);
            copied_up_to = word.start + word.text.len();
        }
        bytes.extend_from_slice(&edited.as_bytes()[copied_up_to..]);
        Some(bytes)
    }

    /// Lists each damaged word, with the bytes that it was read from.
    fn damaged_words(&self) -> Vec<SavedWord<'_>> {
        let SavedAs::PartlyUtf8(bytes) = &self.saved_as else {
            return Vec::new();
        };

        // Decoding keeps every ASCII byte, so the bytes and the text split into the same words.
        let unmarked = bytes.strip_prefix(UTF_8_BOM).unwrap_or(bytes);
        let saved_words = unmarked.split(|byte| ends_word(char::from(*byte)));

        let mut damaged_words = Vec::new();
        for (word, bytes) in words(&self.text).zip(saved_words) {
            if word.is_damaged() {
                damaged_words.push(SavedWord { word, bytes });
            }
        }
        damaged_words
    }
}

/// A run of letters, digits and characters that are not ASCII.
struct Word<'t> {
    /// The offset in the text.
    start: usize,
    text: &'t str,
}

impl Word<'_> {
    fn is_damaged(&self) -> bool {
        self.text.contains(UNDECODABLE)
    }
}

/// A decoded word, paired with its original bytes.
struct SavedWord<'t> {
    word: Word<'t>,
    bytes: &'t [u8],
}

fn words(text: &str) -> impl Iterator<Item = Word<'_>> {
    let unmarked = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    unmarked.split(ends_word).map(|word| Word {
        // `word` is a slice of `text`, so the difference of their addresses is its offset.
        start: word.as_ptr().addr() - text.as_ptr().addr(),
        text: word,
    })
}

fn ends_word(character: char) -> bool {
    character.is_ascii() && !character.is_ascii_alphanumeric()
}

/// Looks up the original bytes of a damaged word by its decoded text.
///
/// Returns `None` unless exactly one byte sequence matches. For example, the Latin-1 words `wäre`
/// and `würe` decode to the same text.
fn find_unambiguous_bytes<'t>(words: &[SavedWord<'t>], text: &str) -> Option<&'t [u8]> {
    let mut spelling = None;
    for saved in words {
        if saved.word.text != text {
            continue;
        }
        if spelling.is_some_and(|bytes| bytes != saved.bytes) {
            return None;
        }
        spelling = Some(saved.bytes);
    }
    spelling
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Decodes the bytes, replaces the first `from` by `to`, and encodes the result.
    fn edit(bytes: &[u8], from: &str, to: &str) -> Option<Vec<u8>> {
        let decoded = decode(bytes.to_vec());
        let edited = decoded.text.replacen(from, to, 1);
        decoded.encode(&edited).map(Cow::into_owned)
    }

    /// Builds a file with a byte order mark, a name, and a damaged comment around two bytes.
    fn file_with(name: &[u8], pair: [u8; 2]) -> Vec<u8> {
        let mut file = b"\xef\xbb\xbf".to_vec();
        file.extend(name);
        file.extend(b" # \xe4 ");
        file.extend(pair);
        file.extend(b" \xef\xbf\xbd \xf6");
        file
    }

    #[test]
    fn every_pair_of_bytes_survives_an_edit_beside_it() {
        for pair in (0..=u16::MAX).map(u16::to_be_bytes) {
            let edited = edit(&file_with(b"old", pair), "old", "newer");
            assert_eq!(edited, Some(file_with(b"newer", pair)));
        }
    }

    #[test]
    fn a_word_may_go_unless_that_makes_the_others_ambiguous() {
        assert_eq!(
            edit(b"# f\xfcr\n# gr\xfcn\n", "# f\u{fffd}r\n", ""),
            Some(b"# gr\xfcn\n".to_vec())
        );
        assert_eq!(edit(b"# \xe4\n# \xf6\n", "# \u{fffd}\n", ""), None);
    }

    #[test]
    fn a_word_is_never_changed_or_copied() {
        assert_eq!(edit(b"a: gr\xfcn\n", "gr", "br"), None);
        assert_eq!(edit(b"a: gr\xfcn\n", "a:", "b: gr\u{fffd}n\na:"), None);
    }
}
