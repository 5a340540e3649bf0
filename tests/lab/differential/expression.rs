//! Random expressions of a given kind, from a table of forms.

use fastrand::Rng;

use super::scope::{Kind, Scope, Value, chance, one_of};

/// In a form, `<T>` is a hole for an expression, by the letters of `hole`. A lowercase hole takes
/// no parentheses. `<k>` and `<v>` are the symbols of a `for`, and `<E>` is a text that uses `<v>`.
fn forms(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Text => &[
            "<B> ? <T> : <T>",
            "<B> ? <N> : <T>",
            r#""n${<n>}""#,
            r#""b${<b>}""#,
            r#""%{if <b>}${<t>}%{else}off%{endif}""#,
            r#"format("%02d", <n>)"#,
            "tostring(<n>)",
            "lower(upper(<t>))",
            r#"replace(<t>, "a", "z")"#,
            r#"trimprefix("x${<t>}", "x")"#,
            r#"coalesce("", <t>)"#,
            r#"lookup(<m>, "a", <t>)"#,
            "try(<L>[0], <t>)",
            "element(concat(<l>, [<t>]), <n>)",
            r#"substr(md5("${<t>}-${<t>}"), 0, 4)"#,
            r#"substr(sha1(join("-", <l>)), 0, 4)"#,
            r#"substr(sha1(join("-", <s>)), 0, 4)"#,
            "substr(md5(path.module), 0, 4)",
            "terraform.workspace",
        ],
        Kind::Number => &[
            "<B> ? 1 : 0",
            "<B> ? <N> : <N>",
            "2 - <N>",
            "(<N> + 1) % 3",
            "min(<N> + <N>, 2)",
            "length(<s>) % 3",
        ],
        Kind::Bool => &[
            "!<B>",
            "<B> && <B>",
            "<B> || <B>",
            "<N> > 0",
            "<N> != 2",
            // Both differ for a number that was not converted to a string.
            r#"<T> != "1""#,
            "length(<t>) > 1",
            r#"contains(<l>, "a")"#,
            "length(<m>) > 0",
        ],
        Kind::List => &[
            "<B> ? <L> : []",
            "[<t>, <t>]",
            "concat(<l>, [<t>])",
            "distinct(<l>)",
            "sort(<s>)",
            "keys(<m>)",
            "values(<m>)",
            "[for <v> in <l> : <E>]",
            "[for <k>, <v> in <s> : <k>]",
            r#"[for <k>, <v> in <m> : <E> if <k> != "b"]"#,
            r#"[for <k> in range(<n>) : "i${<k>}"]"#,
            "flatten([for <k> in <s> : [for <v> in [<k>] : <E>]])",
        ],
        Kind::Set => &[
            "toset(<l>)",
            "toset(<l>)",
            "toset(keys(<m>))",
            r#"setunion(<s>, ["a"])"#,
        ],
        Kind::Map => &[
            "<B> ? <M> : {}",
            "{ a = <t>, c = <t> }",
            "merge(<m>, { a = <t> })",
            "{ for <v> in <s> : <v> => <E> }",
            r#"{ for <k>, <v> in <m> : <k> => <E> if <v> != "b" }"#,
            "{ for <k>, <v> in <r> : <k> => <v>.tag if <v>.size > 0 }",
        ],
        Kind::Records => &["{ for <v> in <s> : <v> => { tag = <E>, size = 1 } }"],
        Kind::Namespace => &[
            r#"<B> ? <P> : "kube-public""#,
            r#"coalesce(<p>, "default")"#,
        ],
        Kind::Name => &[],
    }
}

fn hole(letter: char) -> Kind {
    match letter.to_ascii_lowercase() {
        't' => Kind::Text,
        'n' => Kind::Number,
        'b' => Kind::Bool,
        'l' => Kind::List,
        's' => Kind::Set,
        'm' => Kind::Map,
        'r' => Kind::Records,
        'p' => Kind::Namespace,
        _ => unreachable!("no hole is written <{letter}>"),
    }
}

/// The symbols that a person, or regraft, is likely to choose.
const SYMBOLS: &[&str] = &[
    "k", "v", "i", "key", "value", "name", "item", "index", "each",
];

