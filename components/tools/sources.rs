//! One digest of all that the components are built from.

use std::path::Path;

use anyhow::Result;
use sha2::{Digest, Sha256};

pub fn digest() -> Result<String> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut files = Vec::new();
    for entry in ignore::WalkBuilder::new(top.join("components"))
        .add(top.join("wit"))
        .build()
    {
        let path = entry?.into_path();
        let name = path.strip_prefix(top)?.to_string_lossy().replace('\\', "/");
        if path.is_file()
            && ![
                "components/dist/",
                "components/tools/",
                "components/build.sh",
            ]
            .iter()
            .any(|it| name.starts_with(it))
        {
            files.push((name, std::fs::read_to_string(&path)?.replace("\r\n", "\n")));
        }
    }
    files.sort();
    let mut hasher = Sha256::new();
    for (name, text) in files {
        hasher.update(format!("{name}\0{text}\0"));
    }
    Ok(hasher
        .finalize()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect())
}
