//! The provider's side of each protocol call.

mod ephemeral;
#[cfg(test)]
mod function_tests;
mod functions;
mod identity;
pub(crate) mod leftovers;
mod objects;
#[cfg(test)]
pub(crate) mod one_object;
mod setup;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod write_only_tests;

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::data_source::Reader;
use crate::diagnostic::Diagnostic;
use crate::ephemeral::Opener;
use crate::function::FunctionType;
use crate::identity::IdentityType;
use crate::journal::Journal;
use crate::plugin::messages::{self, Encoded};
use crate::query::QueryType;
use crate::resource::{Lifecycle, ResourceType};
use crate::schema::{Type, lists, review};
use crate::timeouts::Limits;
use crate::value::{Value, json, msgpack};
use crate::{BoxError, BoxFuture, secrets, threads};

/// Every schema of a provider.
pub(crate) struct Catalog {
    pub name: String,
    pub description: &'static str,
    pub config: Type,
    /// The `provider_meta` block, if modules may have one.
    pub meta: Option<Type>,
    pub resources: BTreeMap<String, ResourceType>,
    pub identities: BTreeMap<String, IdentityType>,
    pub data_sources: BTreeMap<String, QueryType>,
    pub ephemerals: BTreeMap<String, QueryType>,
    pub functions: BTreeMap<String, FunctionType>,
    /// The author's, reported when Terraform first asks for the schema.
    pub mistakes: Vec<Diagnostic>,
    /// The Go provider that serves every other type.
    #[cfg(feature = "forward")]
    pub go_program: Option<std::path::PathBuf>,
}

impl Catalog {
    pub fn new(name: &str, description: &'static str) -> Self {
        Self {
            name: name.to_owned(),
            description,
            config: Type::object(Vec::new()),
            meta: None,
            resources: BTreeMap::new(),
            identities: BTreeMap::new(),
            data_sources: BTreeMap::new(),
            ephemerals: BTreeMap::new(),
            functions: BTreeMap::new(),
            mistakes: Vec::new(),
            #[cfg(feature = "forward")]
            go_program: None,
        }
    }

    /// `name` with the provider's prefix, which the author may have written already. It lasts as
    /// long as the process, since failures and logs name the type by it.
    pub fn qualified(&self, name: &str) -> &'static str {
        let prefix = format!("{}_", self.name);
        format!("{prefix}{}", name.strip_prefix(&prefix).unwrap_or(name)).leak()
    }
}

/// The author's handlers, built from a configuration.
#[derive(Clone)]
pub(crate) struct Handlers {
    /// Where their objects live, if the author says.
    pub endpoint: Option<String>,
    pub traffic: crudline::Traffic,
    pub resources: BTreeMap<String, Arc<dyn Lifecycle>>,
    /// For each resource type, what the client gives for the optional parts of its identity.
    pub identity_defaults: BTreeMap<String, Value>,
    pub data_sources: BTreeMap<String, Arc<dyn Reader>>,
    pub ephemerals: BTreeMap<String, Arc<dyn Opener>>,
}

type Connect = Box<dyn Fn(Value) -> BoxFuture<'static, Result<Handlers, BoxError>> + Send + Sync>;

/// A configured provider.
#[derive(Clone)]
struct Session {
    handlers: Handlers,
    limits: Limits,
}

pub(crate) struct Service {
    catalog: Arc<Catalog>,
    connect: Arc<Connect>,
    /// Absent while the provider's configuration depends on something yet to be applied.
    session: Mutex<Option<Arc<Session>>>,
    /// Open without a session too, since it must hear of every object in state.
    journal: OnceLock<Journal>,
    has_reminded: AtomicBool,
    /// Only the validation that comes before each plan says whether the CLI is too old for them.
    lacks_write_only: AtomicBool,
    leases: ephemeral::Leases,
    calls: TaskTracker,
    stop: CancellationToken,
    shutdown: CancellationToken,
    #[cfg(feature = "forward")]
    pub go: Option<Arc<crate::forward::GoProvider>>,
}

impl Service {
    pub fn new(catalog: Catalog, connect: Connect) -> Self {
        Self::unconfigured(Arc::new(catalog), Arc::new(connect))
    }

    /// The same provider afresh, for a run that attaches to this process. It keeps no journal, since
    /// nothing says which folder or workspace that run is for.
    pub fn for_attaching(&self) -> Self {
        Self {
            journal: Journal::default().into(),
            ..Self::unconfigured(self.catalog.clone(), self.connect.clone())
        }
    }

