use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// Each file under `folder`, by its path from `root`.
fn files(root: &Path, folder: &Path) -> Vec<(PathBuf, String)> {
    let mut found = Vec::new();
    for entry in fs::read_dir(root.join(folder)).unwrap() {
        let path = folder.join(entry.unwrap().file_name());
        if root.join(&path).is_dir() {
            found.extend(files(root, &path));
        } else {
            found.push((path.clone(), fs::read_to_string(root.join(path)).unwrap()));
        }
    }
    found.sort();
    found
}

#[test]
fn the_registry_docs_are_what_the_provider_writes() {
    let (ours, fresh) = (
        Path::new(env!("CARGO_MANIFEST_DIR")),
        TempDir::new().unwrap(),
    );
    for (path, text) in files(ours, "examples".as_ref()) {
        let path = fresh.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let output = Command::new(env!("CARGO_BIN_EXE_terraform-provider-pg"))
        .arg("-docs")
        .current_dir(&fresh)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(
        files(ours, "docs".as_ref()),
        files(fresh.path(), "docs".as_ref()),
        "run `cargo run -- -docs` in the example's folder"
    );
}
