//! The keys that each operation has for itself.

use super::fields::{
    self, Fault, Fields, Value, boolean, hcl_value, is_word, path, release, several, template, word,
};
use crate::vocabulary::entry::{
    Import, Index, Operation, Shape, Sibling, Transform, names, shared_depth, split_last,
};
use crate::vocabulary::hcl;

/// Each path, with what is done to it.
pub fn read(
    operation: &str,
    fields: &Fields,
    prefix: &str,
) -> Result<Vec<(String, Operation)>, Fault> {
    let whole = |value: &Value| path(value).map(|path| format!("{prefix}{path}"));
    let paths = || fields.required("path", |it| several(it, whole));
    let each = |paths: Vec<String>, operation: Operation| {
        paths
            .into_iter()
            .map(|path| (path, operation.clone()))
            .collect()
    };
    Ok(match operation {
        "move" => {
            let (paths, to) = (paths()?, fields.optional("to", |it| several(it, whole))?);
            fields.check(to.is_none() || paths.len() == 1, "`to` needs one `path`")?;
            let also_drop = fields.or_default("also_drop", |it| several(it, whole))?;
            let one = |from: String| {
                let to = to.clone().unwrap_or_else(|| vec![from.clone()]);
                moved(fields, &from, to, also_drop.clone()).map(|operation| (from, operation))
            };
            paths.into_iter().map(one).collect::<Result<_, _>>()?
        }
        "drop" => each(paths()?, Operation::Drop),
        "ensure" => {
            let (value, block) = (
                fields.optional("value", hcl_value)?,
                fields.optional("block", arguments)?,
            );
            fields.check(
                value.is_none() || block.is_none(),
                "give `value` or `block`, not both",
            )?;
            let lines = |block: Vec<(String, String)>| -> String {
                block
                    .iter()
                    .map(|(name, it)| format!("{name} = {it}\n"))
                    .collect()
            };
            each(
                paths()?,
                Operation::Ensure {
                    value: value.or(block.map(|block| format!("{{\n{}}}", lines(block)))),
                },
            )
        }
        "decode" => each(
            fields.required("path", |it| several(it, word))?,
            Operation::Decode,
        ),
        "reshape" => {
            let (paths, to) = (paths()?, fields.optional("to", whole)?);
            let shape = match fields.required("as", |it| {
                fields::choice(it, &[("object", 0), ("list", 1), ("blocks", 2)])
            })? {
                0 => Shape::Object,
                1 => Shape::List,
                _ => Shape::Blocks {
                    item: fields.required("item", word)?,
                    position: fields.optional("position", word)?,
                },
            };
            let is_beside = |to: &String| matches!(&paths[..], [path] if split_last(path).0 == split_last(to).0);
            fields.check(
                to.as_ref().is_none_or(is_beside),
                "`to` needs one `path`, in the same block",
            )?;
            let key = fields.optional("key", word)?;
            fields.check(
                key.is_none() || matches!(shape, Shape::List),
                "`key` needs `as = \"list\"`",
            )?;
            let reshape = |path: String| {
                let to = to.clone().unwrap_or_else(|| path.clone());
                (
                    path,
                    Operation::Reshape {
                        to,
                        shape: shape.clone(),
                        key: key.clone(),
                    },
                )
            };
            paths.into_iter().map(reshape).collect()
        }
        "reference" => vec![reference(fields, prefix)?],
        "retype" => {
            let (to, id) = (
                fields.required("to", word)?,
                fields.optional("id", template)?,
            );
            let moved = fields.optional("moved", release)?;
            let mut import = Import {
                unread: fields.or_default("unread", |it| several(it, path))?,
                unknown: fields.or_default("unknown", |it| several(it, path))?,
                rewritten_by: fields.or_default("rewritten_by", |it| several(it, path))?,
                altered: fields.or_default("altered", |it| fields::named(it, release))?,
                ..import(fields)?
            };
            // Only the provider knows these, so no import reads them.
            import.updates.push("timeouts".to_owned());
            vec![(
                String::new(),
                Operation::Retype {
                    to,
                    id,
                    moved,
                    import,
                },
            )]
        }
        "extract" => {
            let (from, to, id) = (
                fields.required("path", word)?,
                fields.required("to", word)?,
                fields.required("id", template)?,
            );
            let (link, unwrap) = (
                fields.required("arguments", arguments)?,
                fields.or_default("unwrap", boolean)?,
            );
            let unmanaged = fields.or_default("unmanaged", |it| fields::named(it, release))?;
            let import = Import {
                unmanaged,
                ..import(fields)?
            };
            vec![(
                from,
                Operation::Extract {
                    to,
                    link,
                    id,
                    unwrap,
                    import,
                },
            )]
        }
        _ => each(
            fields
                .optional("path", |it| several(it, whole))?
                .unwrap_or_else(|| vec![String::new()]),
            Operation::Flag,
        ),
    })
}

/// The keys that `retype` and `extract` share.
fn import(fields: &Fields) -> Result<Import, Fault> {
    let unsafe_between =
        fields.optional(
            "unsafe_between",
            |value| match several(value, release)?[..] {
                [first, mended] if first < mended => Ok((first, mended)),
                _ => fields::fault(
                    value.span(),
                    "expected two rising versions, such as [\"1.2\", \"1.5\"]",
                ),
            },
        )?;
    Ok(Import {
        updates: fields.or_default("updates", |it| several(it, path))?,
        unsafe_between,
        ..Import::default()
    })
}

