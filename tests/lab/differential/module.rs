//! One random module. Each block refers only to earlier ones, so there are no cycles.
//!
//! Object names are unique because each starts with the module's stem, and every call and resource
//! extends that by a label of its own and its instance key.

use fastrand::Rng;

use super::expression::{any, plain};
use super::scope::{Kind, Names, Scope, Value, chance, one_of};
use super::variable::{Source, Variable};

const VALUE_NAMES: &[&str] = &["name", "env", "key", "value", "items", "config", "prefix"];
const BLOCK_NAMES: &[&str] = &["this", "main", "app", "base"];

pub struct Module {
    pub dir: String,
    pub code: String,
    /// The variable that makes this instance's names unique.
    pub stem: &'static str,
    pub variables: Vec<Variable>,
    /// Each `code` is the output's name.
    outputs: Vec<Value>,
}

/// A block's `count` or `for_each`.
struct Expansion {
    argument: String,
    /// A piece of template that tells the instances apart.
    key: &'static str,
    scope: Scope,
}

struct Builder<'a> {
    rng: &'a mut Rng,
    blocks: Vec<String>,
    scope: Scope,
    stem: String,
    locals: Names,
    resources: Names,
    calls: Names,
    /// The last config map with a `for_each`, which a later one may iterate over.
    keyed_resource: Option<String>,
}

impl Module {
    pub fn generate(rng: &mut Rng, dir: &str, is_root: bool, children: &[&Module]) -> Module {
        let mut names = Names::new(rng, VALUE_NAMES);
        let stem = names.take();
        let variables: Vec<_> = (0..rng.usize(3..=6))
            .map(|_| Variable::generate(rng, names.take()))
            .collect();
        let mut builder = Builder {
            blocks: vec![format!("variable {stem:?} {{\ntype = string\n}}\n")],
            scope: Scope::default(),
            stem: format!("var.{stem}"),
            locals: Names::new(rng, VALUE_NAMES),
            resources: Names::new(rng, BLOCK_NAMES),
            calls: Names::new(rng, BLOCK_NAMES),
            keyed_resource: None,
            rng,
        };
        for variable in &variables {
            builder.blocks.push(variable.declaration(builder.rng));
            for value in variable.values() {
                builder.scope.add(value);
            }
        }

        builder.locals();
        if is_root || chance(builder.rng, 20) {
            builder.namespace();
        }
        if builder.rng.bool() {
            builder.config_map();
        }
        for child in children.iter() {
            builder.call(dir, child);
        }

        builder.locals();
        builder.config_map();
        if children.is_empty() && builder.rng.bool() {
            builder.config_map();
        }
        let outputs = if is_root {
            Vec::new()
        } else {
            builder.outputs()
        };
        Module {
            dir: dir.to_owned(),
            code: builder.blocks.join("\n"),
            stem,
            variables,
            outputs,
        }
    }
}

