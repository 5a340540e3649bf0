//! What is left for a person in a rewritten go-templating or KCL source.

use regraft_crossplane_shared::kinds::Kinds;

use crate::source_lines::{
    api_versions, has_word, is_wrapped, margin, may_set_deletion_policy, value_of,
};

/// Each line of a new source that a person must look at, and why.
pub fn places<'c>(kinds: &Kinds, code: &'c str) -> Vec<(&'c str, String)> {
    let lines: Vec<&str> = code.lines().collect();
    let imported = lines.iter().filter_map(|line| {
        line.strip_prefix("import models.")?
            .split(' ')
            .next()?
            .rsplit_once('.')
    });
    let imported = imported
        .map(|(reversed, _)| reversed.rsplit('.').collect::<Vec<_>>().join("."))
        .filter_map(|group| {
            ["upbound.io", "crossplane.io"].iter().find_map(|end| {
                Some(format!(
                    "{}.m.{end}",
                    group.strip_suffix(&format!("m.{end}"))?
                ))
            })
        });
    let groups: std::collections::BTreeSet<String> = lines
        .iter()
        .flat_map(|line| api_versions(line))
        .map(|(group, _)| group.to_owned())
        .chain(imported)
        .collect();
    let mut twins = Vec::new();
    for group in groups.iter().filter_map(|group| kinds.old_group(group)) {
        let used: std::collections::BTreeSet<&str> = kinds
            .kinds_of(group)
            .filter(|kind| has_word(code, kind))
            .collect();
        twins.extend(used.into_iter().flat_map(|kind| {
            kinds
                .versions(group, kind)
                .map(move |(_, twin)| (kind, twin))
        }));
    }
    let fixed = [
        (
            "claimRef",
            "A namespaced composite has no claim. Use its own name and namespace.",
        ),
        (
            "crossplane.io/claim-",
            "Nothing has a claim's labels any more. Use the composite's name and namespace, or `crossplane.io/composite`.",
        ),
        (
            "CompositeConnectionDetails",
            "A namespaced composite has no connection details. Compose a Secret.",
        ),
        (
            "publishConnectionDetailsTo",
            "Crossplane 2 has no secret stores. Write a Secret.",
        ),
        (
            "compositionSelector:",
            "On a namespaced composite this lies under `spec.crossplane`.",
        ),
        (
            "kind: ProviderConfig",
            "A composed provider config is namespaced. What uses it needs `providerConfigRef.kind: ProviderConfig`.",
        ),
    ];
    let why = |at: usize, line: &str| {
        let sets = |key: &str| {
            value_of(line, key)
                .or_else(|| line.split_once(&format!(".{key} =")).map(|it| it.1.trim()))
        };
        let next = lines[at + 1..]
            .iter()
            .find(|it| !it.trim_start().starts_with("{{"))
            .map_or("", |it| it.trim_start());
        let is_list = |key: &str| {
            sets(key).is_some_and(|it| {
                it.starts_with(['[', '{']) && !it.starts_with("{}") && it != "{"
                    || (it.is_empty()
                        && (next.starts_with('-')
                            || lines.get(at + 1).is_some_and(|it| it.contains("toYaml"))))
            })
        };
        let is_indexed = |key: &str| {
            [
                format!("{key}[0]"),
                format!("{key}?[0]"),
                format!(".{key} 0"),
            ]
            .iter()
            .any(|it| line.contains(it))
        };
        let parent = lines[..at]
            .iter()
            .rfind(|it| margin(it) < margin(line) && !it.trim().is_empty())
            .copied()
            .unwrap_or_default();
        let of_kind = twins.iter().find_map(|(kind, twin)| {
            let list = twin
                .lists
                .iter()
                .map(|it| it.last_key())
                .find(|key| is_list(key) || is_indexed(key));
            let gone = twin
                .removed
                .iter()
                .map(|it| it.last_key())
                .find(|key| sets(key).is_some() && parent.contains("forProvider"));
            let secret = twin.secrets.iter().map(|it| it.last_key()).find(|key| {
                (sets("namespace").is_some() && parent.contains(key))
                    || line.contains(&format!("{key}.namespace"))
            });
            list.map(|key| {
                format!("In the new {kind}, `{key}` is one object and no list. Unwrap it.")
            })
            .or(gone.map(|key| {
                format!(
                    "The new {kind} may lack `{key}`, or give it another type. Check its schema."
                )
            }))
            .or(secret.map(|key| {
                format!(
                    "In the new {kind}, `{key}` has no namespace. Remove that, and copy the Secret."
                )
            }))
        });
        let policy = (may_set_deletion_policy(line) && !is_wrapped(&lines, at)).then(|| "A namespaced resource has no `deletionPolicy`. The last step translates it, but a typed model refuses it.".to_owned());
        fixed
            .iter()
            .find(|(mark, _)| line.contains(mark))
            .map(|(_, why)| (*why).to_owned())
            .or(policy)
            .or(of_kind)
    };
    let code_lines = lines
        .iter()
        .enumerate()
        .filter(|(_, line)| !line.trim_start().starts_with('#'));
    code_lines
        .filter_map(|(at, line)| Some((line.trim(), why(at, line)?)))
        .collect()
}
