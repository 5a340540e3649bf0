//! Rewrites what is certain in a go-templating or KCL source, line by line.

use regraft_crossplane_shared::kinds::is_namespaced;
use regraft_crossplane_shared::policy::Policies;
use regraft_crossplane_shared::{NEW_SUFFIX, Refusable};

use super::Migration;
use super::api::Api;
use super::paths::{CLAIM_NAME, CLAIM_NAMESPACE, UNDER_CROSSPLANE};
use crate::source_lines::{
    api_versions, composed_version, has_word, is_in_spec, is_word, is_wrapped, margin,
    replace_word, value_of,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    GoTemplate,
    Kcl,
}

/// Groups of the functions themselves.
const DIRECTIVES: [&str; 3] = [
    ".fn.crossplane.io",
    "krm.kcl.dev",
    "protection.crossplane.io",
];

/// The kind that is written nearest to an `apiVersion`.
fn kind_near<'l>(lines: &[&'l str], at: usize) -> &'l str {
    let near = [Some(at + 1), at.checked_sub(1), Some(at + 2)]
        .into_iter()
        .flatten()
        .filter_map(|it| lines.get(it));
    near.filter_map(|line| value_of(line, "kind"))
        .next()
        .map_or("", |kind| kind.trim_matches(['"', '\'']))
}

pub fn rewrite(
    migration: &Migration,
    api: &Api,
    code: &str,
    language: Language,
    nested: &mut Vec<(String, String)>,
) -> Refusable<String> {
    let lines: Vec<&str> = code.split_inclusive('\n').collect();
    let named: Vec<&Api> = migration
        .apis
        .iter()
        .filter(|it| has_word(code, &it.kind))
        .collect();
    let others: Vec<_> = named
        .iter()
        .map(|it| it.key())
        .filter(|key| *key != api.key())
        .collect();
    // With those about, a `deletionPolicy` may be a composite's parameter, or lose to a list.
    let policies_are_plain = !code.contains("managementPolic")
        && (others.is_empty() || language == Language::GoTemplate);
    let configs_are_plain = !has_word(code, "ProviderConfig");
    nested.extend(others);
    let imports_plain_kinds = |line: &&&str| {
        line.starts_with("import ") && line.contains("k8s.") && !line.contains("apimachinery")
    };
    if let Some(line) = lines
        .iter()
        .find(imports_plain_kinds)
        .filter(|_| !has_word(code, "manifest"))
    {
        return Err(format!(
            "With `{}` it composes plain Kubernetes objects, which go with their claim. Wrap them in Kubernetes `Object`s first.",
            line.trim()
        ));
    }
    let (mut result, mut in_managed) = (String::new(), false);
    for (at, old) in lines.iter().enumerate() {
        let mut line = old_composition_name(&claim_paths(api, old), language);
        if line.trim_start().starts_with('#') {
            result += old;
            continue;
        }
        if line.contains("compositionRef") && !line.contains(&format!("\"{NEW_SUFFIX}\"")) {
            return Err(format!(
                "`{}` uses `compositionRef`, whose place and value change. Only a plain read of the composite's `spec.compositionRef.name` can be rewritten.",
                old.trim()
            ));
        }
        if value_of(old, "managementPolicy").is_some() {
            return Err("It sets `managementPolicy`, which the namespaced Object lacks. Move to `v1alpha2` and `managementPolicies` first.".to_owned());
        }
        // The twin must wrap the very object that the old resource does.
        if is_wrapped(&lines, at) {
            result += &line;
            continue;
        }
        let composed = composed_version(&lines, at).filter(|value| !value.starts_with("str"));
        if let Some(value) = composed {
            let defined = lines
                .iter()
                .find_map(|line| value_of(line, value).filter(|_| margin(line) == 0))
                .unwrap_or(value);
            in_managed = api_versions(defined).any(|(group, _)| migration.kinds.knows(group));
            let is_own = ["composite", "xr"].iter().any(|it| value.contains(it))
                && api_versions(value).next().is_none();
            if !is_own && !in_managed && api_versions(value).next().is_none() {
                return Err(format!(
                    "It composes `{value}`, which cannot be told to be a managed resource. Write the API version out, or wrap the object in a Kubernetes `Object`, first."
                ));
            }
        }
        for (group, version) in api_versions(old) {
            let is_composed = composed.is_some_and(|value| value.contains(group));
            let new = new_api_version(
                migration,
                (group, version),
                kind_near(&lines, at),
                is_composed,
            )?;
            line = new.map_or(line.clone(), |new| {
                replace_word(&line, &format!("{group}/{version}"), &new)
            });
        }
        if language == Language::Kcl {
            line = import(migration, &line, code)?.unwrap_or(line);
        }
        for other in named
            .iter()
            .filter(|it| old.contains("kind") || old.contains(&format!(".{}", it.kind)))
        {
            line = replace_word(&line, &other.kind, &other.new_kind);
        }
        let next = lines[at + 1..]
            .iter()
            .take_while(|it| margin(it) > margin(old))
            .copied()
            .collect::<Vec<_>>();
        let field = deletion_policy(&line, language)
            .filter(|_| policies_are_plain)
            .or_else(|| config_kind(&line, &next, language).filter(|_| configs_are_plain));
        result += &field
            .filter(|_| (language == Language::Kcl || in_managed) && is_in_spec(&lines, at))
            .unwrap_or(line);
    }
    Ok(result)
}

