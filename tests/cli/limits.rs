//! Hostile input is named, and the directory beside it is fixed all the same. Each run has a cap on
//! memory and CPU time.

#![cfg(target_os = "linux")]

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use serde_json::Value;

use crate::repo::{NAMESPACE, Repo, items, text};

/// Two threads, since each reserves a large stack, and that counts as data.
const CAPS: &str = "ulimit -d 2097152; ulimit -t 60; export RAYON_NUM_THREADS=2";

fn beside_a_sound_root(files: &str) -> Repo {
    Repo::new(&format!("-- sound/main.tf --\n{NAMESPACE}{files}"))
}

/// The report after `fix`, which must have raised no error.
fn fixed(repo: &Repo) -> Value {
    let output = repo.regraft_after(CAPS, "fix --format json");
    assert_eq!(
        output.status, 0,
        "{} {:.2000}",
        output.stderr, output.stdout
    );
    assert!(repo.read("sound/main.tf").contains("_v1"));

    serde_json::from_str(&output.stdout).unwrap()
}

#[track_caller]
fn assert_listed(report: &Value, path: &str, cause: &str) {
    let is_it = |gap: &Value| gap["path"] == path && text(&gap["reason"]).contains(cause);
    assert!(
        items(&report["not_inspected"]).any(is_it),
        "{path}, {cause}: {:#}",
        report["not_inspected"]
    );
}

#[test]
fn a_file_past_a_limit_is_listed_and_holds_only_its_directory() {
    let local = |value: String| format!("locals {{\n  a = {value}\n}}\n");
    let keys: String = (0..200_000).map(|key| format!("k{key} = 1\n")).collect();
    let cases = [
        ("size/x.tf", "#".repeat((16 << 20) + 1), "16 MiB"),
        (
            "brackets/x.tf",
            local("[".repeat(100_000) + &"]".repeat(100_000)),
            "64 nested",
        ),
        (
            "blocks/x.tf",
            "a {\n".repeat(100) + &"}\n".repeat(100),
            "64 nested",
        ),
        (
            "operators/x.tf",
            local("1 + ".repeat(1000) + "1"),
            "128 chained",
        ),
        (
            "steps/x.tf",
            local("b".to_owned() + &".*.c[0]".repeat(10_000)),
            "512 levels",
        ),
        ("keys/x.tf", local(format!("{{\n{keys}}}")), "25000"),
        (
            "values/x.tf",
            local(format!("[{}]", "1,".repeat(8_000_000))),
            "2000000",
        ),
        (
            "repeats/x.tf",
            local(format!("{{\n{}}}", "key = 1\n".repeat(20_000))),
            "repeats",
        ),
        (
            "json/x.tf.json",
            format!("{{\"locals\": {}", "[".repeat(100_000)),
            "nested",
        ),
    ];
    let repo = beside_a_sound_root("");
    for (path, content, _) in &cases {
        repo.write(path, content);
        repo.write(
            &path.replace("x.tf", "main.tf").replace(".json", ""),
            NAMESPACE,
        );
    }

    let report = fixed(&repo);
    for (path, _, cause) in cases.iter() {
        assert_listed(&report, path, cause);
    }

    assert_eq!(
        items(&report["findings"])
            .filter(|finding| finding["fix"]["status"] == "blocked")
            .count(),
        cases.len()
    );
}

#[test]
fn a_yaml_bomb_is_listed_and_stops_no_rule() {
    let head = "apiVersion: apiextensions.crossplane.io/v1\nkind: Composition\n";
    let bomb: String = (0..60)
        .map(|level| format!("a{0}: &a{0} [*a{level}, *a{level}]\n", level + 1))
        .collect();
    let cases = [
        (
            "nodes.yaml",
            format!("{head}a0: &a0 x\n{bomb}"),
            "100000 nodes",
        ),
        (
            ".github/workflows/ci.yml",
            format!("a0: &a0 x\n{bomb}"),
            "100000 nodes",
        ),
        (
            "text.yml",
            format!(
                "{head}a: &a {}\nb:\n{}",
                "x".repeat(1 << 20),
                "- *a\n".repeat(20_000)
            ),
            "16 MiB",
        ),
        (
            "deep.yaml",
            format!("{head}a:\n{}x\n", "- ".repeat(100_000)),
            "200 deep",
        ),
        (
            "dense.yaml",
            format!("{head}a:\n{}", "-\n".repeat(2_000_000)),
            "1000000 nodes",
        ),
        ("large.yaml", "#".repeat((16 << 20) + 1), "16 MiB"),
    ];
    let repo = beside_a_sound_root("");
    for (path, content, _) in cases.iter() {
        repo.write(path, content);
    }

    let report = fixed(&repo);
    for (path, _, cause) in cases.iter() {
        assert_listed(&report, path, cause);
    }
}

