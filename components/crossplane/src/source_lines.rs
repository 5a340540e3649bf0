//! What the lines of a go-templating or KCL source show, by their words and their indentation.

pub fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub fn margin(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The value of `key: value` or `key = value`, where the line starts so.
pub fn value_of<'l>(line: &'l str, key: &str) -> Option<&'l str> {
    let rest = line
        .trim_start_matches([' ', '\t', '-', '"'])
        .strip_prefix(key)?
        .trim_start_matches(['"', ' ']);
    Some(rest.strip_prefix([':', '='])?.trim().trim_end_matches(','))
}

/// Each `group/version` in a line.
pub fn api_versions(line: &str) -> impl Iterator<Item = (&str, &str)> {
    let words = line
        .split(|it: char| !is_word(it) && !"./-".contains(it))
        .filter_map(|word| word.split_once('/'));
    words.filter(|(group, version)| {
        group.contains('.')
            && version
                .strip_prefix('v')
                .is_some_and(|it| it.starts_with(|it: char| it.is_ascii_digit()))
    })
}

/// Where `word` stands by itself, and not as part of a longer one.
fn word_starts(line: &str, word: &str) -> impl Iterator<Item = usize> {
    let is_whole = move |at: &usize| {
        !line[..*at].ends_with(is_word) && !line[at + word.len()..].starts_with(is_word)
    };
    line.match_indices(word).map(|(at, _)| at).filter(is_whole)
}

pub fn replace_word(line: &str, old: &str, new: &str) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for at in word_starts(line, old) {
        result += &line[copied..at];
        result += new;
        copied = at + old.len();
    }
    result + &line[copied..]
}

/// As a key, or in a template's `dict`. Not as a variable, and not in a comparison.
pub fn may_set_deletion_policy(code: &str) -> bool {
    code.match_indices("deletionPolicy").any(|(at, name)| {
        let rest = code[at + name.len()..].trim_start_matches(' ');
        !code[..at].ends_with('$') && (rest.starts_with([':', '=', '"']) && !rest.starts_with("=="))
    })
}

/// The lines that this one is indented under, nearest first.
pub fn enclosing<'l>(lines: &[&'l str], at: usize) -> Vec<&'l str> {
    let above = lines[..at].iter().rev().take_while(|it| it.trim() != "---");
    let is_structure = |line: &&&str| {
        !line.trim().is_empty()
            && !["{{", "#", "if ", "else", "elif "]
                .iter()
                .any(|it| line.trim_start().starts_with(it))
    };
    let mut depth = margin(lines[at]);
    let is_further_out = |line: &&&str| {
        (margin(line) < depth)
            .then(|| depth = margin(line))
            .is_some()
    };
    above
        .filter(is_structure)
        .filter(is_further_out)
        .copied()
        .collect()
}

/// The name that a KCL line assigns at the margin.
fn variable(line: &str) -> Option<&str> {
    line.split_once('=')
        .map(|(name, _)| name.trim_end())
        .filter(|name| !name.is_empty() && name.chars().all(is_word))
}

pub fn has_word(line: &str, word: &str) -> bool {
    !word.is_empty() && word_starts(line, word).next().is_some()
}

/// Whether a line belongs to what a Kubernetes Object or a Helm release wraps, and so to no composed resource.
pub fn is_wrapped(lines: &[&str], at: usize) -> bool {
    let around = enclosing(lines, at);
    let wraps = |line: &str| {
        line.split([':', '='])
            .next()
            .is_some_and(|key| has_word(key, "manifest") || has_word(key, "values"))
    };
    let name = variable(around.last().unwrap_or(&lines[at]));
    around.iter().chain([&lines[at]]).any(|line| wraps(line))
        || name.is_some_and(|name| lines.iter().any(|line| wraps(line) && has_word(line, name)))
}

/// Whether a line is a field of the `spec` of a composed resource, or of a variable that is only ever merged into one.
pub fn is_in_spec(lines: &[&str], at: usize) -> bool {
    let opens_spec = |at: usize| value_of(lines[at], "spec").is_some() && !is_wrapped(lines, at);
    let is_under_spec = |at: usize| {
        let around = enclosing(lines, at);
        let specs = around
            .iter()
            .filter(|line| value_of(line, "spec").is_some())
            .count();
        specs == 1 && value_of(around[0], "spec").is_some() && !is_wrapped(lines, at)
    };
    let is_merged = |name: &str| {
        let uses = (0..lines.len())
            .filter(|it| has_word(lines[*it], name) && variable(lines[*it]) != Some(name));
        let is_whole = |at: usize| {
            lines[at]
                .split(name)
                .skip(1)
                .all(|rest| !rest.starts_with(['.', '?', '[']))
        };
        let merges = |at: usize| {
            opens_spec(at) || (lines[at].trim_start().starts_with("**") && is_under_spec(at))
        };
        uses.clone().next().is_some() && uses.into_iter().all(|it| is_whole(it) && merges(it))
    };
    match enclosing(lines, at)[..] {
        _ if is_under_spec(at) => true,
        [only] if variable(only).is_some_and(is_merged) => true,
        _ => lines[at].trim_start().starts_with("spec.") && !is_wrapped(lines, at),
    }
}

/// The API version that a line gives to a composed object, as it is written.
pub fn composed_version<'l>(lines: &[&'l str], at: usize) -> Option<&'l str> {
    let (before, after) = lines[at]
        .split_once("apiVersion")
        .filter(|(before, _)| !before.ends_with(|it| is_word(it) || ".$".contains(it)))?;
    let value = after
        .trim_start_matches(['"', ' '])
        .strip_prefix([':', '='])
        .filter(|it| !it.starts_with('='))?;
    let names_another = |line: &str| {
        ["spec", "metadata", "status", "requirements", "data"]
            .iter()
            .any(|it| has_word(line.split(['=', ':']).next().unwrap_or(line), it))
    };
    let is_inner = names_another(before)
        || before.contains("Ref")
        || enclosing(lines, at).into_iter().any(names_another);
    (!is_inner && !is_wrapped(lines, at)).then(|| value.split(',').next().unwrap_or(value).trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_field_that_reaches_a_resource_unread_is_in_its_spec() {
        let code = "_defaults = {\n  a = 1\n}\n_read = {\n  b = 1\n}\nitems = [{\n  spec = _defaults | {\n    c = _read.b\n    forProvider.manifest = {\n      apiVersion = \"v1\"\n      spec = {\n        d = 1\n      }\n    }\n  }\n  spec.e = 1\n  apiVersion = \"x\"\n}]";
        let lines: Vec<&str> = code.lines().collect();
        let fields =
            (0..lines.len()).filter(|at| is_in_spec(&lines, *at) && lines[*at].contains('='));
        assert_eq!(
            fields.map(|at| lines[at].trim()).collect::<Vec<_>>(),
            ["a = 1", "c = _read.b", "spec.e = 1"]
        );
        assert_eq!(
            (0..lines.len())
                .filter_map(|at| composed_version(&lines, at))
                .collect::<Vec<_>>(),
            ["\"x\""]
        );
    }
}