fn new_api_version(
    migration: &Migration,
    (group, version): (&str, &str),
    kind: &str,
    is_composed: bool,
) -> Refusable<Option<String>> {
    let kinds = &migration.kinds;
    let is_meant = |api: &&Api| {
        api.group == group
            && (!is_composed || !kind.chars().all(is_word) || ["", &api.kind].contains(&kind))
    };
    if let Some(api) = migration.apis.iter().find(is_meant) {
        return Ok(Some(api.new_api_version(version)));
    }
    let is_providers = group.ends_with(".upbound.io") || group.ends_with(".crossplane.io");
    match (group, kind) {
        (crate::EXTENSIONS, "Usage") => Ok(Some("protection.crossplane.io/v1beta1".to_owned())),
        _ if is_namespaced(group) || DIRECTIVES.iter().any(|it| group.ends_with(it)) => Ok(None),
        // It may be what the source asks for, or a manifest inside an Object.
        _ if !is_composed && (group == crate::EXTENSIONS || !is_providers) => Ok(None),
        _ => kinds
            .twin(&format!("{group}/{version}"), kind)
            .map(|it| it.api_version)
            .or_else(|why| kinds.common_twin(group, version).ok_or(why))
            .map(Some),
    }
}

/// Typed models are imported by their group, reversed, with its `m` joined to the label before it.
fn import(migration: &Migration, line: &str, code: &str) -> Refusable<Option<String>> {
    let mut words = line.split_whitespace();
    let Some(module) = words
        .next()
        .filter(|it| *it == "import")
        .and(words.next())
        .and_then(|it| it.strip_prefix("models."))
    else {
        return Ok(None);
    };
    let Some((reversed, version)) = module.rsplit_once('.') else {
        return Ok(None);
    };
    let alias = words.nth(1);
    let group = reversed.rsplit('.').collect::<Vec<_>>().join(".");
    let kind = code
        .split(&format!("{}.", alias.unwrap_or(version)))
        .nth(1)
        .and_then(|rest| rest.split(|it| !is_word(it)).next())
        .unwrap_or_default();
    let Some(new) = new_api_version(migration, (&group, version), kind, false)? else {
        return Ok(None);
    };
    let (new_group, new_version) = new.rsplit_once('/').unwrap_or_default();
    let reversed = new_group
        .replacen(".m.", "m.", 1)
        .rsplit('.')
        .collect::<Vec<_>>()
        .join(".");
    let same_name = if alias.is_none() && new_version != version {
        format!(" as {version}")
    } else {
        String::new()
    };
    Ok(Some(line.replacen(
        module,
        &format!("{reversed}.{new_version}{same_name}"),
        1,
    )))
}

fn claim_paths(api: &Api, line: &str) -> String {
    let mut line = line.to_owned();
    let fields = [("namespace", CLAIM_NAMESPACE), ("name", CLAIM_NAME)]
        .into_iter()
        .take(if api.is_nested { 1 } else { 2 });
    for (field, label) in fields {
        for (first, second) in [(".", "."), ("?.", "?."), (".", "?."), ("?.", ".")] {
            line = replace_word(
                &line.replace(&format!(".spec{first}claimRef{second}"), ".spec\0"),
                &format!("spec\0{field}"),
                &format!("metadata{first}{field}"),
            )
            .replace(".spec\0", &format!(".spec{first}claimRef{second}"));
            for (quote, question) in [('"', ""), ('"', "?"), ('\'', ""), ('\'', "?")] {
                line = line.replace(
                    &format!(".metadata{first}labels{question}[{quote}{label}{quote}]"),
                    &format!(".metadata{first}{field}"),
                );
            }
        }
        let lookup = format!(".metadata.labels \"{label}\"");
        while let Some((before, after)) = line.split_once(&lookup) {
            let Some((start, owner)) = before.rsplit_once(' ') else {
                break;
            };
            let Some(start) = start.strip_suffix("index").or(start.strip_suffix("get")) else {
                break;
            };
            line = format!("{start}{owner}.metadata.{field}{after}");
        }
    }
    for field in UNDER_CROSSPLANE {
        line = line
            .replace(
                &format!(".spec.{field}"),
                &format!(".spec.crossplane.{field}"),
            )
            .replace(
                &format!(".spec?.{field}"),
                &format!(".spec?.crossplane?.{field}"),
            );
    }
    line
}

