//! Line-based heuristics for the source code of go-templating and KCL pipeline steps.
//!
//! Rules use these to find the fields that such code sets on composed resources. Neither language
//! is parsed: structure is inferred from words and indentation, so results are approximate.
//! Functions that need a line's context take all `lines` and the `index` of that line.

/// Prefixes of lines that do not open a mapping: template actions, comments and conditionals.
const NON_STRUCTURAL_STARTS: [&str; 5] = ["{{", "#", "if ", "else", "elif "];

/// Keys under which an `apiVersion` is a reference to another object, not a composed resource.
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
        // Skip the indentation, a list marker and an opening quote, as in `- "key": value`.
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
    let mut versions = Vec::new();
    for word in line.split(|character| !is_word_character(character) && !"./-".contains(character))
    {
        if let Some((group, version)) = word.split_once('/')
            && group.contains('.')
            && let Some(number) = version.strip_prefix('v')
            && number.starts_with(|character: char| character.is_ascii_digit())
        {
            versions.push(ApiVersion { group, version });
        }
    }
    versions
}

/// Reverses the labels of an API group, as in KCL model paths: `a.b.io` becomes `io.b.a`.
pub fn reverse_labels(group: &str) -> String {
    let labels: Vec<&str> = group.rsplit('.').collect();
    labels.join(".")
}

/// Returns whether `text` contains `word` as a whole word.
pub fn has_word(text: &str, word: &str) -> bool {
    !word.is_empty() && find_word(text, word).next().is_some()
}

/// Replaces each whole-word occurrence of `old` with `new`.
pub fn replace_word(text: &str, old: &str, new: &str) -> String {
    let mut result = String::new();
    let mut copied_until = 0;
    for start in find_word(text, old) {
        result += &text[copied_until..start];
        result += new;
        copied_until = start + old.len();
    }
    result + &text[copied_until..]
}

/// Returns whether `deletionPolicy` occurs as a key, including a key in a Go template's `dict`.
///
/// Matches `deletionPolicy: Orphan` and `dict "deletionPolicy" $p`, but neither the variable
/// `$deletionPolicy` nor the comparison `deletionPolicy == "Orphan"`.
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

/// Returns whether a line is inside the `manifest` of a Kubernetes `Object` or the `values` of a
/// Helm `Release`. Such *wrapped* content is payload, not a field of the composed resource.
///
/// ```text
/// forProvider.manifest = {
///   apiVersion = "v1"      # wrapped
/// }
/// ```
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
///
/// Both `a` and `c` qualify here:
///
/// ```text
/// _defaults = {
///   a = 1
/// }
/// items = [{
///   spec = _defaults | {
///     c = 2
///   }
/// }]
/// ```
pub fn is_in_spec(lines: &[&str], index: usize) -> bool {
    if is_directly_under_spec(lines, index) {
        return true;
    }
    // Check for a direct field of a top-level variable, such as `a` above.
    if let [parent] = enclosing_lines(lines, index)[..]
        && let Some(variable) = assigned_variable(parent)
        && is_only_merged_into_spec(lines, variable)
    {
        return true;
    }

    lines[index].trim_start().starts_with("spec.") && !is_wrapped(lines, index)
}

/// Returns the source text of the `apiVersion` that a line sets on a composed resource, including
/// any quotes. Returns `None` for comparisons, object references and wrapped content.
pub fn composed_api_version<'l>(lines: &[&'l str], index: usize) -> Option<&'l str> {
    let (before, after) = lines[index].split_once("apiVersion")?;
    let value = after
        .trim_start_matches(['"', ' '])
        .strip_prefix([':', '='])?;

    // As in `myapiVersion`, `xr.apiVersion` or `$apiVersion`.
    let is_end_of_other_name = before.ends_with(is_word_character) || before.ends_with(['.', '$']);
    // The first `=` is stripped already, so another one means `==`.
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
    // In an inline object, a comma ends the value: `{apiVersion = "a.io/v1", kind = "B"}`.
    Some(value.split(',').next().unwrap_or(value).trim())
}

/// Yields the byte offset of each whole-word occurrence of `word`.
pub fn find_word(text: &str, word: &str) -> impl Iterator<Item = usize> {
    text.match_indices(word)
        .map(|(start, _)| start)
        .filter(|start| is_whole_word(text, *start, start + word.len()))
}

/// Returns whether `text[start..end]` is delimited by word boundaries.
///
/// A word that starts with a dot, such as `.spec`, may directly follow another word.
fn is_whole_word(text: &str, start: usize, end: usize) -> bool {
    let starts_a_word =
        text[start..].starts_with('.') || !text[..start].ends_with(is_word_character);
    starts_a_word && !text[end..].starts_with(is_word_character)
}

/// Returns the ancestors of a line by indentation, innermost first, within its YAML document.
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

/// Returns whether a line can be the parent of more deeply indented lines.
fn is_structural(line: &str) -> bool {
    let text = line.trim_start();
    !text.is_empty()
        && !NON_STRUCTURAL_STARTS
            .iter()
            .any(|start| text.starts_with(start))
}

/// Returns the text before the first `:` or `=` of a line.
fn line_key(line: &str) -> &str {
    line.split([':', '=']).next().unwrap_or(line)
}

/// Returns whether a line sets the `manifest` of a Kubernetes Object, or the `values` of a release.
fn opens_wrapper(line: &str) -> bool {
    let key = line_key(line);
    has_word(key, "manifest") || has_word(key, "values")
}

fn has_inner_key(line: &str) -> bool {
    INNER_KEYS.iter().any(|key| has_word(line_key(line), key))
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

/// Returns whether a line's parent is a `spec` that is neither nested in another nor wrapped.
fn is_directly_under_spec(lines: &[&str], index: usize) -> bool {
    let enclosing = enclosing_lines(lines, index);
    let Some((parent, ancestors)) = enclosing.split_first() else {
        return false;
    };

    sets_field(parent, "spec")
        && !ancestors.iter().any(|line| sets_field(line, "spec"))
        && !is_wrapped(lines, index)
}

/// Returns whether a variable is used at least once, and every use merges its whole value into a
/// `spec`, as in `spec = _defaults | {...}` or `**_defaults`.
fn is_only_merged_into_spec(lines: &[&str], variable: &str) -> bool {
    let mut is_used = false;
    for (index, line) in lines.iter().enumerate() {
        if !has_word(line, variable) || assigned_variable(line) == Some(variable) {
            continue;
        }
        is_used = true;

        // KCL reads a field with `x.a`, `x?.a` or `x["a"]`.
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
