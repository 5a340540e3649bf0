//! Reads the source of a go-templating or KCL step by its words and its indentation.
//!
//! There is no parser for either language here, so these answers are estimates. Functions that look
//! at the surroundings of a line take all `lines`, and the `index` of that line.

/// How the lines start that open no mapping: template actions, comments and conditions.
const NON_STRUCTURAL_STARTS: [&str; 5] = ["{{", "#", "if ", "else", "elif "];

/// Keys under which an `apiVersion` refers to some object, and does not compose one.
const INNER_KEYS: [&str; 5] = ["spec", "metadata", "status", "requirements", "data"];

/// An API version that is written in a line, such as `s3.aws.upbound.io/v1beta1`.
#[derive(Clone, Copy)]
pub struct ApiVersion<'l> {
    pub group: &'l str,
    pub version: &'l str,
}

pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#')
}

/// Returns whether a line starts with an action of a Go template.
pub fn starts_with_action(line: &str) -> bool {
    line.trim_start().starts_with("{{")
}

/// Returns the number of bytes of whitespace at the start of a line.
pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Returns the value of a line that starts with `key: value` or `key = value`.
pub fn field_value<'l>(line: &'l str, key: &str) -> Option<&'l str> {
    let after_key = line
        .trim_start_matches([' ', '\t', '-', '"'])
        .strip_prefix(key)?;
    let value = after_key
        .trim_start_matches(['"', ' '])
        .strip_prefix([':', '='])?;
    Some(value.trim().trim_end_matches(','))
}

/// Returns whether a line starts with `key:` or `key =`.
pub fn sets_field(line: &str, key: &str) -> bool {
    field_value(line, key).is_some()
}

/// Returns the value of a line that sets `deletionPolicy` or `spec.deletionPolicy`.
pub fn deletion_policy_value(line: &str) -> Option<&str> {
    field_value(line, "deletionPolicy").or(field_value(line, "spec.deletionPolicy"))
}

/// Returns each `group/version` in a line.
pub fn api_versions(line: &str) -> Vec<ApiVersion<'_>> {
    let mut found = Vec::new();
    for word in line.split(|character| !is_word_character(character) && !"./-".contains(character))
    {
        if let Some((group, version)) = word.split_once('/')
            && group.contains('.')
            && let Some(number) = version.strip_prefix('v')
            && number.starts_with(|character: char| character.is_ascii_digit())
        {
            found.push(ApiVersion { group, version });
        }
    }
    found
}

/// Reverses the labels of a group, as the path of a KCL model does: `a.b.io` gives `io.b.a`.
pub fn reverse_labels(group: &str) -> String {
    let labels: Vec<&str> = group.rsplit('.').collect();
    labels.join(".")
}

/// Returns whether `word` stands in the text by itself, and not only as part of a longer word.
pub fn has_word(text: &str, word: &str) -> bool {
    !word.is_empty() && find_word(text, word).next().is_some()
}

/// Replaces `old` wherever it stands by itself.
pub fn replace_word(text: &str, old: &str, new: &str) -> String {
    let mut result = String::new();
    let mut copied = 0;
    for start in find_word(text, old) {
        result += &text[copied..start];
        result += new;
        copied = start + old.len();
    }
    result + &text[copied..]
}

/// Returns whether `deletionPolicy` occurs as a key, or in a template's `dict`. A variable of that
/// name does not count, nor does a comparison.
pub fn may_set_deletion_policy(code: &str) -> bool {
    for (start, name) in code.match_indices("deletionPolicy") {
        let is_variable = code[..start].ends_with('$');
        let rest = code[start + name.len()..].trim_start_matches(' ');
        if !is_variable && rest.starts_with([':', '=', '"']) && !rest.starts_with("==") {
            return true;
        }
    }
    false
}

/// Returns whether a line belongs to what a Kubernetes Object or a Helm release wraps, and so to no
/// composed resource.
pub fn is_wrapped(lines: &[&str], index: usize) -> bool {
    let line = lines[index];
    let enclosing = enclosing_lines(lines, index);
    if opens_wrapper(line) || enclosing.iter().copied().any(opens_wrapper) {
        return true;
    }

    // The line may be part of a variable that is wrapped somewhere else.
    let outermost = enclosing.last().copied().unwrap_or(line);
    let Some(variable) = assigned_variable(outermost) else {
        return false;
    };
    lines
        .iter()
        .any(|other| opens_wrapper(other) && has_word(other, variable))
}

/// Returns whether a line is a field of the `spec` of a composed resource, or of a variable that is
/// only ever merged into one.
pub fn is_in_spec(lines: &[&str], index: usize) -> bool {
    if is_directly_under_spec(lines, index) {
        return true;
    }
    if let [parent] = enclosing_lines(lines, index)[..]
        && let Some(variable) = assigned_variable(parent)
        && is_only_merged_into_spec(lines, variable)
    {
        return true;
    }

    lines[index].trim_start().starts_with("spec.") && !is_wrapped(lines, index)
}

