//! Tells a mistyped name from the name of a sibling.

/// Returns whether two names differ only in case and separators, in one letter, or in the order of
/// two letters.
///
/// Digits and one-letter suffixes are how siblings are told apart, so `web1` and `web2` are no
/// typo, and neither are `zone_a` and `zone_b`.
pub fn is_typo(one: &str, other: &str) -> bool {
    let one = one.as_bytes();
    let other = other.as_bytes();
    let prefix = count_equal(one.iter(), other.iter());
    let suffix = count_equal(one[prefix..].iter().rev(), other[prefix..].iter().rev());

    let only_in_one = &one[prefix..one.len() - suffix];
    let only_in_other = &other[prefix..other.len() - suffix];
    let mut differing = only_in_one.iter().chain(only_in_other);
    if !differing.all(u8::is_ascii_alphabetic) {
        return false;
    }

    let follows_letter = prefix > 0 && one[prefix - 1].is_ascii_alphabetic();
    match (only_in_one, only_in_other) {
        ([], []) => true,
        // Two letters are swapped.
        ([a, b], [c, d]) => a == d && b == c,
        // A letter is added or left out.
        ([_], []) | ([], [_]) => follows_letter,
        // A letter is wrong, and it is not the last one.
        ([_], [_]) => follows_letter && suffix > 0,
        _ => false,
    }
}

/// Counts the bytes at the start of both that are equal, apart from case and separators.
fn count_equal<'b>(
    one: impl Iterator<Item = &'b u8>,
    other: impl Iterator<Item = &'b u8>,
) -> usize {
    one.zip(other)
        .take_while(|(one, other)| normalize(**one) == normalize(**other))
        .count()
}

fn normalize(byte: u8) -> u8 {
    match byte {
        b'-' => b'_',
        _ => byte.to_ascii_lowercase(),
    }
}

#[cfg(test)]
mod tests {
    use super::is_typo;

    #[test]
    fn a_small_slip_is_a_typo() {
        for (one, other) in [
            ("web", "wbe"),
            ("ip-masq", "ip_masq"),
            ("bucket", "buckets"),
            ("bucket", "bucjet"),
        ] {
            assert!(is_typo(one, other), "{one} {other}");
        }
    }

    #[test]
    fn a_sibling_is_no_typo() {
        for (one, other) in [
            ("web1", "web2"),
            ("zone_a", "zone_b"),
            ("a", "b"),
            ("node", "controller"),
        ] {
            assert!(!is_typo(one, other), "{one} {other}");
        }
    }
}
