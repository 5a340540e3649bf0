//! Tells JSON that is nested too deeply for serde_json from JSON that is invalid.
//!
//! serde_json gives both errors the same category, so this measures the depth itself.

use serde_json::Value;

/// The most levels of arrays and objects that serde_json reads.
pub(super) const MAX_DEPTH: usize = 127;

/// Returns whether the first thing that stops serde_json in `json` is the depth.
pub(super) fn fails_on_depth(json: &str) -> bool {
    let Some(bracket) = find_too_deep_bracket(json) else {
        return false;
    };

    // Cut the text at that bracket, and put a scalar in its place. If all that is then wrong is
    // the missing end, no syntax error comes first.
    let cut = format!("{}null", &json[..bracket]);
    serde_json::from_str::<Value>(&cut).is_err_and(|error| error.is_eof())
}

/// Returns the offset of the first bracket that opens a level past [`MAX_DEPTH`].
fn find_too_deep_bracket(json: &str) -> Option<usize> {
    let mut depth: usize = 0;
    let mut in_string = false;
    let mut bytes = json.bytes().enumerate();

    while let Some((offset, byte)) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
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
