//! Parses the keys that are specific to each operation, such as the `to` of a `[[move]]`.
//!
//! `entries` calls [`parse`] after reading the shared keys. One section can list several paths, and
//! yields an operation for each.

use super::fields::{Fields, Parsed, Value, fail, one_or_more};
use super::transform;
use super::values::{
    arguments, boolean, by_name, choice, hcl_value, is_path, path, release, template, text,
    text_like, word,
};
use crate::tables::entry::{
    DefaultValue, Extract, ImportEffects, IndexChange, Move, Operation, Redirect, Release, Reshape,
    Retype, Shape, names, shared_depth, split_last,
};

/// The paths of an entry, each with the operation to apply to it.
type Operations = Vec<(String, Operation)>;

/// The keys of one entry. `prefix` is prepended to its paths; it is the outer entry's path for an
/// entry nested in a `move`.
struct Keys<'f, 't> {
    fields: &'f Fields<'t>,
    prefix: &'f str,
}

pub fn parse(operation: &str, fields: &Fields, prefix: &str) -> Parsed<Operations> {
    let keys = Keys { fields, prefix };
    match operation {
        "move" => keys.moves(),
        "drop" => Ok(for_each_path(keys.required_paths()?, &Operation::Drop)),
        "ensure" => keys.ensure(),
        "decode" => Ok(for_each_path(
            fields.required_list("path", word)?,
            &Operation::Decode,
        )),
        "reshape" => keys.reshape(),
        "reference" => keys.reference(),
        "retype" => keys.retype(),
        "extract" => keys.extract(),
        // Only `flag` remains, since the caller passes one of `entries::OPERATIONS`.
        _ => keys.flag(),
    }
}

impl Keys<'_, '_> {
    fn moves(&self) -> Parsed<Operations> {
        let paths = self.required_paths()?;
        let to = self.paths("to")?;
        self.fields
            .check(to.is_empty() || paths.len() == 1, "`to` needs one `path`")?;
        let also_drop = self.paths("also_drop")?;
        let transform = transform::parse(self.fields)?;

        let mut operations = Vec::new();
        for from in paths {
            let moved = Move {
                // Without `to`, the value is transformed in place.
                to: if to.is_empty() {
                    vec![from.clone()]
                } else {
                    to.clone()
                },
                transform: transform.clone(),
                also_drop: also_drop.clone(),
            };
            self.check_move(&from, &moved)?;
            operations.push((from, Operation::Move(moved)));
        }
        Ok(operations)
    }

    /// Rejects a move that changes nothing, would apply again on every run, or drops an argument
    /// outside the block that it edits.
    fn check_move(&self, from: &str, moved: &Move) -> Parsed {
        let transform = &moved.transform;
        if moved.to.iter().any(|to| to == from) {
            self.fields
                .check(!transform.is_none(), "give `to`, or a change to the value")?;
            self.fields.check(
                !transform.negate && !transform.list,
                "`negate` and `list` need another `to`, or each run would apply them again",
            )?;
        }

        let depth_with = |other: &String| shared_depth(&names(from), &names(other));
        let depth = moved.to.iter().map(depth_with).min().unwrap_or(0);
        self.fields.check(
            moved
                .also_drop
                .iter()
                .map(depth_with)
                .all(|dropped_depth| dropped_depth >= depth),
            "`also_drop` must lie in the block that holds both `path` and `to`",
        )
    }

    fn ensure(&self) -> Parsed<Operations> {
        let value = self.fields.optional("value", hcl_value)?;
        let block = self.fields.optional("block", arguments)?;
        self.fields.check(
            value.is_none() || block.is_none(),
            "give `value` or `block`, not both",
        )?;

        let mut default = value.map(|source| DefaultValue {
            source,
            is_block: false,
        });
        if let Some(arguments) = block {
            let mut source = "{\n".to_owned();
            for (name, value) in arguments {
                source += &format!("{name} = {value}\n");
            }
            default = Some(DefaultValue {
                source: source + "}",
                is_block: true,
            });
        }
        Ok(for_each_path(
            self.required_paths()?,
            &Operation::Ensure(default),
        ))
    }

    fn reshape(&self) -> Parsed<Operations> {
        let paths = self.required_paths()?;
        let to = self.fields.optional("to", |value| self.whole_path(value))?;
        let shape = self.shape()?;
        if let Some(to) = &to {
            let is_in_same_block =
                matches!(&paths[..], [path] if split_last(path).0 == split_last(to).0);
            self.fields
                .check(is_in_same_block, "`to` needs one `path`, in the same block")?;
        }
        let key = self.fields.optional("key", word)?;
        self.fields.check(
            key.is_none() || shape == Shape::List,
            "`key` needs `as = \"list\"`",
        )?;

        let mut operations = Vec::new();
        for path in paths {
            let reshape = Reshape {
                to: to.clone().unwrap_or(path.clone()),
                shape: shape.clone(),
                key: key.clone(),
            };
            operations.push((path, Operation::Reshape(reshape)));
        }
        Ok(operations)
    }

