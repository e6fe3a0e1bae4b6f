//! Where the journal is kept, and which workspace this run is for. Core tells a provider neither.

use std::ffi::OsString;
use std::fs;
use std::path::{self, Path, PathBuf};

use crate::diagnostic::Diagnostic;

const SWITCH: &str = "CRUDLINE_JOURNAL";
const FOLDER: &str = "CRUDLINE_JOURNAL_DIR";

#[derive(Debug, PartialEq)]
pub(crate) struct Location {
    pub(super) folder: PathBuf,
    pub(super) workspace: String,
}

impl Location {
    /// `None` if the user has turned the journal off.
    pub fn find(
        provider: &str,
        variable: impl Fn(&'static str) -> Option<OsString>,
    ) -> Result<Option<Self>, Diagnostic> {
        let variable = |name| variable(name).filter(|value| !value.is_empty());
        let switch = variable(SWITCH).unwrap_or_default();
        match switch.to_string_lossy().trim().to_lowercase().as_str() {
            "" | "on" | "true" | "yes" | "1" => {}
            "off" | "false" | "no" | "0" => return Ok(None),
            _ => {
                return Err(Diagnostic::error(
                    format!("Invalid value for {SWITCH}"),
                    format!(
                        "{switch:?} is neither \"on\" nor \"off\". To move the journal, set {FOLDER}."
                    ),
                ));
            }
        }

        let data = variable("TF_DATA_DIR").map_or_else(|| ".terraform".into(), PathBuf::from);
        let selected = match variable("TF_WORKSPACE") {
            Some(name) => name.to_string_lossy().into_owned(),
            None => fs::read_to_string(data.join("environment")).unwrap_or_default(),
        };
        let folder = variable(FOLDER)
            .map_or_else(
                || data.join("crudline"),
                |text| typed_path(text, variable("HOME")),
            )
            .join(provider);
        Ok(Some(Self {
            // Warnings name its files, and with `-chdir` the user is somewhere else.
            folder: path::absolute(&folder).unwrap_or(folder),
            workspace: match selected.trim() {
                "" => "default".to_owned(),
                name => name.to_owned(),
            },
        }))
    }
}

/// A CI's settings pass through no shell, so a `~` or a trailing line break arrives as it is.
fn typed_path(text: OsString, home: Option<OsString>) -> PathBuf {
    let path = text
        .to_str()
        .map_or(Path::new(&text), |text| Path::new(text.trim()));
    match (path.strip_prefix("~"), home) {
        (Ok(rest), Some(home)) => Path::new(&home).join(rest),
        _ => path.to_owned(),
    }
}
