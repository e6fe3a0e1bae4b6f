//! What the environment says: where the journal is kept, which workspace this run is for, and what
//! the user has decided about earlier runs. Core tells a provider none of it.

use std::ffi::OsString;
use std::fs;
use std::path::{self, Path, PathBuf};

use super::folder::is_word;
use crate::diagnostic::Diagnostic;

pub(super) const SWITCH: &str = "CRUDLINE_JOURNAL";
pub(super) const FOLDER: &str = "CRUDLINE_JOURNAL_DIR";
pub(super) const RECOVER: &str = "CRUDLINE_RECOVER";
pub(super) const DISMISS: &str = "CRUDLINE_DISMISS";
const HOME: &str = if cfg!(windows) { "USERPROFILE" } else { "HOME" };

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Location {
    pub(super) folder: PathBuf,
    pub(super) workspace: String,
    pub(super) recover: Vec<String>,
    pub(super) dismiss: Vec<String>,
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

        let recover = words(RECOVER, variable(RECOVER))?;
        let dismiss = words(DISMISS, variable(DISMISS))?;
        if let Some(word) = recover.iter().find(|word| dismiss.contains(word)) {
            let summary = format!("Both {RECOVER} and {DISMISS} name {word}");
            return Err(Diagnostic::error(summary, "Set one of them."));
        }

        let data = variable("TF_DATA_DIR").map_or_else(|| ".terraform".into(), PathBuf::from);
        let selected = match variable("TF_WORKSPACE") {
            Some(name) => name.to_string_lossy().into_owned(),
            None => fs::read_to_string(data.join("environment")).unwrap_or_default(),
        };
        let folder = variable(FOLDER)
            .map_or_else(
                || data.join("crudline"),
                |text| typed_path(text, variable(HOME)),
            )
            .join(provider);
        Ok(Some(Self {
            // Errors name its files, and with `-chdir` the user is somewhere else.
            folder: path::absolute(&folder).unwrap_or(folder),
            workspace: match selected.trim() {
                "" => "default".to_owned(),
                name => name.to_owned(),
            },
            recover,
            dismiss,
        }))
    }
}

/// The words of runs, with commas or spaces between them.
fn words(name: &str, text: Option<OsString>) -> Result<Vec<String>, Diagnostic> {
    let text = text.unwrap_or_default().to_string_lossy().to_lowercase();
    let words = text.split(|c: char| c.is_whitespace() || ",\"'".contains(c));
    let words = Vec::from_iter(words.filter(|word| !word.is_empty()).map(str::to_owned));
    match words.iter().find(|word| !is_word(word)) {
        Some(word) => Err(Diagnostic::error(
            format!("Invalid value for {name}"),
            format!("{word:?} is not a run's word, like 5b0c7a52. Copy that from the error."),
        )),
        None => Ok(words),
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