/// What read the composition's name goes on getting the old one.
fn old_composition_name(line: &str, language: Language) -> String {
    let mut result = String::new();
    let mut rest = line;
    while let Some((at, path)) = ["compositionRef.name", "compositionRef?.name"]
        .iter()
        .filter_map(|it| Some((rest.find(it)?, it)))
        .min()
    {
        let start = rest[..at]
            .rfind(|it: char| !is_word(it) && !".$?".contains(it))
            .map_or(0, |before| before + 1);
        let (before, read, after) = (
            &rest[..start],
            &rest[start..at + path.len()],
            &rest[at + path.len()..],
        );
        let is_read = read.contains(".crossplane") && !before.ends_with(')');
        result += &match language {
            Language::GoTemplate if is_read => {
                format!("{before}(trimSuffix \"{NEW_SUFFIX}\" {read})")
            }
            Language::Kcl if read.contains(".crossplane") => {
                format!("{before}{read}?.removesuffix(\"{NEW_SUFFIX}\")")
            }
            _ => format!("{before}{read}"),
        };
        rest = after;
    }
    result + rest
}

fn deletion_policy(line: &str, language: Language) -> Option<String> {
    let value = value_of(line, "deletionPolicy")
        .or_else(|| value_of(line, "spec.deletionPolicy"))
        .filter(|it| !it.is_empty() && !it.contains('#') && !it.ends_with(['\\', '(', '{']))?;
    let quoted = |set: Policies| {
        format!(
            "[{}]",
            set.actions()
                .iter()
                .map(|it| format!("\"{it}\""))
                .collect::<Vec<_>>()
                .join(", ")
        )
    };
    let (orphan, all) = (quoted(Policies::ORPHAN), quoted(Policies::ALL));
    let list = match (value.trim_matches(['"', '\'']), language) {
        ("Orphan", _) => orphan,
        ("Delete", _) => all,
        (action, Language::GoTemplate) => {
            let inner = action
                .strip_prefix("{{")?
                .strip_suffix("}}")
                .filter(|it| !it.contains("{{"))?
                .trim_matches(['-', ' ']);
            format!(
                "{{{{ if contains \"Orphan\" (toString ({inner})) }}}}{orphan}{{{{ else }}}}{all}{{{{ end }}}}"
            )
        }
        (_, Language::Kcl) => {
            let is_one_expression = [('(', ')'), ('{', '}'), ('[', ']')]
                .iter()
                .all(|(open, close)| value.matches(*open).count() == value.matches(*close).count());
            (is_one_expression && !value.contains(" = ") && !line.contains(": str"))
                .then(|| format!("{orphan} if ({value}) == \"Orphan\" else {all}"))?
        }
    };
    // A name at the margin is a KCL variable, which other lines read.
    let (key, rest) = line
        .split_once("deletionPolicy")
        .filter(|_| margin(line) > 0)?;
    Some(format!(
        "{key}managementPolicies{}",
        rest.replacen(value, &list, 1)
    ))
}

/// `inner` are the lines that are indented under this one.
fn config_kind(line: &str, inner: &[&str], language: Language) -> Option<String> {
    let (indent, ending) = (&line[..margin(line)], &line[line.trim_end().len()..]);
    let first = inner
        .first()
        .filter(|_| !inner.iter().any(|it| value_of(it, "kind").is_some()))
        .map(|it| &it[..margin(it)]);
    match (language, value_of(line, "providerConfigRef")) {
        (Language::GoTemplate, Some(""))
            if inner.iter().all(|it| !it.trim_start().starts_with("{{")) =>
        {
            Some(format!(
                "{line}{}kind: ClusterProviderConfig{ending}",
                first?
            ))
        }
        (Language::Kcl, Some("{")) => Some(format!(
            "{line}{}kind = \"ClusterProviderConfig\"{ending}",
            first?
        )),
        (Language::Kcl, _) => {
            let key = ["providerConfigRef", "spec.providerConfigRef"]
                .into_iter()
                .find(|key| value_of(line, &format!("{key}.name")).is_some())?;
            Some(format!(
                "{indent}{key}.kind = \"ClusterProviderConfig\"{ending}{line}"
            ))
            .filter(|_| ending.contains('\n'))
        }
        _ => None,
    }
}