    fn unconfigured(catalog: Arc<Catalog>, connect: Arc<Connect>) -> Self {
        Self {
            #[cfg(feature = "forward")]
            go: (catalog.go_program.as_deref()).map(crate::forward::GoProvider::new),
            catalog,
            connect,
            session: Mutex::new(None),
            journal: OnceLock::new(),
            has_reminded: AtomicBool::new(false),
            lacks_write_only: AtomicBool::new(false),
            leases: ephemeral::Leases::default(),
            calls: TaskTracker::new(),
            stop: CancellationToken::new(),
            shutdown: CancellationToken::new(),
        }
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub fn name(&self) -> &str {
        &self.catalog.name
    }

    /// Runs `call` to its end on [another thread](threads), with this runtime's timers. The error says why
    /// it has no result.
    pub async fn spawn<T: Send + 'static>(
        &self,
        call: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, String> {
        let call = self.calls.track_future(Box::pin(call));
        let task = threads::spawn(Handle::current(), call)
            .map_err(|error| format!("can't start a thread: {error}"))?;
        (task.await).map_err(|panic| format!("the call panicked: {}", threads::message(&*panic)))
    }

    /// Makes every operation return what it has, within its grace, and keeps new ones from starting.
    pub fn stop(&self) {
        self.stop.cancel();
    }

    /// Stops the operations in flight, but not later ones, such as those that tear a test down.
    pub fn interrupt(&self) {
        #[cfg(feature = "forward")]
        if let Some(go) = self.go.clone() {
            tokio::spawn(async move { go.interrupt().await });
        }
        let mut session = self.session.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(session) = &mut *session {
            let mut next = Session::clone(session);
            next.limits.stop = self.stop.child_token();
            std::mem::replace(session, Arc::new(next))
                .limits
                .stop
                .cancel();
        }
    }

    pub fn request_shutdown(&self) {
        self.shutdown.cancel();
    }

    pub async fn shutdown_requested(&self) {
        self.shutdown.cancelled().await;
    }

    /// Stops, waits for the calls in flight, and closes the ephemeral objects that are still open.
    pub async fn wind_down(&self) {
        #[cfg(feature = "forward")]
        if let Some(go) = &self.go {
            tokio::join!(go.shut_down(), self.wind_down_ourselves());
            return;
        }
        self.wind_down_ourselves().await;
    }

    async fn wind_down_ourselves(&self) {
        let (journal, orderly) = (self.journal(), self.shutdown.is_cancelled());
        journal.announce_exit();
        self.stop();
        self.calls.close();
        self.calls.wait().await;
        tokio::join!(journal.close(orderly), self.leases.close_all());
    }

    fn journal(&self) -> Journal {
        self.journal.get().cloned().unwrap_or_default()
    }

    fn session(&self) -> Option<Arc<Session>> {
        self.session
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }
}

/// Every value from Terraform comes through here, so its secrets are known before it is used.
fn decode(ty: &Type, encoded: Option<Encoded>) -> Result<Value, Diagnostic> {
    let refused =
        |reason| Diagnostic::error("The provider can't use a value that it was sent", reason);
    let value = match encoded {
        Some(Encoded { msgpack, .. }) if !msgpack.is_empty() => msgpack::decode(&msgpack),
        Some(Encoded { json, .. }) if !json.is_empty() => json::decode(&json),
        _ => Ok(Value::Null),
    };
    let value = value.map_err(|error| refused(format!("It is refused because {error}.")))?;
    let value = ty
        .conform(lists::unwrap(ty, value))
        .map_err(|path| refused(format!("The type of {path} is not the schema's.")))?;
    secrets::learn(ty, &value);
    Ok(value)
}

fn encode(value: &Value) -> Option<Encoded> {
    Some(Encoded {
        msgpack: msgpack::encode(value),
        json: Vec::new(),
    })
}

fn report(diagnostics: impl IntoIterator<Item = Diagnostic>) -> Vec<messages::Diagnostic> {
    diagnostics.into_iter().map(Into::into).collect()
}

/// The errors and warnings for a block of the type `name`.
fn validate(
    name: &str,
    ty: Result<&Type, Diagnostic>,
    config: Option<Encoded>,
) -> Vec<messages::Diagnostic> {
    match ty.and_then(|ty| Ok(review::review(name, ty, decode(ty, config)?))) {
        Ok(diagnostics) => report(diagnostics),
        Err(error) => report([error]),
    }
}
