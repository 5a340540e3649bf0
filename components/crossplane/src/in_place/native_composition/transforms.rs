//! Adapts a patch's transforms so that they format numbers the same way in a pipeline.
//!
//! Native mode read whole numbers as integers, but the function reads every number as a float.
//! Math, conversions, JSON and hashes are unaffected. Go's `fmt` is affected: `%d` fails on a
//! float, and `%v` prints 2000000 as `2e+06`. The usual fix is to prepend a conversion:
//!
//! ```yaml
//! transforms:
//!   - {type: convert, convert: {toType: int64}}  # added
//!   - {type: string, string: {fmt: "%dGi"}}
//! ```

use crate::manifests::Refusal;
use crate::manifests::field_path::{FieldPath, Segment};
use crate::manifests::object::Object;
use regraft_sdk::{Yaml, YamlEdit};

use super::defaults;
use super::go_format::{self, Verb};
use super::schema::{FieldType, Schema};
use crate::patch;

const TO_INTEGER: &str = "{type: convert, convert: {toType: int64}}";
const TO_TEXT: &str = "{type: convert, convert: {toType: string}}";

/// Returns the edits that make a patch produce the same text in the function as in native mode.
///
/// `schema` describes the object that the patch reads from.
pub(super) fn build_output_preserving_edits(
    object: &Object,
    patch: &Yaml,
    schema: &Schema,
) -> Result<Vec<YamlEdit>, Refusal> {
    let mut edits = Vec::new();

    // A `Combine*` patch produces a string, so its transforms never receive a number.
    if patch::is_combination(patch) {
        adapt_combination(object, &patch.key("combine"), schema, &mut edits)?;
        adapt_join(object, patch, FieldType::Unknown, &mut edits)?;
        return Ok(edits);
    }

    let source = FieldPath::parse(patch.key("fromFieldPath").text());
    // `item_type` is the type at `source[*]`, which only matters if the source is a list.
    let item_type = schema.type_at(&source.child(Segment::Each));
    adapt_join(object, patch, item_type, &mut edits)?;

    let list = patch.key("transforms");
    let first_format = list.item(0).get("string.fmt");
    if item_type.is_numeric() && first_format.exists() {
        return Err(format!(
            "The function reads every number as a float, so the format at {} may print this list \
             differently. Use a `Join` there first.",
            object.path_and_line(&first_format)
        ));
    }

    if let Some(conversion) = choose_conversion(object, &list.items(), schema.type_at(&source))? {
        edits.push(list.prepend(conversion));
    }
    Ok(edits)
}

/// Returns the `convert` transform to prepend so that the output is unchanged, if one is needed.
///
/// Returns an error if the right conversion depends on a type that cannot be determined.
fn choose_conversion(
    object: &Object,
    transforms: &[Yaml],
    mut source_type: FieldType,
) -> Result<Option<&'static str>, Refusal> {
    // Only the first non-math transform matters. Math preserves a number's type, and any other
    // transform outputs the same type in native mode and in the function.
    let Some(first_after_math) = transforms
        .iter()
        .find(|transform| !transform.key("math").exists())
    else {
        return Ok(None);
    };
    let string = first_after_math.key("string");
    if !string.exists() || treats_floats_as_integers(&string) {
        return Ok(None);
    }

    let has_math = transforms[0].key("math").exists();
    match source_type {
        FieldType::NotANumber | FieldType::Undeclared => return Ok(None),
        FieldType::Integer => return Ok(Some(TO_INTEGER)),
        // Math only accepts numbers, so the source must be one.
        FieldType::Unknown if has_math => source_type = FieldType::Number,
        FieldType::Unknown | FieldType::Number => {}
    }

    // The schema does not specify whether the value is an integer, so infer it from the format.
    let format = string.key("fmt");
    // A string transform without a `type` is a `Format`.
    let is_format = matches!(string.key("type").text(), "" | "Format");
    let verbs = if is_format {
        go_format::parse_verbs(format.text())
    } else {
        Vec::new()
    };
    let is_number = source_type == FieldType::Number;
    let is_hexadecimal = verbs.iter().any(Verb::is_hexadecimal);
    if verbs.iter().any(Verb::needs_integer) || (is_hexadecimal && is_number) {
        return Ok(Some(TO_INTEGER));
    }

    // The other string transforms, such as `TrimPrefix`, first print their input as `%v` does.
    let prints_any_type = !is_format || verbs.iter().any(Verb::prints_any_type);
    // No conversion is safe: `%x` prints both text and integers, and math must get a number, which
    // may or may not be whole.
    if is_hexadecimal || (prints_any_type && has_math) {
        return Err(unknown_number_refusal(object, &string));
    }
    if prints_any_type && (is_number || !is_meant_for_text(&string, transforms)) {
        return Ok(Some(TO_TEXT));
    }
    Ok(None)
}

