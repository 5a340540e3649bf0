//! Runs a rewritten KCL source with KCL's own compiler.

use anyhow::Result;
use serde_json::{Value, json};

use super::server::accepts;
use super::{converted, named, text};
use crate::harness::Lab;

const RUN: &str = "import sys, kcl_lib.api as kcl
params = kcl.Argument(name='params', value=sys.argv[1])
arguments = kcl.ExecProgramArgs(k_filename_list=['../main.k'], args=[params])
result = kcl.API().exec_program(arguments)
sys.exit(result.err_message) if result.err_message else print(result.json_result)";

#[test]
fn a_rewritten_source_compiles_and_keeps_its_policy() -> Result<()> {
    converted("sources", |case, _, after| {
        let composition = named(after, "Composition", "network-v2")?;
        let source = &composition["spec"]["pipeline"][0]["input"]["spec"]["source"];
        case.write("../main.k", text(source))?;
        for (policy, policies) in [
            ("Delete", json!(["*"])),
            (
                "Orphan",
                json!(["Observe", "Create", "Update", "LateInitialize"]),
            ),
        ] {
            let parameters =
                json!({"oxr": {"metadata": {"name": "shop"}, "spec": {"deletionPolicy": policy}}});
            let output = case
                .run(
                    &Lab::get()?.program("python"),
                    ".",
                    &["-c", RUN, &parameters.to_string()],
                )?
                .success()?;
            let mut network = serde_json::from_str::<Value>(&output.stdout)?["items"][0].take();
            assert_eq!(
                [
                    &network["metadata"]["name"],
                    &network["spec"]["managementPolicies"]
                ],
                [&json!("shop"), &policies]
            );

            network["metadata"]["namespace"] = json!("default");
            accepts(case, &[network])?;
        }
        Ok(())
    })
}
