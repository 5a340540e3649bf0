//! Keeps the text that transforms and combinations print.
//!
//! Crossplane read a whole number as an integer, and the function reads every number as a float. Math, conversions,
//! JSON and hashes give the same for both. Go's `fmt` does not: `%d` fails on a float, and `%v` prints 2000000 as `2e+06`.

use regraft_crossplane_shared::Refusable;
use regraft_crossplane_shared::field_path::{FieldPath, Segment};
use regraft_crossplane_shared::object::Object;
use regraft_sdk::{Yaml, YamlEdit};

use super::defaults;
use super::go_format::{self, Verb};
use super::schema::{FieldType, Schema};

const TO_INTEGER: &str = "{type: convert, convert: {toType: int64}}";
const TO_TEXT: &str = "{type: convert, convert: {toType: string}}";

/// `schema` is that of what the patch reads.
pub fn keep_values(object: &Object, patch: &Yaml, schema: &Schema) -> Refusable<Vec<YamlEdit>> {
    let is_combination = patch.key("type").text().starts_with("Combine");
    let mut edits = Vec::new();
    if is_combination {
        edits.extend(combination(object, &patch.key("combine"), schema)?);
    }
    let list = patch.key("transforms");
    let transforms = list.items();
    let source = FieldPath::parse(patch.key("fromFieldPath").text());
    let item = FieldPath([source.0.as_slice(), &[Segment::Each]].concat());
    let mut joins = transforms
        .iter()
        .enumerate()
        .filter(|(_, transform)| transform.get("string.join").exists());
    if let Some((position, transform)) = joins.next() {
        if joins.next().is_some() {
            return Err(format!(
                "The patch at {} joins twice. Split it first.",
                object.cite(patch)
            ));
        }
        let item_type = if position == 0 && !is_combination {
            schema.type_at(&item)
        } else {
            FieldType::Unknown
        };
        if let Some(replacement) = join(object, transform, item_type)? {
            edits.extend(splice(&list, position, &replacement));
        }
    }
    let holds_numbers =
        !is_combination && [FieldType::Integer, FieldType::Number].contains(&schema.type_at(&item));
    if let Some(format) = transforms
        .first()
        .map(|first| first.get("string.fmt"))
        .filter(|it| holds_numbers && it.exists())
    {
        return Err(format!(
            "The function reads every number as a float, so the format at {} may print this list differently. Use a `Join` there first.",
            object.cite(&format)
        ));
    }
    if !is_combination
        && let Some(conversion) = conversion(object, &transforms, schema.type_at(&source))?
    {
        edits.push(list.prepend(conversion));
    }
    Ok(edits)
}

/// The transform that must come first, so that the others print what they did.
fn conversion(
    object: &Object,
    transforms: &[Yaml],
    source: FieldType,
) -> Refusable<Option<&'static str>> {
    // Math keeps a number's type. Any other transform gives the same type in both composers.
    let printer = transforms
        .iter()
        .find(|transform| !transform.key("math").exists());
    let Some(string) = printer
        .map(|transform| transform.key("string"))
        .filter(Yaml::exists)
    else {
        return Ok(None);
    };
    let has_math = transforms[0].key("math").exists();
    let source = if has_math && source == FieldType::Unknown {
        FieldType::Number
    } else {
        source
    };
    let (kind, format) = (string.key("type"), string.key("fmt"));
    let is_format = ["", "Format"].contains(&kind.text());
    let is_unaffected = kind.text() == "Join"
        || string.key("convert").text().starts_with("ToSha")
        || ["ToJson", "ToAdler32"].contains(&string.key("convert").text());
    if is_unaffected || [FieldType::NoNumber, FieldType::Undeclared].contains(&source) {
        return Ok(None);
    }
    if source == FieldType::Integer {
        return Ok(Some(TO_INTEGER));
    }
    let verbs = if is_format {
        go_format::verbs(format.text())
    } else {
        Vec::new()
    };
    let is_hexadecimal = verbs.iter().any(|verb| "xX".contains(verb.letter));
    if verbs.iter().any(Verb::needs_integer) || (is_hexadecimal && source == FieldType::Number) {
        return Ok(Some(TO_INTEGER));
    }
    let prints_any_value = !is_format || verbs.iter().any(|verb| verb.letter == 'v');
    let may_be_number = source == FieldType::Number || !is_meant_for_text(&string, transforms);
    if is_hexadecimal || (prints_any_value && has_math) {
        return Err(format!(
            "The function reads every number as a float, so the transform at {} may print other text. If the value is a whole number, put a `convert` to `int64` before it, else one to `string`.",
            object.cite(&string)
        ));
    }
    Ok((prints_any_value && may_be_number).then_some(TO_TEXT))
}