/// Returns whether a string transform has the same output for `2.0` as for `2`. Also true for
/// `Join`, which [`adapt_join`] handles separately.
fn treats_floats_as_integers(string: &Yaml) -> bool {
    let conversion = string.key("convert");
    string.key("type").text() == "Join"
        || conversion.text().starts_with("ToSha")
        || matches!(conversion.text(), "ToJson" | "ToAdler32")
}

/// Returns whether a string transform suggests that its input is not a number: it would be
/// pointless on one, or the patch strips the brackets from a formatted list.
fn is_meant_for_text(string: &Yaml, transforms: &[Yaml]) -> bool {
    let trims_text = string
        .key("trim")
        .text()
        .contains(|character: char| !character.is_ascii_digit() && character != '-');
    let converts_text = matches!(
        string.key("convert").text(),
        "ToUpper" | "ToLower" | "FromBase64"
    );

    trims_text
        || converts_text
        || needs_letter(string.get("regexp.match").text())
        || transforms.iter().any(strips_brackets)
}

/// Returns whether a regular expression can only match text that contains a letter.
///
/// This is a heuristic: it checks for a letter in the literal prefix, and for no alternation.
fn needs_letter(pattern: &str) -> bool {
    let literal_start = pattern
        .split(['\\', '[', '(', '|'])
        .next()
        .unwrap_or_default();
    literal_start.contains(char::is_alphabetic) && !pattern.contains('|')
}

fn strips_brackets(transform: &Yaml) -> bool {
    transform.get("string.trim").text().contains(['[', ']'])
        || transform.get("string.regexp.match").text().contains("\\[")
}

/// Rewrites the format of a `Combine*` patch to accept floats: `%s-%d` becomes `%s-%.0f`.
///
/// Prepending a conversion is not possible here, because variables cannot have transforms.
fn adapt_combination(
    object: &Object,
    combine: &Yaml,
    schema: &Schema,
    edits: &mut Vec<YamlEdit>,
) -> Result<(), Refusal> {
    let format = combine.get("string.fmt");
    let variables = combine.key("variables").items();

    // Replace from the end, so that the ranges of the remaining verbs stay valid.
    let mut new_format = format.text().to_owned();
    for verb in go_format::parse_verbs(format.text()).iter().rev() {
        let Some(variable) = variables.get(verb.argument) else {
            continue;
        };
        let source = variable.key("fromFieldPath");

        let replacement = match schema.type_at(&FieldPath::parse(source.text())) {
            FieldType::NotANumber | FieldType::Undeclared => continue,
            FieldType::Integer => verb.float_equivalent(),
            _ if verb.needs_integer() => verb.float_equivalent(),
            // The output depends on a type that is not known.
            _ if verb.prints_any_type() || verb.is_hexadecimal() => None,
            // Verbs such as `%s` and `%f` are not meant for integers, and stay as they are.
            _ => continue,
        };
        let Some(replacement) = replacement else {
            return Err(verb_refusal(object, &format, verb, &source));
        };
        new_format.replace_range(verb.range.clone(), &replacement);
    }

    if new_format != format.text() {
        edits.push(format.set_text(&new_format));
    }
    Ok(())
}

