//! A third party's words reach terminals and the logs of CI runners, and must drive neither.

/// One line of at most `longest` characters, with no control character and no runner command.
pub fn sanitize(text: &str, longest: usize) -> String {
    let mut characters = text.chars().map(|it| if hides_text(it) { ' ' } else { it });
    let mut line: String = characters.by_ref().take(longest).collect();
    if characters.next().is_some() {
        line.push('…');
    }
    // Runners take `::` for a command at the start of a line, and the other two anywhere in it.
    if line.trim_start().starts_with("::") {
        line = line.replacen("::", ": :", 1);
    }
    line.replace("##[", "## [").replace("##vso[", "## vso[")
}

/// A control character, or one that reorders what is shown.
pub fn hides_text(character: char) -> bool {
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
