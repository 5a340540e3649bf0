//! Calls every function of the world, so that a host which changes one no longer loads this component.

use regraft_sdk::*;

/// One `name=answer` for each call.
pub fn of(directory: &Directory) -> String {
    log("surveying");
    let resource = &directory.find(&["resource"], None)[0];
    let argument = &resource.attributes[0];
    let inventory = directory.inventory();
    let address = &inventory.resources[0].address;
    let module = directory.called("net").unwrap();
    let yaml = &Yaml::parse("a: b # c\n").unwrap()[0];
    let shown = |version: Option<Version>| version.map(|it| it.to_string()).unwrap_or_default();
    let answers = [
        ("path", module.path()),
        ("kind", (module.kind() == DirectoryKind::Child).to_string()),
        ("files", module.files()[0].path.clone()),
        ("files-with", directory.files_with(&[]).len().to_string()),
        ("text", module.text("net/main.tf").unwrap().trim().to_owned()),
        ("blocks", resource.address()),
        ("outline", directory.tree(&resource.path).unwrap().children.len().to_string()),
        ("schema", directory.schema("kubernetes", &[]).map(|it| it.provider).unwrap_or_default()),
        ("expression", directory.written(resource, argument).unwrap().names().join(".")),
        ("resolve", module.values_of("var.cidr")[0].text().unwrap().to_owned()),
        ("evaluate", directory.values_at(address, &[argument.source.clone()])[0].text().unwrap().to_owned()),
        ("lookup", matches!(directory.lookup(address), Lookup::Declared(_)).to_string()),
        ("references", directory.references()[0].target.clone()),
        ("inventory", address.to_string()),
        ("provider", shown(directory.provider("acme/acme").versions[0].lowest)),
        ("engines", shown(directory.engines()[0].versions.lowest)),
        ("callers", module.callers()[0].1.clone()),
        ("changed-from", directory.changed_from().is_some().to_string()),
        ("calls-installed-module", directory.calls_installed_module().to_string()),
        ("in-state", directory.in_state(address).is_some().to_string()),
        ("generated-file", directory.generated_file().is_some().to_string()),
        ("target", shown(target("kubernetes"))),
        ("parse-yaml", yaml.key("a").text().to_owned()),
        ("edit-yaml", edit_yaml("a: b # c\n", &[yaml.key("a").set("d")]).unwrap().trim().to_owned()),
        ("tables", tables("words").len().to_string()),
        ("successors", successors().iter().any(|it| it.old_type == "kubernetes_namespace").to_string()),
        ("pinned-releases", shown(pinned_releases().first().map(|it| it.1))),
        ("definition", definition().is_some().to_string()),
    ];
    answers.map(|(name, answer)| format!("{name}={answer}")).join("; ")
}
