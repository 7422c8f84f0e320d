//! Imports point one way: each module of a crate uses only those that are listed before it.

use std::path::Path;

fn source(path: &Path) -> String {
    if path.is_dir() {
        return std::fs::read_dir(path).unwrap().map(|entry| source(&entry.unwrap().path())).collect();
    }
    let text = std::fs::read_to_string(path).unwrap();
    text.lines().filter(|line| !line.trim_start().starts_with("//")).flat_map(|line| [line, "\n"]).collect()
}

fn assert_layered(name: &str, layers: &[&str]) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("crates").join(name).join("src");
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        if module == "lib" {
            continue;
        }
        let place = layers
            .iter()
            .position(|&layer| layer == module)
            .unwrap_or_else(|| panic!("`{module}` has no layer"));
        let text = source(&path);
        for later in &layers[place + 1..] {
            assert!(!text.contains(&format!("crate::{later}::")), "`{module}` uses `{later}`");
        }
    }
}

#[test]
fn the_core_has_layers() {
    let layers = [
        "simd", "control", "random", "patterns", "model", "records", "trials", "kernel", "analysis",
        "theory", "engine",
    ];
    assert_layered("associator-core", &layers);
}

#[test]
fn the_library_has_layers() {
    let layers = [
        "wording",
        "error",
        "limits",
        "system",
        "examples",
        "formats",
        "experiment",
        "results",
        "plan",
        "run",
        "loading",
        "interactive",
    ];
    assert_layered("associator", &layers);
}
