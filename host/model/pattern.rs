//! A pattern for addresses, as `--address` and `--allow` take.

/// `*` stands for any text. A match also holds for everything below it: a module's resources, a resource's instances.
pub fn matches(pattern: &str, address: &str) -> bool {
    let keyless = without_keys(address);
    [address, &keyless].into_iter().any(|address| {
        let ends = address
            .match_indices(['.', '['])
            .map(|(at, _)| at)
            .chain([address.len()]);
        ends.into_iter()
            .any(|end| wildcard(&pattern.split('*').collect::<Vec<_>>(), &address[..end]))
    })
}

/// Whether the text is these pieces, with anything between them.
pub fn wildcard(pieces: &[&str], text: &str) -> bool {
    let [first, middle @ .., last] = pieces else {
        return pieces.first().is_some_and(|only| *only == text);
    };
    let rest = text.strip_prefix(first).and_then(|rest| {
        middle
            .iter()
            .try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1))
    });
    rest.is_some_and(|rest| rest.ends_with(last))
}

fn without_keys(address: &str) -> String {
    super::Address::parse(address).map_or_else(|| address.to_owned(), |address| address.keyless())
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_pattern_takes_whole_steps() {
        let address = "module.app[\"a.b\"].t_role.x[0]";
        for pattern in [
            "module.app",
            "module.app[\"a.b\"]",
            "module.app.t_role.x",
            "*.t_role.*",
            "*t_ro*",
            address,
        ] {
            assert!(matches(pattern, address), "{pattern}");
        }
        for pattern in ["module.ap", "t_role.x", "module.app[\"c\"]", "*.x[1]", ""] {
            assert!(!matches(pattern, address), "{pattern}");
        }
    }
}