/// Returns the API version that a line gives to a composed object, as it is written there.
pub fn composed_api_version<'l>(lines: &[&'l str], index: usize) -> Option<&'l str> {
    let (before, after) = lines[index].split_once("apiVersion")?;
    let value = after
        .trim_start_matches(['"', ' '])
        .strip_prefix([':', '='])?;

    let is_end_of_other_name = before.ends_with(is_word_character) || before.ends_with(['.', '$']);
    let is_comparison = value.starts_with('=');
    if is_end_of_other_name || is_comparison {
        return None;
    }

    let is_reference = has_inner_key(before)
        || before.contains("Ref")
        || enclosing_lines(lines, index).into_iter().any(has_inner_key);
    if is_reference || is_wrapped(lines, index) {
        return None;
    }
    Some(value.split(',').next().unwrap_or(value).trim())
}

/// Yields each offset at which `word` stands by itself.
/// Yields the offset of each place where `word` stands by itself.
pub fn find_word(text: &str, word: &str) -> impl Iterator<Item = usize> {
    text.match_indices(word)
        .map(|(start, _)| start)
        .filter(|start| is_whole_word(text, *start, start + word.len()))
}

/// A word that starts with a dot, such as `.spec`, may follow any other.
fn is_whole_word(text: &str, start: usize, end: usize) -> bool {
    let starts_a_word =
        text[start..].starts_with('.') || !text[..start].ends_with(is_word_character);
    starts_a_word && !text[end..].starts_with(is_word_character)
}

/// Returns the lines of its document that a line is indented under, nearest first.
fn enclosing_lines<'l>(lines: &[&'l str], index: usize) -> Vec<&'l str> {
    let mut enclosing = Vec::new();
    let mut depth = indent(lines[index]);
    for &line in lines[..index].iter().rev() {
        if line.trim() == "---" {
            break;
        }
        if is_structural(line) && indent(line) < depth {
            depth = indent(line);
            enclosing.push(line);
        }
    }
    enclosing
}

fn is_structural(line: &str) -> bool {
    let text = line.trim_start();
    !text.is_empty()
        && !NON_STRUCTURAL_STARTS
            .iter()
            .any(|start| text.starts_with(start))
}

/// Returns what stands before the first `:` or `=` of a line.
fn key_of(line: &str) -> &str {
    line.split([':', '=']).next().unwrap_or(line)
}

/// Returns whether a line sets the `manifest` of a Kubernetes Object, or the `values` of a release.
fn opens_wrapper(line: &str) -> bool {
    let key = key_of(line);
    has_word(key, "manifest") || has_word(key, "values")
}

fn has_inner_key(line: &str) -> bool {
    INNER_KEYS.iter().any(|key| has_word(key_of(line), key))
}

/// Returns the variable that a KCL line assigns, if the line is not indented.
fn assigned_variable(line: &str) -> Option<&str> {
    let (name, _value) = line.split_once('=')?;
    let name = name.trim_end();
    if name.is_empty() || !name.chars().all(is_word_character) {
        return None;
    }
    Some(name)
}

/// Returns whether the parent of a line is a `spec`, and lies in no other `spec`.
fn is_directly_under_spec(lines: &[&str], index: usize) -> bool {
    let enclosing = enclosing_lines(lines, index);
    let Some((parent, ancestors)) = enclosing.split_first() else {
        return false;
    };

    sets_field(parent, "spec")
        && !ancestors.iter().any(|line| sets_field(line, "spec"))
        && !is_wrapped(lines, index)
}

/// Returns whether a variable is used, and each use puts all of it into a `spec`, as `spec =
/// _defaults | {...}` and `**_defaults` do.
fn is_only_merged_into_spec(lines: &[&str], variable: &str) -> bool {
    let mut is_used = false;
    for (index, line) in lines.iter().enumerate() {
        if !has_word(line, variable) || assigned_variable(line) == Some(variable) {
            continue;
        }
        is_used = true;

        let reads_a_field = line
            .split(variable)
            .skip(1)
            .any(|rest| rest.starts_with(['.', '?', '[']));
        if reads_a_field || !merges_into_spec(lines, index) {
            return false;
        }
    }
    is_used
}

fn merges_into_spec(lines: &[&str], index: usize) -> bool {
    let line = lines[index];
    (sets_field(line, "spec") && !is_wrapped(lines, index))
        || (line.trim_start().starts_with("**") && is_directly_under_spec(lines, index))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = r#"_defaults = {
  a = 1
}
_read = {
  b = 1
}
items = [{
  spec = _defaults | {
    c = _read.b
    forProvider.manifest = {
      apiVersion = "v1"
      spec = {
        d = 1
      }
    }
  }
  spec.e = 1
  apiVersion = "x"
}]"#;

    #[test]
    fn only_a_field_that_reaches_a_resource_unread_is_in_its_spec() {
        let lines: Vec<&str> = CODE.lines().collect();

        let mut spec_fields = Vec::new();
        let mut composed_versions = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            if is_in_spec(&lines, index) && line.contains('=') {
                spec_fields.push(line.trim());
            }
            if let Some(version) = composed_api_version(&lines, index) {
                composed_versions.push(version);
            }
        }

        assert_eq!(spec_fields, ["a = 1", "c = _read.b", "spec.e = 1"]);
        assert_eq!(composed_versions, ["\"x\""]);
    }
}
