//! A third party's component.

use wit_component::{ComponentEncoder, StringEncoding};

/// It logs `message` in each directory, and then runs `instructions`.
pub fn logging(message: &str, instructions: &str) -> Vec<u8> {
    let bytes: String = message
        .bytes()
        .map(|byte| format!("\\{byte:02x}"))
        .collect();
    let length = message.len();
    // The description is at 0, with its name at 80 and one interest at 96. The empty outcome is at
    // 160.
    let text = format!(
        r#"(module
            (import "regraft:rule/host@1.0.0" "log" (func $log (param i32 i32)))
            (import "regraft:rule/host@1.0.0" "[resource-drop]directory" (func $release (param i32)))
            (memory (export "memory") 1)
            (data (i32.const 0) "\50\00\00\00\05")
            (data (i32.const 24) "\60\00\00\00\01")
            (data (i32.const 80) "third")
            (data (i32.const 256) "{bytes}")
            (func (export "describe") (result i32) (i32.const 0))
            (func (export "check") (param $directory i32) (result i32)
                (call $log (i32.const 256) (i32.const {length}))
                (call $release (local.get $directory))
                {instructions}
                (i32.const 160))
            (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) (i32.const 4096)))"#
    );
    let mut wit = wit_parser::Resolve::new();
    let package = wit
        .push_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/wit"))
        .unwrap()
        .0;
    let world = wit.select_world(&[package], Some("rule")).unwrap();
    let mut module = wat::parse_str(text).unwrap();
    wit_component::embed_component_metadata(&mut module, &wit, world, StringEncoding::UTF8, false)
        .unwrap();
    ComponentEncoder::default()
        .module(&module)
        .unwrap()
        .encode()
        .unwrap()
}
