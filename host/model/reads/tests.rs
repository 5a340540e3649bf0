use std::collections::BTreeMap;
use std::sync::Arc;

use super::*;
use crate::workspace::Tree;

const RESOURCE: &str = "resource \"a_b\" \"c\" {\n  for_each = var.all\n}\n";

/// Returns the reads of `a_b.c` in `files`, each formatted as `through|steps`.
///
/// A mixed read is followed by `~`, and an indirect read by the file that contains it. Reads that
/// name no attribute are omitted.
fn reads(files: &[(&str, &str)]) -> Vec<String> {
    let mut texts = BTreeMap::from([("resource.tf".to_owned(), RESOURCE.to_owned())]);
    for (path, text) in files {
        texts.insert(path.to_string(), format!("{text}\n"));
    }
    let model = Model::build(Tree::default().with_texts(&texts), Arc::default(), None);

    let mut formatted_reads = Vec::new();
    for read in find_reads(&model, model.get(".").unwrap(), "a_b.c").all {
        let names: Vec<&str> = read.steps.iter().filter_map(ReadStep::name).collect();
        if names.is_empty() {
            continue;
        }
        let mixed = if read.is_mixed { "~" } else { "" };
        let path = read
            .indirect
            .map_or(String::new(), |at| format!(" in {}", at.path));
        formatted_reads.push(format!(
            "{}|{}{mixed}{path}",
            read.through.join("."),
            names.join(".")
        ));
    }
    formatted_reads
}

/// Returns the formatted reads of `a_b.c` in a single expression.
fn reads_in(expression: &str) -> Vec<String> {
    reads(&[("main.tf", &format!("locals {{\n  x = {expression}\n}}"))])
}

#[test]
fn a_read_is_found_through_whatever_passes_the_resource_on() {
    for expression in [
        "a_b.c[\"key\"].size",
        "a_b.c.key[\"size\"]",
        "values(a_b.c)[*].size",
        "one(values(a_b.c)).size",
        "try(a_b.c[k], null).size",
        "(k ? a_b.c[k] : {}).size",
        "lookup(a_b.c, \"key\", null).size",
        "{ all = a_b.c, other = 1 }.all[k].size",
        "merge([a_b.c]...)[k].size",
        "[for k, v in a_b.c : v.size]",
        "{ for k, v in a_b.c : k => v... }[k][0].size",
        "\"%{ for v in a_b.c }${v.size}%{ endfor }\"",
        "resource.a_b.c[k].size",
    ] {
        assert_eq!(reads_in(expression), ["|size"], "{expression}");
    }
}

#[test]
fn another_value_of_the_same_name_is_no_read() {
    for expression in [
        "[for a_b in x : a_b.c.k.size]",
        "[for v in a_b.c : [for v in y : v.size]]",
        "{ all = a_b.c, other = y }.other[k].size",
        "length(a_b.c).size",
        "\"a_b.c[k].size\" # a_b.c[k].size",
    ] {
        assert_eq!(reads_in(expression), [""; 0], "{expression}");
    }
}

#[test]
fn a_read_that_may_get_other_values_is_mixed() {
    assert_eq!(reads_in("try(a_b.c[k], var.other).size"), ["|size~"]);
    assert_eq!(reads_in("merge(a_b.c, y)[k].size"), ["|size~"]);
}

#[test]
fn a_part_is_followed_as_the_whole_is() {
    assert_eq!(
        reads_in("element(a_b.c[k].disk, 0).size"),
        ["|disk", "disk|size"]
    );
    let by_name = reads_in("lookup(a_b.c[k].disk, \"size\")");
    assert_eq!(by_name, ["|disk", "disk|size in main.tf"]);
}

#[test]
fn an_iterator_is_found_whatever_comments_stand_around_it() {
    let code = "resource \"d_e\" \"f\" {\n  for_each = local.all\n  name = each.value.name\n  \
                dynamic \"tag\" {\n    # {\"=\n    for_each = local.all\n    iterator = t\n    \
                content {\n      a = t.value.size\n      b = t.key.x\n      c = tag.value.y\n    }\n  }\n}\n\
                locals {\n  all = a_b.c\n}";
    assert_eq!(reads(&[("main.tf", code)]), ["|name", "|size"]);
}

#[test]
fn a_read_in_another_module_is_indirect() {
    let call = "module \"m\" {\n  source = \"./m\"\n  disk = a_b.c[k].disk\n}";
    let module = "variable \"disk\" {}\noutput \"size\" {\n  value = var.disk.size\n}";
    let found_reads = reads(&[("main.tf", call), ("m/main.tf", module)]);
    assert_eq!(found_reads, ["|disk", "disk|size in m/main.tf"]);
}

#[test]
fn a_cycle_of_locals_ends() {
    let code =
        "locals {\n  a = [local.b, a_b.c]\n  b = { k = local.a }\n  c = local.a[0][k].size\n}";
    assert_eq!(reads(&[("main.tf", code)]), ["|size~"]);
}
