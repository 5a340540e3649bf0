//! Sanitizes text from third-party rules before it is printed.
//!
//! Terminals interpret escape sequences, and CI runners interpret commands such as `::error::` in
//! their logs. A rule must not be able to trigger either.

/// Returns the text as one line, with no control character and no command for a CI runner.
///
/// A text of more than `longest` characters is cut there, and ends in an ellipsis.
pub fn sanitize(text: &str, longest: usize) -> String {
    let mut line = String::new();
    for (position, character) in text.chars().enumerate() {
        if position == longest {
            line.push('…');
            break;
        }
        line.push(if hides_text(character) {
            ' '
        } else {
            character
        });
    }

    // Break up CI commands. Runners recognize `::` at the start of a line, and `##[` and `##vso[`
    // anywhere.
    if line.trim_start().starts_with("::") {
        line = line.replacen("::", ": :", 1);
    }
    line.replace("##[", "## [").replace("##vso[", "## vso[")
}

/// Returns whether a character is a control character or a Unicode bidirectional embedding,
/// override or isolate.
pub(super) fn hides_text(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::sanitize;

    #[test]
    fn commands_and_control_characters_become_text() {
        assert_eq!(
            sanitize("\n::error::a\u{1b}[2J ##[group] ##vso[x]", 99),
            " : :error::a [2J ## [group] ## vso[x]"
        );
        assert_eq!(sanitize("provider::a::b", 99), "provider::a::b");
        assert_eq!(sanitize("äbc", 2), "äb…");
    }
}
