//! Distinguishes a mistyped name (`wbe` for `web`) from a deliberately similar one (`web1` and
//! `web2`).
//!
//! `move-to-nowhere` uses this to suggest the block that an undeclared address was meant to refer
//! to.

/// Returns whether two names differ only in case and separators, in one letter, or in the order of
/// two letters.
///
/// Digits and one-letter suffixes usually distinguish related resources, so `web1` and `web2`
/// are not a typo, and neither are `zone_a` and `zone_b`.
pub fn is_typo(one: &str, other: &str) -> bool {
    let one = one.as_bytes();
    let other = other.as_bytes();
    // Strip the common prefix and suffix, and classify what remains of each name.
    let prefix_len = common_prefix_len(one.iter(), other.iter());
    let suffix_len = common_prefix_len(
        one[prefix_len..].iter().rev(),
        other[prefix_len..].iter().rev(),
    );

    let only_in_one = &one[prefix_len..one.len() - suffix_len];
    let only_in_other = &other[prefix_len..other.len() - suffix_len];
    // Reject a difference that involves a digit or a separator, as in `web1` and `web2`.
    if !only_in_one
        .iter()
        .chain(only_in_other)
        .all(u8::is_ascii_alphabetic)
    {
        return false;
    }

    // A letter after a separator is a suffix, as in `zone_a`, and not a typo.
    let follows_letter = prefix_len > 0 && one[prefix_len - 1].is_ascii_alphabetic();
    match (only_in_one, only_in_other) {
        // The names differ only in case or separators.
        ([], []) => true,
        // Two letters are swapped.
        ([a, b], [c, d]) => a == d && b == c,
        // A letter is added or left out.
        ([_], []) | ([], [_]) => follows_letter,
        // A letter is wrong, and it is not the last one.
        ([_], [_]) => follows_letter && suffix_len > 0,
        _ => false,
    }
}

/// Returns the length of the common prefix of two byte sequences, ignoring case and treating `-` as
/// `_`.
fn common_prefix_len<'b>(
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
