//! A helm chart with one template.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

pub struct Chart(TempDir);

impl Chart {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let about = json!({ "apiVersion": "v2", "name": "shop", "version": "1.0.0" });
        fs::write(folder.path().join("Chart.yaml"), about.to_string()).unwrap();
        fs::create_dir(folder.path().join("templates")).unwrap();
        Self(folder)
    }

    pub fn set_template(&self, text: impl AsRef<[u8]>) {
        fs::write(self.0.path().join("templates/all.yaml"), text).unwrap();
    }

    pub fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }
}