/// Whether a string transform would be pointless on a number, or is part of cutting the brackets off a printed list.
fn is_meant_for_text(string: &Yaml, transforms: &[Yaml]) -> bool {
    let cuts_brackets = transforms.iter().any(|transform| {
        transform.get("string.trim").text().contains(['[', ']'])
            || transform.get("string.regexp.match").text().contains("\\[")
    });
    let pattern = string.get("regexp.match");
    let needs_word = pattern
        .text()
        .split(['\\', '[', '(', '|'])
        .next()
        .is_some_and(|start| start.contains(char::is_alphabetic));
    cuts_brackets
        || (needs_word && !pattern.text().contains('|'))
        || string
            .key("trim")
            .text()
            .contains(|character: char| !character.is_ascii_digit() && character != '-')
        || ["ToUpper", "ToLower", "FromBase64"].contains(&string.key("convert").text())
}

/// A combination has no transforms for its variables, so the format itself must suit floats.
fn combination(object: &Object, combine: &Yaml, schema: &Schema) -> Refusable<Option<YamlEdit>> {
    let (node, variables) = (combine.get("string.fmt"), combine.key("variables").items());
    let mut format = node.text().to_owned();
    for verb in go_format::verbs(node.text()).iter().rev() {
        let Some(variable) = variables
            .get(verb.argument)
            .map(|variable| variable.key("fromFieldPath"))
        else {
            continue;
        };
        let field_type = schema.type_at(&FieldPath::parse(variable.text()));
        let is_integer = match field_type {
            FieldType::NoNumber | FieldType::Undeclared => continue,
            FieldType::Integer => true,
            _ if verb.needs_integer() => true,
            _ if "vxX".contains(verb.letter) => false,
            _ => continue,
        };
        let Some(new) = verb.for_float().filter(|_| is_integer) else {
            return Err(format!(
                "The function reads every number as a float, so `{}` at {} may print `{}` differently. Write `%s` there for text, `%d` for a whole number, or `%f` with a precision.",
                &node.text()[verb.range.clone()],
                object.cite(&node),
                variable.text()
            ));
        };
        format.replace_range(verb.range.clone(), &new);
    }
    Ok((format != node.text()).then(|| node.set_text(&format)))
}

/// The transforms that join as Crossplane did, if this one does not.
fn join(object: &Object, transform: &Yaml, item: FieldType) -> Refusable<Option<Vec<String>>> {
    let node = transform.get("string.join.separator");
    let (separator, quoted) = (node.text(), Yaml::quote(node.text()));
    let string = |fields: &str| format!("{{type: string, string: {{{fields}}}}}");
    if [FieldType::Integer, FieldType::Number].contains(&item) {
        // JSON prints a whole float as an integer.
        let mut steps = vec![
            string("type: Convert, convert: ToJson"),
            string("type: TrimPrefix, trim: \"[\""),
            string("type: TrimSuffix, trim: \"]\""),
        ];
        if separator != "," {
            steps.push(string(&format!(
                "type: Replace, replace: {{search: \",\", replace: {quoted}}}"
            )));
        }
        return Ok(Some(steps));
    }
    if separator.len() < 2 {
        return Ok(None);
    }
    // The function writes a separator after every item, and then takes off only the last byte.
    let leftover = separator.get(..separator.len() - 1).ok_or_else(|| {
        format!(
            "The function cuts the separator at {} in half. End it with an ASCII character first.",
            object.cite(&node)
        )
    })?;
    let trim = string(&format!(
        "type: TrimSuffix, trim: {}",
        Yaml::quote(leftover)
    ));
    Ok(Some(vec![
        string(&format!("type: Join, join: {{separator: {quoted}}}")),
        trim,
    ]))
}

/// Puts several transforms in the place of one.
fn splice(list: &Yaml, position: usize, replacement: &[String]) -> Vec<YamlEdit> {
    let later = list.items().split_off(position + 1);
    let mut edits: Vec<YamlEdit> = later.iter().rev().map(Yaml::remove).collect();
    let Some((first, rest)) = replacement.split_first() else {
        return edits;
    };
    edits.push(list.item(position).set(first));
    edits.extend(rest.iter().map(|transform| list.append(transform)));
    // An edit cannot insert, so what follows is written again.
    for (offset, transform) in later.iter().enumerate() {
        let moved = transform.at(&list.item(position + replacement.len() + offset).path);
        edits.push(list.append(transform.data()));
        edits.extend(defaults::of_transform(&moved));
    }
    edits
}