fn call(name: &str, to: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"{to}\"\n}}\n")
}

fn doubling_locals(form: &str, count: usize) -> String {
    let local = |level| {
        format!(
            "  l{} = {}\n",
            level + 1,
            form.replace('@', &format!("local.l{level}"))
        )
    };
    format!(
        "locals {{\n  l0 = \"x\"\n{}}}\n",
        (0..count).map(local).collect::<String>()
    )
}

#[test]
fn what_explodes_when_expanded_is_refused() {
    let named = |locals: String| locals + &NAMESPACE.replace("= \"apps\"", "= local.l60");
    let graph = (0..40).map(|level| {
        format!(
            "-- graph/{level}/main.tf --\n{}",
            ["a", "b"]
                .map(|name| call(name, &format!("../{}", level + 1)))
                .concat()
        )
    });
    let mut files = graph.collect::<String>() + &format!("-- graph/40/main.tf --\n{NAMESPACE}");
    let cases = [
        (
            "text",
            named(doubling_locals("\"${@}${@}\"", 60)),
            "too large",
        ),
        ("tuple", named(doubling_locals("[@, @]", 60)), "too large"),
        (
            "local-cycle",
            named("locals {\n  l60 = local.b\n  b = local.l60\n}\n".to_owned()),
            "depends on itself",
        ),
        ("call-cycle", call("up", "..") + NAMESPACE, "cycle"),
    ];
    for (name, child, _) in &cases {
        files += &format!(
            "-- {name}/main.tf --\n{}-- {name}/m/main.tf --\n{child}",
            call("m", "./m")
        );
    }

    let locals = doubling_locals(&format!("\"{}\"", "${@}".repeat(10)), 14);
    files +=
        &format!("-- unit/terragrunt.hcl --\n{locals}terraform {{\n  source = local.l14\n}}\n");
    let report = fixed(&beside_a_sound_root(&files));
    assert_listed(&report, "graph/0", "5000 call paths");
    assert_listed(&report, "call-cycle/m/main.tf", "break the cycle");
    assert_listed(&report, "unit/terragrunt.hcl", "cannot be worked out");

    for (name, cause) in cases
        .iter()
        .map(|(name, _, cause)| (*name, *cause))
        .chain([("graph", "5000 call paths")])
    {
        let finding = items(&report["findings"])
            .find(|finding| text(&finding["path"]).starts_with(name))
            .unwrap();
        assert!(
            text(&finding["fix"]["reason"]).contains(cause),
            "{finding:#}"
        );
    }
}

#[test]
fn loops_devices_and_links_that_lead_out_are_never_opened() {
    let outside = Repo::new(&format!("-- main.tf --\n{NAMESPACE}"));
    let repo = beside_a_sound_root(&format!(
        r#"-- loop/a.tf -> b.tf --
-- loop/b.tf -> a.tf --
-- loop/up -> .. --
-- out -> {} --
-- caller/main.tf --
module "m" {{
  source = "../out"
}}
-- zero/main.tf -> /dev/zero --
-- sound/.gitignore -> /dev/zero --
-- sound/.terraform/modules/modules.json -> /dev/zero --
"#,
        outside.path("").display()
    ));
    assert!(
        repo.command("mkfifo")
            .arg("pipe.tf")
            .status()
            .unwrap()
            .success()
    );

    let report = fixed(&repo);
    assert_listed(&report, "loop/a.tf", "links to nothing inside");
    assert_listed(&report, "zero/main.tf", "links to nothing inside");
    assert_listed(&report, "caller/main.tf", "links to nothing inside");
    assert_listed(&report, "out", "outside the repository");
    assert_listed(&report, "pipe.tf", "pipe");
    assert_eq!(outside.read("main.tf"), NAMESPACE);
}

#[test]
fn a_file_whose_name_is_not_text_holds_its_directory() {
    let repo = beside_a_sound_root(&format!("-- a/main.tf --\n{NAMESPACE}"));
    std::fs::write(repo.path("a").join(OsStr::from_bytes(b"caf\xe9.tf")), "").unwrap();
    assert_listed(&fixed(&repo), "a/caf\u{fffd}.tf", "its name is not UTF-8");
    assert_eq!(repo.read("a/main.tf"), NAMESPACE);
}

/// The status and the reason of the fix for the first finding in a file.
fn fix_in(report: &Value, path: &str) -> String {
    let fix = &items(&report["findings"])
        .find(|finding| finding["path"] == path)
        .unwrap()["fix"];
    format!(
        "{} {}",
        text(&fix["status"]),
        fix["reason"].as_str().unwrap_or_default()
    )
}

