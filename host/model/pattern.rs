//! Matches resource addresses against the wildcard patterns of `--address` and `--allow`.

use super::Address;

/// Returns whether `pattern` matches `address`, with or without its instance keys.
///
/// `*` matches any text. A pattern also matches everything nested in what it names:
///
/// ```text
/// module.app   matches   module.app["a"].aws_s3_bucket.logs
/// aws_*.logs   matches   aws_s3_bucket.logs[0]
/// ```
pub fn matches(pattern: &str, address: &str) -> bool {
    let pieces: Vec<&str> = pattern.split('*').collect();
    if matches_leading_steps(&pieces, address) {
        return true;
    }

    match Address::parse(address) {
        Some(address) => matches_leading_steps(&pieces, &address.keyless()),
        None => false,
    }
}

/// Returns whether `text` matches a pattern that has been split into `pieces` at its wildcards.
pub fn wildcard(pieces: &[&str], text: &str) -> bool {
    let [first, middle @ .., last] = pieces else {
        // A single piece means that the pattern has no wildcard.
        return pieces.first() == Some(&text);
    };
    let Some(mut rest) = text.strip_prefix(first) else {
        return false;
    };

    for piece in middle {
        let Some((_, after)) = rest.split_once(piece) else {
            return false;
        };
        rest = after;
    }
    rest.ends_with(last)
}

/// Returns whether the pieces match the whole address, or its start up to a `.` or a `[`.
fn matches_leading_steps(pieces: &[&str], address: &str) -> bool {
    for (end, _) in address.match_indices(['.', '[']) {
        if wildcard(pieces, &address[..end]) {
            return true;
        }
    }
    wildcard(pieces, address)
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_pattern_takes_whole_steps() {
        let address = "module.app[\"a.b\"].t_role.x[0]";

        for pattern in [
            "module.app",
            "module.app[\"a.b\"]",
            "module.app.t_role.x",
            "*.t_role.*",
            "*t_ro*",
            address,
        ] {
            assert!(matches(pattern, address), "{pattern}");
        }

        for pattern in ["module.ap", "t_role.x", "module.app[\"c\"]", "*.x[1]", ""] {
            assert!(!matches(pattern, address), "{pattern}");
        }
    }
}