/// An expression that is fit for an instance key.
pub fn plain(rng: &mut Rng, scope: &Scope, kind: Kind) -> String {
    generate(rng, scope, kind, false, 2).code
}

/// An expression that may be sensitive, or unknown until the first apply.
pub fn any(rng: &mut Rng, scope: &Scope, kind: Kind) -> Value {
    generate(rng, scope, kind, true, 2)
}

pub fn literal(rng: &mut Rng, kind: Kind) -> String {
    let keys = |rng: &mut Rng| {
        one_of(
            rng,
            &[&["a"][..], &["b"], &["c", "a"], &["b", "a"], &["d"], &[]],
        )
    };
    let entries = |rng: &mut Rng, value: &dyn Fn(&mut Rng) -> String| {
        let entries: Vec<_> = keys(rng)
            .iter()
            .map(|key| format!("{key} = {}", value(rng)))
            .collect();
        format!("{{ {} }}", entries.join(", "))
    };
    match kind {
        Kind::Text | Kind::Name => format!(
            "{:?}",
            one_of(rng, &["a", "b", "web", "api", "db", "qa", "1"])
        ),
        Kind::Number => one_of(rng, &["0", "1", "1", "1", "2", "2"]).into(),
        Kind::Bool => chance(rng, 70).to_string(),
        Kind::List => {
            format!(
                "{:?}",
                one_of(
                    rng,
                    &[
                        &["a"][..],
                        &["c"],
                        &["b", "a"],
                        &["d", "d"],
                        &["c", "a", "c"],
                        &[]
                    ]
                )
            )
        }
        Kind::Set => format!("toset({})", literal(rng, Kind::List)),
        Kind::Map => entries(rng, &|rng| literal(rng, Kind::Text)),
        Kind::Records => entries(rng, &|rng| {
            format!(
                "{{ tag = {}, size = {} }}",
                literal(rng, Kind::Text),
                literal(rng, Kind::Number)
            )
        }),
        Kind::Namespace => one_of(rng, &[r#""default""#, r#""kube-public""#]).into(),
    }
}

fn generate(rng: &mut Rng, scope: &Scope, kind: Kind, allow_opaque: bool, depth: u8) -> Value {
    // Only a text or a namespace can be opaque, so that any other kind can steer `count` and
    // `for_each`.
    let allow_opaque = allow_opaque && matches!(kind, Kind::Text | Kind::Namespace);
    let reference = scope.pick(rng, kind, allow_opaque);
    if depth > 0 && chance(rng, if reference.is_some() { 20 * depth } else { 60 }) {
        let form = one_of(rng, forms(kind));
        return fill(rng, scope, kind, form, allow_opaque, depth - 1);
    }
    match reference {
        Some(reference) if chance(rng, 90) => reference.clone(),
        _ => Value::plain(kind, literal(rng, kind)),
    }
}

fn fill(
    rng: &mut Rng,
    scope: &Scope,
    kind: Kind,
    form: &str,
    allow_opaque: bool,
    depth: u8,
) -> Value {
    let key = one_of(rng, SYMBOLS);
    let value = one_of(
        rng,
        &SYMBOLS
            .iter()
            .copied()
            .filter(|symbol| *symbol != key)
            .collect::<Vec<_>>(),
    );
    let mut result = Value::plain(kind, "");
    let mut pieces = form.split('<');
    result.code.extend(pieces.next());
    for piece in pieces {
        let letter = piece.chars().next().expect("a hole has a letter");
        let code = match letter {
            'k' => key.to_owned(),
            'v' => value.to_owned(),
            'E' => {
                let inner = scope.binding(&[key, value], [Value::plain(Kind::Text, value)]);
                let other = generate(rng, &inner, Kind::Text, false, depth).code;
                if rng.bool() {
                    format!("strrev({value})")
                } else {
                    format!(r#"substr(md5("${{{value}}}${{{other}}}"), 0, 3)"#)
                }
            }
            _ => {
                let part = generate(rng, scope, hole(letter), allow_opaque, depth);
                result.opaque |= part.opaque;
                if letter.is_uppercase() && part.code.contains(' ') {
                    format!("({})", part.code)
                } else {
                    part.code
                }
            }
        };
        result.code.extend([&code, &piece[2..]]);
    }
    result
}
