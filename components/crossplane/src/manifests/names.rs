//! Makes up names and label values.

/// The most bytes that Kubernetes allows in the value of a label.
const MAX_LABEL_LENGTH: usize = 63;

/// The bytes that a dash and eight hexadecimal digits take.
const DIGEST_LENGTH: usize = 9;

/// Yields `stem`, `stem-2`, `stem-3` and so on without end. The caller takes the first free one.
pub fn numbered_names(stem: &str) -> impl Iterator<Item = String> {
    let later_names = (2..).map(move |number| format!("{stem}-{number}"));
    std::iter::once(stem.to_owned()).chain(later_names)
}

/// Turns a name into a valid label value. A name that has to be changed gets a digest, so that it
/// stays unique.
pub fn label_value(name: &str) -> String {
    let replaced = name.replace(is_forbidden_in_label, "-");
    let valid = replaced.trim_matches(|character: char| !character.is_ascii_alphanumeric());
    if valid == name && name.len() <= MAX_LABEL_LENGTH {
        return name.to_owned();
    }

    let stem = &valid[..valid.len().min(MAX_LABEL_LENGTH - DIGEST_LENGTH)];
    let value = format!("{stem}-{:08x}", hash(name) as u32);
    value.trim_start_matches('-').to_owned()
}

fn is_forbidden_in_label(character: char) -> bool {
    !character.is_ascii_alphanumeric() && !"-_.".contains(character)
}

/// Hashes a text with 64-bit FNV-1a, which gives the same result in every run.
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