#[test]
fn a_deep_module_is_imported_until_its_address_passes_the_limit() {
    let chain = |depth: usize| {
        let links = (0..depth - 1).map(|level| {
            format!(
                "-- {level}/main.tf --\n{}",
                call("m", &format!("../{}", level + 1))
            )
        });
        let root = call("m", "../0");
        let last = depth - 1;
        let links: String = links.collect();
        Repo::new(&format!(
            r#"-- root/main.tf --
provider "kubernetes" {{}}
{root}{links}-- {last}/main.tf --
{NAMESPACE}"#
        ))
    };
    let repo = chain(250);
    assert_eq!(repo.regraft_after(CAPS, "fix").status, 0);

    let address = format!("to = {}kubernetes_namespace_v1.", "module.m.".repeat(250));
    assert!(repo.read("root/regraft_migrations.tf").contains(&address));

    let fix = fix_in(&chain(300).report(""), "299/main.tf");
    assert!(
        fix.starts_with("blocked") && fix.contains("past a limit") && fix.contains("512"),
        "{fix}"
    );
}

/// A text as UTF-16, which is read but is no code for the engines, and in a form of which nothing
/// is known.
fn unread_forms(text: &str) -> [Vec<u8>; 2] {
    let wide = format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    [wide, (text.to_owned() + &"#".repeat(16 << 20)).into_bytes()]
}

#[test]
fn a_caller_that_is_not_read_holds_the_module() {
    let call = "module \"m\" {\n  source = \"../m\"\n}\n";
    let unit = |source: &str| format!("terraform {{\n  source = \"{source}\"\n}}\n");
    let include = "include \"all\" {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n";
    let by_local = format!("{include}{}", unit("${include.all.locals.source}"));
    let cases = [
        ("b/main.tf", call.to_owned(), None),
        ("b/terragrunt.hcl", unit("../m"), None),
        ("root.hcl", unit("${get_repo_root()}//m"), Some(include)),
        (
            "root.hcl",
            "locals {\n  source = \"${get_env(\"TOP\")}/m\"\n}\n".to_owned(),
            Some(&by_local),
        ),
    ];
    for (path, content, including) in cases {
        let repo = beside_a_sound_root(&format!(
            "-- a/main.tf --\n{call}-- m/main.tf --\n{NAMESPACE}"
        ));
        if let Some(text) = including {
            repo.write("b/terragrunt.hcl", text);
        }
        for form in unread_forms(&content)
            .into_iter()
            .chain([format!("{content}x {{").into_bytes()])
        {
            repo.write(path, form);
            let report = repo.report("");
            assert_listed(&report, path, "");
            assert!(
                fix_in(&report, "m/main.tf").starts_with(&format!("blocked {path} may use m")),
                "{report:#}"
            );
            assert_eq!(fix_in(&report, "sound/main.tf"), "available ");
        }

        repo.write(path, &unread_forms(&content.replace("/m\"", "/other\""))[0]);
        // A source that comes from the locals of a file that does not parse may be any.
        let is_known = including != Some(&by_local);
        assert_eq!(
            fix_in(&repo.report(""), "m/main.tf") == "available ",
            is_known,
            "{content}"
        );
    }
}

#[test]
fn a_unit_whose_include_is_missing_is_listed() {
    let repo = beside_a_sound_root(
        "-- unit/terragrunt.hcl --\ninclude \"all\" {\n  path = \"../gone.hcl\"\n}\n",
    );
    assert_listed(&fixed(&repo), "unit/terragrunt.hcl", "an include");
}

#[test]
fn a_manifest_that_is_not_read_or_cannot_be_edited_holds_the_patch() {
    let config = |name: &str| {
        format!(
            r"-- {name}.yaml --
apiVersion: pkg.crossplane.io/v1alpha1
kind: ControllerConfig
metadata:
  name: {name}
"
        )
    };
    let repo = Repo::new(&(config("aws") + &config("gcp")));
    let [wide, large] = unread_forms(
        r"apiVersion: pkg.crossplane.io/v1
kind: Provider
metadata:
  name: p
spec:
  controllerConfigRef: {name: aws}
",
    );
    repo.write("provider.yaml", wide);
    let report = repo.report("--to crossplane@2");
    assert!(
        fix_in(&report, "aws.yaml").contains("provider.yaml is UTF-16"),
        "{report:#}"
    );
    assert_eq!(fix_in(&report, "gcp.yaml"), "available ");

    repo.write("provider.yaml", large);
    let report = repo.report("--to crossplane@2");
    assert!(
        fix_in(&report, "gcp.yaml").starts_with("blocked provider.yaml could affect it"),
        "{report:#}"
    );

    repo.write("regraft.toml", "calls-nothing = [\"provider.yaml\"]\n");
    assert_eq!(
        fix_in(&repo.report("--to crossplane@2"), "gcp.yaml"),
        "available "
    );
}