/// Replaces a patch's `Join` where the function would join differently. `source_item_type` is the
/// type of the items in the list that the patch reads.
fn adapt_join(
    object: &Object,
    patch: &Yaml,
    source_item_type: FieldType,
    edits: &mut Vec<YamlEdit>,
) -> Result<(), Refusal> {
    let transforms = patch::transforms(patch);
    let Some(position) = transforms.iter().position(is_join) else {
        return Ok(());
    };
    if transforms[position + 1..].iter().any(is_join) {
        return Err(format!(
            "The patch at {} joins twice. Split it first.",
            object.path_and_line(patch)
        ));
    }

    let separator = transforms[position].get("string.join.separator");
    // Only the first transform receives the source list, whose item type is known.
    let replacement = if position == 0 && source_item_type.is_numeric() {
        join_numbers(separator.text())
    } else if separator.text().len() > 1 {
        join_with_long_separator(object, &separator)?
    } else {
        return Ok(());
    };
    replace_transform(&patch.key("transforms"), position, &replacement, edits);
    Ok(())
}

fn is_join(transform: &Yaml) -> bool {
    transform.get("string.join").exists()
}

/// Returns transforms that join numbers via JSON, which prints a whole float as an integer.
///
/// ```text
/// [1, 2] -> "[1,2]" -> "1,2" -> "1-2"  (for the separator "-")
/// ```
fn join_numbers(separator: &str) -> Vec<String> {
    let mut transforms = vec![
        string_transform("type: Convert, convert: ToJson"),
        string_transform("type: TrimPrefix, trim: \"[\""),
        string_transform("type: TrimSuffix, trim: \"]\""),
    ];
    if separator != "," {
        let quoted = Yaml::quote(separator);
        transforms.push(string_transform(&format!(
            "type: Replace, replace: {{search: \",\", replace: {quoted}}}"
        )));
    }
    transforms
}

/// Returns transforms that join with a multi-byte separator and trim the trailing remainder.
///
/// The function writes a separator after every item and then removes only the last byte. Joining
/// `[a, b]` with `", "` therefore yields `"a, b,"`.
fn join_with_long_separator(object: &Object, separator: &Yaml) -> Result<Vec<String>, Refusal> {
    let text = separator.text();
    // `get` fails if the last byte is part of a multi-byte character.
    let Some(leftover) = text.get(..text.len() - 1) else {
        return Err(format!(
            "The function cuts the separator at {} in half. End it with an ASCII character first.",
            object.path_and_line(separator)
        ));
    };

    let join = format!("type: Join, join: {{separator: {}}}", Yaml::quote(text));
    let trim = format!("type: TrimSuffix, trim: {}", Yaml::quote(leftover));
    Ok(vec![string_transform(&join), string_transform(&trim)])
}

fn string_transform(fields: &str) -> String {
    format!("{{type: string, string: {{{fields}}}}}")
}

/// Replaces the transform at `position` with several transforms.
///
/// A YAML edit cannot insert into the middle of a list, so the later transforms are removed and
/// appended again.
fn replace_transform(
    list: &Yaml,
    position: usize,
    replacement: &[String],
    edits: &mut Vec<YamlEdit>,
) {
    let later_transforms = list.items().split_off(position + 1);
    edits.extend(later_transforms.iter().rev().map(Yaml::remove));

    for (offset, transform) in replacement.iter().enumerate() {
        if offset == 0 {
            edits.push(list.item(position).set(transform));
        } else {
            edits.push(list.append(transform));
        }
    }

    for (offset, transform) in later_transforms.iter().enumerate() {
        edits.push(list.append(transform.data()));

        // The copy comes from the unedited transform, so its defaults must be set again.
        let new_place = list.item(position + replacement.len() + offset);
        defaults::complete_transform(&transform.at(&new_place.path), edits);
    }
}

fn unknown_number_refusal(object: &Object, string: &Yaml) -> String {
    format!(
        "The function reads every number as a float, so the transform at {} may print other text. \
         If the value is a whole number, put a `convert` to `int64` before it, else one to \
         `string`.",
        object.path_and_line(string)
    )
}

fn verb_refusal(object: &Object, format: &Yaml, verb: &Verb, source: &Yaml) -> String {
    format!(
        "The function reads every number as a float, so `{}` at {} may print `{}` differently. \
         Write `%s` there for text, `%d` for a whole number, or `%f` with a precision.",
        &format.text()[verb.range.clone()],
        object.path_and_line(format),
        source.text()
    )
}
