//! Parses the keys with which a `[[move]]` entry transforms the value that it moves.
//!
//! For example, `negate = true` turns `disable_tls = true` into `tls_enabled = false`. The
//! transforms are applied in `values::transform`.

use super::fields::{Fields, Parsed, Value};
use super::values::{boolean, hcl_entries, hcl_value, template, word};
use crate::tables::entry::{Sibling, Transform};

/// Parses the transform keys, and rejects combinations that conflict.
pub fn parse(fields: &Fields) -> Parsed<Transform> {
    let transform = Transform {
        map: fields.or_default("map", hcl_entries)?,
        negate: fields.or_default("negate", boolean)?,
        list: fields.or_default("list", boolean)?,
        sibling: fields.optional("sibling", sibling)?,
        template: fields.optional("template", string_or_expression)?,
        required: fields.or_default("required", boolean)?,
        only_text: fields.or_default("only_text", boolean)?,
        verbatim: fields.list("verbatim", word)?,
    };

    let has_map = !transform.map.is_empty();
    // A `template` may be the fallback of a `map` or a `sibling`, and then does not count as a
    // second transform.
    let has_template_alone = transform.template.is_some() && !has_map;
    let transforms_present = [
        has_map,
        transform.negate,
        transform.list,
        transform.sibling.is_some() || has_template_alone,
    ];
    fields.check(
        transforms_present
            .into_iter()
            .filter(|is_present| *is_present)
            .count()
            <= 1,
        "give one of `map`, `negate`, `list`, `sibling` and `template`; a `template` can also \
         follow a `map` or a `sibling`",
    )?;
    Ok(transform)
}

/// Parses a `template`, which is either a string with `${...}` in it or `{ hcl = "..." }`.
fn string_or_expression(value: &Value) -> Parsed<String> {
    if value.get_ref().is_table() {
        hcl_value(value)
    } else {
        template(value)
    }
}

fn sibling<'t>(value: &'t Value<'t>) -> Parsed<Sibling> {
    let fields = Fields::of(value)?;
    let sibling = Sibling {
        of: fields.required_list("of", word)?,
        from: fields.list("from", word)?,
        to: fields.required("to", word)?,
    };
    fields.finish()?;
    fields.check(!sibling.from.contains(&sibling.to), "`to` is among `from`")?;
    Ok(sibling)
}
