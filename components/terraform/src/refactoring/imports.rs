//! An `import` block, and the instances that it stands for.

use regraft_sdk::{Block, Directory, Expr, ExpressionKind, Location};

use super::{Blocks, Key, Target, Tree};

const GIVE_LISTS: [&str; 9] = [
    "tolist", "concat", "flatten", "range", "keys", "values", "sort", "distinct", "compact",
];
const GIVE_MAPS: [&str; 3] = ["tomap", "merge", "zipmap"];

pub struct Import<'t> {
    pub block: &'t Block,
    /// As it is written.
    pub to: Target,
    /// The same, with each computed key narrowed to a number or a string where that is known.
    pub shape: Target,
    /// Absent unless its `for_each` is constant.
    pub instances: Option<Vec<Instance>>,
}

pub struct Instance {
    /// A key that could not be worked out stays as the shape has it.
    pub to: Target,
    pub id: Option<Expr>,
}

impl<'t> Import<'t> {
    pub fn all(tree: &'t Tree) -> Vec<Self> {
        let read = |block: &'t Block| {
            let to = Blocks::address(block, "to").filter(|to| !to.is_call() && !to.is_data())?;
            let mut import = Self {
                block,
                shape: to.clone(),
                to,
                instances: None,
            };
            import.shape = import.narrowed(tree.directory);
            import.instances = import.unrolled(tree.directory);
            Some(import)
        };
        tree.blocks()
            .all
            .iter()
            .filter(|block| block.kind == "import")
            .filter_map(read)
            .collect()
    }

    pub fn for_each(&self) -> Option<&'t str> {
        self.block
            .attribute("for_each")
            .map(|it| it.source.as_str())
    }

    pub fn location(&self) -> Location {
        Blocks::value(self.block, "to")
    }

    /// The steps whose keys are expressions.
    fn computed(&self) -> impl Iterator<Item = (usize, &str)> {
        let steps = self.to.0.iter().enumerate();
        steps.filter_map(|(index, step)| {
            if let Key::Computed(source) = &step.key {
                Some((index, &**source))
            } else {
                None
            }
        })
    }

    fn narrowed(&self, directory: &Directory) -> Target {
        self.computed()
            .fold(self.to.clone(), |shape, (index, source)| {
                let kind = match source {
                    "each.key" => self
                        .for_each()
                        .and_then(|collection| keys_of(directory, collection)),
                    // A string that is one interpolation has the type of what is inside.
                    _ => (source.starts_with('"')
                        && !source.starts_with("\"${")
                        && source.ends_with('"'))
                    .then_some(Key::AnyText),
                };
                kind.map_or_else(|| shape.clone(), |key| shape.keyed(index, key))
            })
    }

    fn unrolled(&self, directory: &Directory) -> Option<Vec<Instance>> {
        let id = self.block.attribute("id").map_or("null", |it| &it.source);
        let top = Target::default().address();
        let keys: Vec<String> = self
            .computed()
            .map(|(_, source)| format!("({source}\n)"))
            .collect();
        let keys = format!("[{}]", keys.join(", "));
        let rows: Vec<(Expr, Option<Expr>)> = match self.for_each() {
            None => {
                let mut values = directory
                    .values_at(&top, &[keys, id.to_owned()])
                    .into_iter();
                vec![(values.next()?, values.next())]
            }
            // A loop whose symbol is `each` lets the host unroll the block's own text.
            Some(collection) => {
                let each = format!(
                    "[for each in [for k, v in ({collection}\n) : {{ key = k, value = v }}] : "
                );
                let lists = directory.values_at(
                    &top,
                    &[format!("{each}{keys}]"), format!("{each}({id}\n)]")],
                );
                let mut lists = lists
                    .into_iter()
                    .map(|it| (it.kind == ExpressionKind::Sequence).then_some(it.children));
                let keys = lists.next()??;
                let mut ids = lists.next().flatten().unwrap_or_default().into_iter();
                keys.into_iter().map(|keys| (keys, ids.next())).collect()
            }
        };
        let instance = |(keys, id): (Expr, Option<Expr>)| {
            let known = self
                .computed()
                .zip(&keys.children)
                .filter_map(|((index, _), key)| Some((index, Key::of_value(key)?)));
            Instance {
                to: known.fold(self.shape.clone(), |to, (index, key)| to.keyed(index, key)),
                id,
            }
        };
        Some(rows.into_iter().map(instance).collect())
    }
}

/// Whether `each.key` over a collection is a number or a string.
fn keys_of(directory: &Directory, collection: &str) -> Option<Key> {
    let value = directory
        .values_at(&Target::default().address(), &[collection.to_owned()])
        .pop()?;
    let declared_type = |name: &str| {
        let variable = directory
            .find(&["variable"], None)
            .into_iter()
            .find(|it| it.label(0) == name)?;
        Some(
            variable
                .attribute("type")?
                .source
                .replace(char::is_whitespace, ""),
        )
    };
    match (&value.kind, &value.names()[..]) {
        (ExpressionKind::Sequence, _) => Some(Key::AnyNumber),
        (ExpressionKind::Object, _) => Some(Key::AnyText),
        (ExpressionKind::Comprehension, _)
            if collection.starts_with('[') && collection.ends_with(']') =>
        {
            Some(Key::AnyNumber)
        }
        (ExpressionKind::Comprehension, _)
            if collection.starts_with('{') && collection.ends_with('}') =>
        {
            Some(Key::AnyText)
        }
        (ExpressionKind::Call(name), _) if GIVE_LISTS.contains(&name.as_str()) => {
            Some(Key::AnyNumber)
        }
        (ExpressionKind::Call(name), _) if GIVE_MAPS.contains(&name.as_str()) => Some(Key::AnyText),
        (ExpressionKind::Member(_), ["var", name]) => match declared_type(name)? {
            it if it.starts_with("list(") => Some(Key::AnyNumber),
            it => (it.starts_with("map(") || it == "set(string)").then_some(Key::AnyText),
        },
        _ => None,
    }
}
