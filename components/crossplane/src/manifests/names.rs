//! Generates unique names and valid Kubernetes label values.
//!
//! Rules use these for new templates, files and labels. The results are deterministic, so repeated
//! runs produce the same patch.

/// The most bytes that Kubernetes allows in the value of a label.
const MAX_LABEL_LENGTH: usize = 63;

/// The length of the hash suffix: a dash and eight hexadecimal digits.
const DIGEST_LENGTH: usize = 9;

/// Yields `stem`, `stem-2`, `stem-3` and so on without end. The caller takes the first free one.
pub fn numbered_names(stem: &str) -> impl Iterator<Item = String> {
    let later_names = (2..).map(move |number| format!("{stem}-{number}"));
    std::iter::once(stem.to_owned()).chain(later_names)
}

/// Converts a name to a valid label value.
///
/// A name that must be changed gets a hash suffix to keep it unique: `my subnet/a` becomes
/// `my-subnet-a-` followed by eight hexadecimal digits.
pub fn label_value(name: &str) -> String {
    let replaced = name.replace(is_forbidden_in_label, "-");
    let sanitized_name =
        replaced.trim_matches(|character: char| !character.is_ascii_alphanumeric());
    if sanitized_name == name && name.len() <= MAX_LABEL_LENGTH {
        return name.to_owned();
    }

    // Only ASCII is left, so the cut cannot split a character.
    let stem = &sanitized_name[..sanitized_name.len().min(MAX_LABEL_LENGTH - DIGEST_LENGTH)];
    let value = format!("{stem}-{:08x}", hash(name) as u32);
    // The stem is empty if the name has no ASCII letter or digit, and a label cannot start with
    // `-`.
    value.trim_start_matches('-').to_owned()
}

fn is_forbidden_in_label(character: char) -> bool {
    !character.is_ascii_alphanumeric() && !"-_.".contains(character)
}

/// Hashes a string with 64-bit FNV-1a, which is stable across runs.
pub fn hash(text: &str) -> u64 {
    let mut hash: u64 = 0xcbf2_9ce4_8422_2325;
    for byte in text.bytes() {
        hash = (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    }
    hash
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn label_values_are_valid_and_stay_apart() {
        assert_eq!(label_value("subnet.a_1"), "subnet.a_1");
        assert!(label_value("my subnet/a").starts_with("my-subnet-a-"));
        assert_ne!(label_value("a b"), label_value("a/b"));
        assert_eq!(label_value(&"x".repeat(80)).len(), 63);
    }
}