fn moved(
    fields: &Fields,
    from: &str,
    to: Vec<String>,
    also_drop: Vec<String>,
) -> Result<Operation, Fault> {
    let transform = transform(fields)?;
    let stays = to.iter().any(|it| it == from);
    fields.check(
        !stays || !transform.is_none(),
        "give `to`, or a change to the value",
    )?;
    fields.check(
        !stays || !(transform.negate || transform.list),
        "`negate` and `list` need another `to`, or each run would apply them again",
    )?;
    let depth = to
        .iter()
        .map(|to| shared_depth(&names(from), &names(to)))
        .min()
        .unwrap_or(0);
    let is_near = |other: &String| shared_depth(&names(from), &names(other)) >= depth;
    fields.check(
        also_drop.iter().all(is_near),
        "`also_drop` must lie in the block that holds both `path` and `to`",
    )?;
    Ok(Operation::Move {
        to,
        transform,
        also_drop,
    })
}

fn reference(fields: &Fields, prefix: &str) -> Result<(String, Operation), Fault> {
    let indexed = |value: &Value| {
        let fits = |text: &str| text.trim_end_matches("[0]").split('.').all(is_word);
        let text = fields::text_like(value, fits, "names joined by dots, which may end in `[0]`")?;
        Ok((
            format!("{prefix}{}", text.trim_end_matches("[0]")),
            text.ends_with("[0]"),
        ))
    };
    let ((from, had_index), unordered) = (
        fields.required("path", indexed)?,
        fields.or_default("unordered", boolean)?,
    );
    let is_lost = fields.or_default("lost", boolean)?;
    fields.check(
        !(is_lost && unordered),
        "give `lost` or `unordered`, not both",
    )?;
    let (to, has_index) = if is_lost {
        (String::new(), had_index)
    } else if unordered {
        (from.clone(), had_index)
    } else {
        fields.required("to", indexed)?
    };
    let index = match (had_index, has_index) {
        _ if unordered => Index::Unordered,
        (false, true) => Index::Add,
        (true, false) => Index::Remove,
        _ => Index::Keep,
    };
    fields.check(
        from != to || index != Index::Keep,
        "`to` is the same as `path`",
    )?;
    let patterns = |key| fields.or_default(key, |it| several(it, fields::text));
    Ok((
        from,
        Operation::Reference {
            to,
            index,
            consumers: patterns("consumers")?,
            except: patterns("except")?,
        },
    ))
}

fn transform(fields: &Fields) -> Result<Transform, Fault> {
    let transform = Transform {
        map: fields.or_default("map", pairs)?,
        negate: fields.or_default("negate", boolean)?,
        list: fields.or_default("list", boolean)?,
        sibling: fields.optional("sibling", sibling)?,
        template: fields.optional("template", template_of_value)?,
        required: fields.or_default("required", boolean)?,
        only_text: fields.or_default("only_text", boolean)?,
        verbatim: fields.or_default("verbatim", |it| several(it, word))?,
    };
    let given = [
        !transform.map.is_empty(),
        transform.negate,
        transform.list,
        transform.sibling.is_some() || (transform.template.is_some() && transform.map.is_empty()),
    ];
    let count = given.iter().filter(|is_given| **is_given).count();
    fields.check(
        count <= 1,
        "give one of `map`, `negate`, `list`, `sibling` and `template`; a `template` can also follow a `map` or a `sibling`",
    )?;
    Ok(transform)
}

fn template_of_value<'t>(value: &'t Value<'t>) -> Result<String, Fault> {
    let code = if value.get_ref().is_table() {
        hcl_value(value)?
    } else {
        template(value)?
    };
    match hcl::variables(&code, "value").is_empty() {
        true => fields::fault(value.span(), "it does not use `value`"),
        false => Ok(code),
    }
}

fn sibling<'t>(value: &'t Value<'t>) -> Result<Sibling, Fault> {
    let fields = Fields::of(value)?;
    let words = |it| several(it, word);
    let sibling = Sibling {
        of: fields.required("of", words)?,
        from: fields.or_default("from", words)?,
        to: fields.required("to", word)?,
    };
    fields.finish()?;
    fields
        .check(!sibling.from.contains(&sibling.to), "`to` is among `from`")
        .map(|()| sibling)
}

/// Keys and their values as HCL, as the file has them.
fn pairs<'t>(value: &'t Value<'t>) -> Result<Vec<(String, String)>, Fault> {
    let mut all: Vec<_> = fields::table(value)?.iter().collect();
    all.sort_by_key(|(key, _)| key.span().start);
    all.into_iter()
        .map(|(key, value)| Ok((key.get_ref().to_string(), hcl_value(value)?)))
        .collect()
}

fn arguments<'t>(value: &'t Value<'t>) -> Result<Vec<(String, String)>, Fault> {
    let all = pairs(value)?;
    match all.iter().find(|(name, _)| !is_word(name)) {
        Some((name, _)) => {
            fields::fault(value.span(), format!("`{name}` is not an argument's name"))
        }
        None => Ok(all),
    }
}
