//! Distinguishes JSON that exceeds serde_json's nesting limit from invalid JSON.
//!
//! The JSON parser reports the first as a limit of regraft, and the second as a syntax error.
//! serde_json uses the same error category for both, so this module measures the depth itself.

use serde_json::Value;

/// The maximum nesting depth of arrays and objects that serde_json accepts.
pub(super) const MAX_DEPTH: usize = 127;

/// Returns whether the first error that serde_json encounters in `json` is its nesting limit.
pub(super) fn fails_on_depth(json: &str) -> bool {
    let Some(bracket) = find_too_deep_bracket(json) else {
        return false;
    };

    // Truncate the text at that bracket and append a scalar. If the only error is then an
    // unexpected end of input, no syntax error precedes the bracket.
    let truncated_json = format!("{}null", &json[..bracket]);
    serde_json::from_str::<Value>(&truncated_json).is_err_and(|error| error.is_eof())
}

/// Returns the offset of the first bracket that opens a level past [`MAX_DEPTH`].
fn find_too_deep_bracket(json: &str) -> Option<usize> {
    let mut depth: usize = 0;
    let mut in_string = false;
    let mut bytes = json.bytes().enumerate();

    while let Some((offset, byte)) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            // Skip the escaped byte, so that `\"` does not end the string.
            b'\\' if in_string => {
                bytes.next();
            }
            _ if in_string => {}
            b'[' | b'{' if depth == MAX_DEPTH => return Some(offset),
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_is_that_of_serde_json() {
        for depth in [MAX_DEPTH, MAX_DEPTH + 1] {
            let json = "[".repeat(depth) + &"]".repeat(depth);
            let is_refused = serde_json::from_str::<Value>(&json).is_err();

            assert_eq!(is_refused, depth > MAX_DEPTH);
            assert_eq!(fails_on_depth(&json), is_refused);
        }
    }

    #[test]
    fn an_earlier_syntax_error_comes_first() {
        let deepest = "[".repeat(MAX_DEPTH);

        assert!(!fails_on_depth(&format!("[x, {deepest}")));
        assert!(!fails_on_depth(&format!("{deepest}1 [")));
        assert!(!fails_on_depth(&format!(r#"{deepest}"\"["#)));
    }
}
