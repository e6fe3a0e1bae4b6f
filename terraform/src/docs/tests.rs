//! The PostgreSQL example's `docs/` is a second snapshot, with a page of every kind.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use crudline::{Error, Status, resource};
use tempfile::TempDir;

use super::{root, write};
use crate::diagnostic::Diagnostic;
use crate::resource::ResourceType;
use crate::service::Catalog;
use crate::{Attribute, Schema};

/// A "load" balancer: it spreads
/// requests.
///
/// It is billed by the hour.
#[derive(Schema)]
#[terraform(deprecated = "Use `acme_gateway`.")]
struct BalancerSpec {
    /// Its name.
    ///
    /// - It is public.
    #[terraform(length = 1..=63, pattern = "^[a-z]+$")]
    name: String,
    #[terraform(default = Scheme::Internal)]
    scheme: Scheme,
    #[terraform(sensitive, default = "hunter2")]
    password: String,
    #[terraform(deprecated = "Every zone is used.", conflicts_with(labels))]
    zone: Option<String>,
    labels: Option<BTreeMap<String, String>>,
    /// Where it listens.
    #[terraform(block)]
    listener: Vec<Listener>,
}

#[derive(Attribute)]
enum Scheme {
    Internal,
    InternetFacing,
}

#[derive(Schema)]
struct Listener {
    #[terraform(range = 1..)]
    port: u16,
    certificate: Option<Certificate>,
}

#[derive(Schema)]
struct Certificate {
    #[terraform(write_only(required))]
    key: Option<String>,
}

#[derive(Clone, Schema)]
struct Balancer {
    zone: String,
    /// Where to reach it.
    hostname: String,
}

struct Balancers;

#[resource(timeouts(create = "90s"), retain)]
impl Balancers {
    async fn create(&self, spec: &BalancerSpec) -> Result<String, Error> {
        std::future::ready(Ok(spec.name.clone())).await
    }

    async fn read(&self, _: &str) -> Result<Status<Balancer>, Error> {
        Ok(Status::Gone)
    }
}

fn catalog(names: &[&str]) -> Catalog {
    let mut catalog = Catalog::new("acme", "");
    for name in names {
        let resource = ResourceType::of::<Balancers>(name).unwrap();
        catalog.resources.insert((*name).to_owned(), resource);
    }
    catalog
}

fn generate(catalog: &Catalog, root: &TempDir) -> String {
    let mut said = Vec::new();
    write(catalog, root.path(), &mut said).unwrap();
    String::from_utf8(said).unwrap()
}

#[test]
fn a_page_matches_the_snapshot() {
    let root = TempDir::new().unwrap();
    let examples = root.path().join("examples/resources/acme_balancer");
    fs::create_dir_all(&examples).unwrap();
    let example = "\u{feff}resource \"acme_balancer\" \"web\" {\r\n  name = \"```\"\r\n}\r\n";
    fs::write(examples.join("resource.tf"), example).unwrap();
    generate(&catalog(&["acme_balancer"]), &root);

    let page = fs::read_to_string(root.path().join("docs/resources/balancer.md")).unwrap();
    let snapshot = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/docs/balancer.snapshot");
    // The same switch updates the UI snapshots.
    if env::var_os("TRYBUILD").is_some_and(|mode| mode == "overwrite") {
        fs::write(&snapshot, &page).unwrap();
    }
    assert_eq!(
        page,
        fs::read_to_string(snapshot).unwrap().replace("\r\n", "\n")
    );
}

#[test]
fn a_stale_page_is_removed_and_the_authors_own_are_kept() {
    let root = TempDir::new().unwrap();
    let page = |name| root.path().join(format!("docs/resources/{name}.md"));
    generate(&catalog(&["acme_old", "acme_edited"]), &root);
    fs::write(page("edited"), "mine").unwrap();
    fs::write(page("notes"), "mine").unwrap();

    let said = generate(&catalog(&["acme_new", "acme_edited"]), &root);
    assert!(page("new").exists() && !page("old").exists());
    for own in ["edited", "notes"] {
        assert_eq!(fs::read_to_string(page(own)).unwrap(), "mine");
    }
    assert!(said.contains(&format!("Kept your own {}", page("edited").display())));
}

#[test]
fn a_mistake_in_a_schema_or_the_arguments_writes_nothing() {
    let folder = TempDir::new().unwrap();
    let mut catalog = catalog(&["acme_balancer"]);
    catalog
        .mistakes
        .push(Diagnostic::error("Invalid", "Rename one."));
    let error = write(&catalog, folder.path(), &mut Vec::new()).unwrap_err();
    assert_eq!(error.to_string(), "Invalid: Rename one.");
    assert!(!folder.path().join("docs").exists());

    assert!(root(&["-debug".into()]).is_none());
    assert_eq!(
        root(&["--docs=src".into()]).unwrap().unwrap(),
        Path::new("src")
    );
    let missing = root(&["-docs".into(), folder.path().join("typo").into()]);
    assert!(missing.unwrap().unwrap_err().to_string().contains("typo"));
}