    fn shape(&self) -> Parsed<Shape> {
        let shapes = [
            ("object", Some(Shape::Object)),
            ("list", Some(Shape::List)),
            ("blocks", None),
        ];
        match self.fields.required("as", |value| choice(value, &shapes))? {
            Some(shape) => Ok(shape),
            None => Ok(Shape::Blocks {
                item: self.fields.required("item", word)?,
                position: self.fields.optional("position", word)?,
            }),
        }
    }

    fn reference(&self) -> Parsed<Operations> {
        let fields = self.fields;
        let (from, had_index) = self.indexed_path("path")?;
        let is_unordered = fields.or_default("unordered", boolean)?;
        let is_lost = fields.or_default("lost", boolean)?;
        fields.check(
            !(is_lost && is_unordered),
            "give `lost` or `unordered`, not both",
        )?;

        let (to, index) = if is_lost {
            (String::new(), IndexChange::Keep)
        } else if is_unordered {
            (from.clone(), IndexChange::Unordered)
        } else {
            // From `path = "disk"` to `to = "disk[0]"` adds an index, and the reverse removes one.
            match self.indexed_path("to")? {
                (to, true) if !had_index => (to, IndexChange::Add),
                (to, false) if had_index => (to, IndexChange::Remove),
                (to, _) => (to, IndexChange::Keep),
            }
        };
        fields.check(
            from != to || index != IndexChange::Keep,
            "`to` is the same as `path`",
        )?;

        let redirect = Redirect {
            to,
            index,
            consumers: fields.list("consumers", text)?,
            except: fields.list("except", text)?,
        };
        Ok(vec![(from, Operation::Reference(redirect))])
    }

    fn retype(&self) -> Parsed<Operations> {
        let fields = self.fields;
        let mut retype = Retype {
            to: fields.required("to", word)?,
            id: fields.optional("id", template)?,
            moved: fields.optional("moved", release)?,
            import: ImportEffects {
                unread: fields.list("unread", path)?,
                unknown: fields.list("unknown", path)?,
                rewritten_by: fields.list("rewritten_by", path)?,
                altered: fields.or_default("altered", |value| by_name(value, release))?,
                ..self.import_effects()?
            },
        };
        // Always expect an update of `timeouts`. The remote API does not store them, so no import
        // reads them.
        retype.import.updates.push("timeouts".to_owned());
        Ok(vec![(String::new(), Operation::Retype(retype))])
    }

    fn extract(&self) -> Parsed<Operations> {
        let fields = self.fields;
        let part = fields.required("path", word)?;
        let extract = Extract {
            to: fields.required("to", word)?,
            id: fields.required("id", template)?,
            links: fields.required("arguments", arguments)?,
            unwrap: fields.or_default("unwrap", boolean)?,
            import: ImportEffects {
                unmanaged: fields.or_default("unmanaged", |value| by_name(value, release))?,
                ..self.import_effects()?
            },
        };
        Ok(vec![(part, Operation::Extract(extract))])
    }

    /// Parses a `flag`. One without a path applies to the whole type.
    fn flag(&self) -> Parsed<Operations> {
        let mut paths = self.paths("path")?;
        if paths.is_empty() {
            paths.push(String::new());
        }
        Ok(for_each_path(paths, &Operation::Flag))
    }

    /// Reads the keys that `retype` and `extract` share.
    fn import_effects(&self) -> Parsed<ImportEffects> {
        Ok(ImportEffects {
            unsafe_between: self.fields.optional("unsafe_between", rising_releases)?,
            updates: self.fields.list("updates", path)?,
            ..ImportEffects::default()
        })
    }

    fn required_paths(&self) -> Parsed<Vec<String>> {
        self.fields
            .required_list("path", |value| self.whole_path(value))
    }

    fn paths(&self, key: &'static str) -> Parsed<Vec<String>> {
        self.fields.list(key, |value| self.whole_path(value))
    }

    fn whole_path(&self, value: &Value) -> Parsed<String> {
        Ok(format!("{}{}", self.prefix, path(value)?))
    }

    /// Parses a path that may end in `[0]`. Returns the path without the index, and whether it had
    /// one.
    fn indexed_path(&self, key: &'static str) -> Parsed<(String, bool)> {
        let text = self.fields.required(key, path_with_index)?;
        let path = format!("{}{}", self.prefix, text.trim_end_matches("[0]"));
        Ok((path, text.ends_with("[0]")))
    }
}

/// Pairs every path with a copy of `operation`.
fn for_each_path(paths: Vec<String>, operation: &Operation) -> Operations {
    paths
        .into_iter()
        .map(|path| (path, operation.clone()))
        .collect()
}

fn path_with_index(value: &Value) -> Parsed<String> {
    let is_valid = |text: &str| is_path(text.trim_end_matches("[0]"));
    text_like(
        value,
        is_valid,
        "names joined by dots, which may end in `[0]`",
    )
}

/// Parses a pair of versions in ascending order.
fn rising_releases<'t>(value: &'t Value<'t>) -> Parsed<(Release, Release)> {
    match one_or_more(value, release)?[..] {
        [first, fixed] if first < fixed => Ok((first, fixed)),
        _ => fail(
            value,
            "expected two rising versions, such as [\"1.2\", \"1.5\"]",
        ),
    }
}
