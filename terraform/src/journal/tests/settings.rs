use std::fs;

use tempfile::TempDir;

use crate::diagnostic::Diagnostic;
use crate::journal::{Fingerprint, Location};
use crate::value::json;
use crate::{Attribute, Schema};

fn find(variables: &[(&str, &str)]) -> Result<Option<Location>, Diagnostic> {
    Location::find("acme", |name| {
        let set = variables.iter().find(|variable| variable.0 == name);
        set.map(|variable| variable.1.into())
    })
}

#[test]
fn the_data_directory_holds_the_journal_and_names_the_workspace() {
    let data = TempDir::new().unwrap();
    let variable = ("TF_DATA_DIR", data.path().to_str().unwrap());
    let location = |more| find(&[variable, more]).unwrap().unwrap();
    let plain = location(("CRUDLINE_JOURNAL_DIR", ""));
    assert_eq!(plain.folder, data.path().join("crudline/acme"));
    assert_eq!(plain.workspace, "default");

    fs::write(data.path().join("environment"), "staging\r\n").unwrap();
    assert_eq!(location(("TF_WORKSPACE", "")).workspace, "staging");
    assert_eq!(location(("TF_WORKSPACE", "live")).workspace, "live");
    assert_eq!(
        location(("CRUDLINE_JOURNAL_DIR", "/kept")).folder.to_str(),
        Some("/kept/acme")
    );
}

#[test]
fn the_switch_takes_the_usual_words_and_refuses_others() {
    for word in ["off", " OFF ", "false", "0"] {
        assert_eq!(find(&[("CRUDLINE_JOURNAL", word)]).unwrap(), None);
    }
    let error = find(&[("CRUDLINE_JOURNAL", "/kept")]).unwrap_err();
    assert!(error.detail.contains("CRUDLINE_JOURNAL_DIR"));
}

#[test]
fn nested_credentials_are_no_part_of_the_default_endpoint() {
    #[derive(Schema)]
    struct Config {
        logins: Vec<Login>,
    }
    #[derive(Schema)]
    struct Login {
        host: String,
        #[terraform(sensitive)]
        password: String,
    }
    let endpoint = |host: &str, password: &str| {
        let text = format!(r#"{{"logins": [{{"host": "{host}", "password": "{password}"}}]}}"#);
        Fingerprint::of_public(&Config::ty(), &json::decode(text.as_bytes()).unwrap()).salted("")
    };
    assert_eq!(endpoint("eu", "old"), endpoint("eu", "new"));
    assert_ne!(endpoint("eu", "old"), endpoint("us", "old"));
}

#[test]
fn the_folder_may_be_typed_as_for_a_shell() {
    let variables = [("HOME", "/home/ci"), ("CRUDLINE_JOURNAL_DIR", " ~/kept\n")];
    let location = find(&variables).unwrap().unwrap();
    assert_eq!(location.folder.to_str(), Some("/home/ci/kept/acme"));
}

#[test]
fn words_may_be_listed_quoted_or_in_capitals() {
    let location = find(&[("CRUDLINE_RECOVER", " \"5B0C7A52\", e97f2c14\n")]);
    assert_eq!(location.unwrap().unwrap().recover, ["5b0c7a52", "e97f2c14"]);
}

#[test]
fn what_is_no_word_or_says_both_things_is_refused() {
    for (name, text) in [
        ("CRUDLINE_RECOVER", "true"),
        ("CRUDLINE_DISMISS", "../../ab"),
    ] {
        assert!(find(&[(name, text)]).unwrap_err().detail.contains(text));
    }
    let both = [
        ("CRUDLINE_RECOVER", "5b0c7a52"),
        ("CRUDLINE_DISMISS", "5b0c7a52"),
    ];
    assert!(find(&both).unwrap_err().summary.starts_with("Both"));
}