impl Builder<'_> {
    fn locals(&mut self) {
        use Kind::{Bool, List, Map, Namespace, Number, Set, Text};
        let mut lines = String::new();
        for _ in 0..self.rng.usize(1..=2) {
            let name = self.locals.take();
            let kind = one_of(
                self.rng,
                &[Text, Text, Number, Bool, List, Set, Map, Namespace],
            );
            let value = any(self.rng, &self.scope, kind);
            lines += &format!("{name} = {}\n", value.code);
            self.scope.add(Value {
                code: format!("local.{name}"),
                ..value
            });
        }

        if chance(self.rng, 30) {
            let name = self.locals.take();
            let form = one_of(self.rng, &["@", r#""${@}x""#, r#"format("%sy", @)"#]);
            lines += &format!("{name} = {}\n", form.replace('@', &self.stem));
            self.stem = format!("local.{name}");
        }
        self.blocks.push(format!("locals {{\n{lines}}}\n"));
    }

    fn expansion(&mut self) -> Expansion {
        let each = |values: &[(Kind, &str)]| {
            let values = values.iter().map(|(kind, code)| Value::plain(*kind, *code));
            self.scope
                .binding(&[], values.chain([Value::plain(Kind::Text, "each.key")]))
        };
        let counted = |more: Option<Value>| {
            self.scope.binding(
                &[],
                more.into_iter()
                    .chain([Value::plain(Kind::Number, "(count.index % 3)")]),
            )
        };
        let choice = self.rng.u8(..16);
        let mut of = |kind| plain(self.rng, &self.scope, kind);
        let (argument, scope) = match choice {
            0..2 => (format!("count = {}", of(Kind::Number)), counted(None)),
            2 => (
                format!("count = ({}) ? 1 : 0", of(Kind::Bool)),
                counted(None),
            ),
            3 => {
                let list = of(Kind::List);
                let element = Value::plain(Kind::Text, format!("element({list}, count.index)"));
                (format!("count = length({list})"), counted(Some(element)))
            }
            4..7 => (
                format!("for_each = {}", of(Kind::Set)),
                each(&[(Kind::Text, "each.value")]),
            ),
            7..9 => (
                format!("for_each = {}", of(Kind::Map)),
                each(&[(Kind::Text, "each.value")]),
            ),
            9 => (
                format!("for_each = {}", of(Kind::Records)),
                each(&[
                    (Kind::Number, "each.value.size"),
                    (Kind::Text, "each.value.tag"),
                ]),
            ),
            10 | 11 if let Some(resource) = &self.keyed_resource => (
                format!("for_each = {resource}"),
                each(&[(Kind::Name, "each.value.metadata[0].name")]),
            ),
            _ => {
                return Expansion {
                    argument: String::new(),
                    key: "",
                    scope: self.scope.clone(),
                };
            }
        };
        let key = if argument.starts_with("count") {
            "${count.index}"
        } else {
            "${each.key}"
        };
        Expansion {
            argument: argument + "\n",
            key,
            scope,
        }
    }

    fn namespace(&mut self) {
        let name = one_of(self.rng, BLOCK_NAMES);
        let gated = chance(self.rng, 25);
        let count = if gated { "count = 1\n" } else { "" };
        self.blocks.push(format!(
            r#"resource "kubernetes_namespace" {name:?} {{
{count}metadata {{
name = "${{{}}}-ns"
}}
}}
"#,
            self.stem
        ));
        let index = if gated { "[0]" } else { "" };
        for attribute in ["metadata[0].name", "id"] {
            let code = format!("kubernetes_namespace.{name}{index}.{attribute}");
            self.scope.add(Value {
                code,
                kind: Kind::Namespace,
                opaque: true,
            });
        }
    }

    fn config_map(&mut self) {
        let name = self.resources.take();
        let Expansion {
            argument,
            key,
            scope,
        } = self.expansion();
        let mut suffix = any(self.rng, &scope, Kind::Text);
        if let Some(other) = scope.pick(self.rng, Kind::Name, true)
            && self.rng.bool()
        {
            suffix.code = format!("{}}}-${{substr(md5({}), 0, 4)", suffix.code, other.code);
            suffix.opaque |= other.opaque;
        }
        let mut namespace = String::new();
        if chance(self.rng, 80) {
            let value = any(self.rng, &scope, Kind::Namespace);
            namespace = format!("namespace = {}\n", value.code);
        }
        let object = format!(r#""${{{}}}-{name}{key}-${{{}}}""#, self.stem, suffix.code);
        self.blocks.push(format!(
            r#"resource "kubernetes_config_map" {name:?} {{
{argument}metadata {{
name = {object}
{namespace}}}
}}
"#
        ));

        let address = format!("kubernetes_config_map.{name}");
        if argument.is_empty() {
            self.scope.add(Value {
                code: format!("{address}.id"),
                kind: Kind::Name,
                opaque: true,
            });
            self.scope.add(Value {
                code: format!("{address}.metadata[0].name"),
                kind: Kind::Name,
                ..suffix
            });
        } else if argument.starts_with("for_each") && !suffix.opaque {
            self.keyed_resource = Some(address);
        }
    }

    fn call(&mut self, dir: &str, child: &Module) {
        let name = self.calls.take();
        let Expansion {
            argument,
            key,
            scope,
        } = self.expansion();
        let source = match dir.strip_prefix("modules/") {
            Some(_) => child.dir.replace("modules/", "../"),
            None => "../".repeat(dir.split('/').count()) + &child.dir,
        };
        let stem = format!(
            "{} = \"${{{}}}-{}{key}\"\n",
            child.stem,
            self.stem,
            &name[..1]
        );
        let arguments: String = child
            .variables
            .iter()
            .map(|v| v.argument(self.rng, Source::Call(&scope)))
            .collect();
        self.blocks.push(format!(
            "module {name:?} {{\nsource = {source:?}\n{argument}\n{stem}{arguments}}}\n"
        ));

        for output in &child.outputs {
            let code = match (key, output.kind) {
                ("", _) => format!("module.{name}.{}", output.code),
                // There may be no instance.
                ("${count.index}", Kind::Text) => {
                    format!("try(module.{name}[0].{}, \"none\")", output.code)
                }
                (_, Kind::Text) if !output.opaque => {
                    self.scope.add(Value::plain(
                        Kind::List,
                        format!("[for m in module.{name} : m.{}]", output.code),
                    ));
                    continue;
                }
                _ => continue,
            };
            self.scope.add(Value { code, ..*output });
        }
    }

    fn outputs(&mut self) -> Vec<Value> {
        let mut names = Names::new(self.rng, VALUE_NAMES);
        let kinds = [
            Kind::Text,
            one_of(
                self.rng,
                &[Kind::Namespace, Kind::Namespace, Kind::List, Kind::Map],
            ),
        ];
        let mut values = kinds.map(|kind| any(self.rng, &self.scope, kind)).to_vec();
        values.extend(self.scope.pick(self.rng, Kind::Name, true).cloned());
        for value in &mut values {
            let name = names.take();
            self.blocks
                .push(format!("output {name:?} {{\nvalue = {}\n}}\n", value.code));
            value.code = name.to_owned();
        }
        values
    }
}
