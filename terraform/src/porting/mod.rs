//! Compares a port with the Go provider that it replaces. `crudline-test` exports and documents it.
//!
//! It lives here because it reads the provider's own schemas, and makes its own upgrade and plan calls.

mod behaviour;
mod findings;
mod go;
mod objects;
mod outline;
mod schemas;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::{fmt, fs, panic, thread};

pub use self::findings::{Difference, PortingReport, StoredObject};

use self::behaviour::Behaviour;
use self::findings::Findings;
use self::go::Go;
use self::outline::Outline;
use crate::Provider;
use crate::plugin::messages::{IdentitySchemasReply, SchemaReply};
use crate::service::Service;

/// Lists where a port would break the configurations or state of a Go provider's users.
///
/// ```no_run
/// # use crudline_terraform::porting::Porting;
/// # let provider = crudline_terraform::Provider::new("acme", async |()| Ok(()));
/// let report = Porting::new(provider, "go/terraform-provider-acme")
///     .state("tests/users.tfstate")
///     .check()?;
/// report.assert_passed();
/// # Ok::<(), crudline_terraform::porting::PortingError>(())
/// ```
///
/// It runs the Go binary, to ask for its schemas and for plans of made-up objects. It configures
/// neither provider, so neither has a client or credentials, and none of the port's handlers is called.
#[must_use = "it does nothing until `check` is called"]
pub struct Porting {
    service: Service,
    program: PathBuf,
    states: Vec<PathBuf>,
    accepted: Vec<String>,
}

/// Why a port could not be checked.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PortingError(String);

impl Porting {
    /// `provider` is the port, as `main` would serve it. `program` is the path of the Go binary.
    pub fn new<Client: Clone + Send + 'static>(
        provider: Provider<Client>,
        program: impl AsRef<Path>,
    ) -> Self {
        Self {
            service: provider.into_service().for_attaching(),
            program: program.as_ref().to_owned(),
            states: Vec::new(),
            accepted: Vec::new(),
        }
    }

    /// Also plans each object of a ported type in this state file, as `terraform state pull` prints it.
    /// Call it again for more files.
    pub fn state(mut self, path: impl AsRef<Path>) -> Self {
        self.states.push(path.as_ref().to_owned());
        self
    }

    /// Lets the differences with this [subject](Difference::subject) pass, as changes that you mean to make.
    pub fn accept(mut self, subject: &str) -> Self {
        self.accepted.push(subject.to_owned());
        self
    }

    /// Compares the two.
    ///
    /// # Errors
    ///
    /// If the port's schema is invalid, the Go binary doesn't run, or a state file can't be read.
    pub fn check(self) -> Result<PortingReport, PortingError> {
        let run = || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build();
            let runtime =
                runtime.map_err(|error| format!("A runtime can't be started: {error}"))?;
            runtime.block_on(self.run())
        };
        // On a thread of its own, since an async test is inside a runtime already.
        let report = thread::scope(|scope| scope.spawn(run).join());
        report
            .unwrap_or_else(|p| panic::resume_unwind(p))
            .map_err(PortingError)
    }

    async fn run(&self) -> Result<PortingReport, String> {
        let catalog = self.service.catalog();
        if let Some(mistake) = catalog.mistakes.first() {
            return Err(format!("{}: {}", mistake.summary, mistake.detail));
        }
        let mut findings = Findings::default();
        let mut stored = Vec::new();
        for path in &self.states {
            let bytes = fs::read(path).map_err(|error| error.to_string());
            let objects = bytes.and_then(|bytes| objects::parse(&bytes));
            let objects =
                objects.map_err(|why| format!("{} can't be read: {why}", path.display()))?;
            if !(objects.iter()).any(|it| catalog.resources.contains_key(&it.type_name)) {
                findings.breaks(
                    &path.display().to_string(),
                    "This state has no object of a ported type, so nothing in it was checked.",
                    "Give it a state that has one, or leave it out.",
                );
            }
            stored.extend(objects);
        }

        let mut go = Go::new(&self.program)?;
        let schemas: SchemaReply = go.ask("GetProviderSchema", &()).await?;
        let identities: IdentitySchemasReply = go.ask("GetResourceIdentitySchemas", &()).await?;
        go::succeeded(&schemas.diagnostics).and(go::succeeded(&identities.diagnostics))?;

        schemas::compare(&self.service, &schemas, &identities, &mut findings)?;
        let mut objects = Vec::new();
        for (name, resource) in &catalog.resources {
            let Some(outline) = schemas.resources.get(name).map(Outline::of) else {
                continue;
            };
            let behaviour = Behaviour::probe(&mut go, name, &outline).await;
            behaviour.compare(resource, &outline, &mut findings);
            for object in stored.iter().filter(|object| object.type_name == *name) {
                objects.push(object.plan(resource, &outline, &behaviour, &mut findings));
            }
        }
        go.shut_down().await;
        Ok(findings.into_report(objects, &self.accepted))
    }
}

impl fmt::Debug for Porting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Porting")
            .field("provider", &self.service.name())
            .field("program", &self.program)
            .field("states", &self.states)
            .finish_non_exhaustive()
    }
}
