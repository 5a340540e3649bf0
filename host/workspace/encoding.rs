//! Bytes to text, and an edited text back to bytes.

use std::borrow::Cow;

use encoding_rs::UTF_8;

/// What a text has in the place of bytes that are not UTF-8, such as the `ö` of a Latin-1 comment.
pub const UNDECODABLE: char = char::REPLACEMENT_CHARACTER;
const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Debug)]
pub struct Decoded {
    /// UTF-8's byte order mark stays in it, so that an edited file keeps its own.
    pub text: String,
    pub saved_as: SavedAs,
}

#[derive(Debug)]
pub enum SavedAs {
    Utf8,
    /// Some of these bytes are not UTF-8, so the text alone cannot give them back.
    PartlyUtf8(Vec<u8>),
    Utf16,
}

/// Reads UTF-8, or the UTF-16 that a byte order mark announces. PowerShell saves redirected output so.
pub fn decode(bytes: Vec<u8>) -> Decoded {
    let (text, encoding, has_errors) = UTF_8.decode(&bytes);
    let mark = if bytes.starts_with(BYTE_ORDER_MARK.as_bytes()) {
        BYTE_ORDER_MARK
    } else {
        ""
    };
    let text = [mark, &text].concat();
    let saved_as = match (encoding == UTF_8, has_errors) {
        (true, false) => SavedAs::Utf8,
        (true, true) => SavedAs::PartlyUtf8(bytes),
        (false, _) => SavedAs::Utf16,
    };
    Decoded { text, saved_as }
}

impl Decoded {
    pub fn without_mark(&self) -> &str {
        self.text.trim_start_matches(BYTE_ORDER_MARK)
    }

    /// Where each word starts that holds bytes which are not UTF-8.
    pub fn undecodable_words(&self) -> Vec<usize> {
        let words = self.saved_words().into_iter();
        words
            .filter(|(word, saved)| word.text.as_bytes() != *saved)
            .map(|(word, _)| word.start)
            .collect()
    }

    /// The bytes to save for an edited text, with the undecodable ones back in their places. Nothing if an edit changed
    /// or copied a word that holds some, or if the file is UTF-16.
    pub fn encode<'t>(&self, edited: &'t str) -> Option<Cow<'t, [u8]>> {
        match self.saved_as {
            SavedAs::Utf8 => return Some(edited.as_bytes().into()),
            SavedAs::Utf16 => return None,
            SavedAs::PartlyUtf8(_) => {}
        }
        let old = self.saved_words();
        let new: Vec<Word> = words(edited).filter(Word::is_damaged).collect();
        if new.len() > old.len() {
            return None;
        }
        let all_in_place = new
            .iter()
            .map(|word| word.text)
            .eq(old.iter().map(|(word, _)| word.text));
        let mut bytes = Vec::with_capacity(edited.len());
        let mut copied = 0;
        for (index, word) in new.iter().enumerate() {
            let saved = if all_in_place {
                old[index].1
            } else {
                only_spelling(&old, word.text)?
            };
            bytes.extend_from_slice(&edited.as_bytes()[copied..word.start]);
            bytes.extend_from_slice(saved);
            copied = word.start + word.text.len();
        }
        bytes.extend_from_slice(&edited.as_bytes()[copied..]);
        Some(bytes.into())
    }

    /// Each damaged word, with the bytes that it was read from. Decoding keeps ASCII, so both split into words alike.
    fn saved_words(&self) -> Vec<(Word<'_>, &[u8])> {
        let SavedAs::PartlyUtf8(bytes) = &self.saved_as else {
            return Vec::new();
        };
        let unmarked = bytes
            .strip_prefix(BYTE_ORDER_MARK.as_bytes())
            .unwrap_or(bytes);
        let saved = unmarked.split(|byte| ends_word(char::from(*byte)));
        words(&self.text)
            .zip(saved)
            .filter(|(word, _)| word.is_damaged())
            .collect()
    }
}

struct Word<'t> {
    start: usize,
    text: &'t str,
}

impl Word<'_> {
    fn is_damaged(&self) -> bool {
        self.text.contains(UNDECODABLE)
    }
}

fn ends_word(character: char) -> bool {
    character.is_ascii() && !character.is_ascii_alphanumeric()
}

fn words(text: &str) -> impl Iterator<Item = Word<'_>> {
    let unmarked = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    unmarked.split(ends_word).map(|word| Word {
        start: word.as_ptr().addr() - text.as_ptr().addr(),
        text: word,
    })
}

/// `wäre` and `würe` decode alike, so once words have moved, a word must have been saved in only one way.
fn only_spelling<'b>(words: &[(Word, &'b [u8])], wanted: &str) -> Option<&'b [u8]> {
    let mut spellings = words
        .iter()
        .filter(|(word, _)| word.text == wanted)
        .map(|(_, saved)| *saved);
    let first = spellings.next()?;
    spellings.all(|other| other == first).then_some(first)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(bytes: &[u8], from: &str, to: &str) -> Option<Vec<u8>> {
        let decoded = decode(bytes.to_vec());
        decoded
            .encode(&decoded.text.replacen(from, to, 1))
            .map(Cow::into_owned)
    }

    #[test]
    fn every_pair_of_bytes_survives_an_edit_beside_it() {
        for pair in (0..=u16::MAX).map(u16::to_be_bytes) {
            let file = |name: &[u8]| {
                [
                    b"\xef\xbb\xbf",
                    name,
                    b" # \xe4 ",
                    &pair,
                    b" \xef\xbf\xbd \xf6",
                ]
                .concat()
            };
            assert_eq!(edited(&file(b"old"), "old", "newer"), Some(file(b"newer")));
        }
    }

    #[test]
    fn a_word_may_go_unless_that_leaves_the_others_in_doubt() {
        assert_eq!(
            edited(b"# f\xfcr\n# gr\xfcn\n", "# f\u{fffd}r\n", ""),
            Some(b"# gr\xfcn\n".to_vec())
        );
        assert_eq!(edited(b"# \xe4\n# \xf6\n", "# \u{fffd}\n", ""), None);
    }

    #[test]
    fn a_word_is_never_changed_or_copied() {
        assert_eq!(edited(b"a: gr\xfcn\n", "gr", "br"), None);
        assert_eq!(edited(b"a: gr\xfcn\n", "a:", "b: gr\u{fffd}n\na:"), None);
    }
}
