//! Plays core: starts a provider process, calls it, and ends or kills it.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Arc, Mutex, MutexGuard};

use crudline::Resource;
use futures_util::future::join_all;
use tempfile::TempDir;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::cloud::{
    Api, Client, Cloud, Defaults, Idempotent, Kill, Logins, Searchable, Untraceable,
};
use super::prompt::Prompt;
use super::roles::{Named, NamedOnly, NamedWithDefaults, Slugged};
use crate::Schema;
use crate::diagnostic::Diagnostic;
use crate::journal::{Endpoint, Fingerprint, Journal, Location, system};
use crate::resource::{Lifecycle, Live, METADATA, ResourceType, TypedLifecycle, plan};
use crate::schema::object;
use crate::service::leftovers;
use crate::timeouts::Limits;
use crate::value::Value;

pub const RESOURCE: &str = "acme_disk";

/// A journal's folder, and the settings of the processes that use it.
#[derive(Clone)]
pub struct Site {
    pub api: Api,
    pub workspace: &'static str,
    pub place: &'static str,
    pub account: &'static str,
    pub token: Option<&'static str>,
    pub recover: Vec<String>,
    pub dismiss: Vec<String>,
    cloud: Arc<Mutex<Cloud>>,
    root: Arc<TempDir>,
}

/// How a create, or another call that gives a state, ended.
#[derive(Debug)]
pub struct Created {
    pub state: Value,
    /// Its warnings and its error.
    pub said: String,
}

impl Created {
    pub fn id(&self) -> Option<&str> {
        self.state.get("id").as_str()
    }

    #[track_caller]
    pub fn is(&self, id: &str) -> &Self {
        assert_eq!(self.id(), Some(id), "{}", self.said);
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.said.contains(text), "{text:?} is not in {self:?}");
        self
    }

    /// The word that its error gives, if it stopped.
    pub fn word(&self) -> Option<String> {
        let (_, rest) = self.said.split_once("CRUDLINE_DISMISS=")?;
        rest.split_whitespace().next().map(str::to_owned)
    }

    #[track_caller]
    pub fn stopped(&self, because: &str) -> String {
        assert!(self.state.is_null(), "{self:?}");
        self.says(because).word().unwrap()
    }
}

impl Site {
    pub fn new(api: Api) -> Self {
        Self {
            api,
            workspace: "default",
            place: "eu",
            account: "ours",
            token: None,
            recover: Vec::new(),
            dismiss: Vec::new(),
            cloud: Arc::default(),
            root: Arc::new(TempDir::new().unwrap()),
        }
    }

    pub fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut site = self.clone();
        change(&mut site);
        site
    }

    pub fn recovering(&self, word: &str) -> Self {
        self.with(|site| site.recover.push(word.to_owned()))
    }

    pub fn dismissing(&self, word: &str) -> Self {
        self.with(|site| site.dismiss.push(word.to_owned()))
    }

    /// The same cloud, with an empty journal.
    pub fn elsewhere(&self) -> Self {
        self.with(|site| site.root = Arc::new(TempDir::new().unwrap()))
    }

    /// The same journal and endpoint, with the token of an empty account that has IDs of its own.
    pub fn in_own_account(&self) -> Self {
        self.with(|site| (site.cloud, site.token) = (Arc::default(), Some("theirs")))
    }

    pub fn copy(&self) -> Self {
        let copy = self.elsewhere();
        copy.restore(self);
        copy
    }

    /// Writes another journal's files over ours, in place.
    pub fn restore(&self, from: &Self) {
        // No person is quicker than the file system's clock.
        let probe = self.root.path().join("clock");
        let tick = || fs::write(&probe, ".").map(|()| system::stamp(&probe.metadata().unwrap()));
        let before = tick().unwrap();
        while tick().unwrap() == before {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        fs::create_dir_all(self.folder()).unwrap();
        for file in files_of(&from.folder()) {
            fs::copy(&file, self.folder().join(file.file_name().unwrap())).unwrap();
        }
    }

    pub fn folder(&self) -> PathBuf {
        self.root.path().join("journal")
    }

    pub fn files(&self) -> Vec<PathBuf> {
        files_of(&self.folder())
    }

    pub fn cloud(&self) -> MutexGuard<'_, Cloud> {
        self.cloud.lock().unwrap()
    }

    /// Call this inside a runtime.
    pub fn start(&self, kill: Kill) -> Process {
        let client = Client {
            cloud: self.cloud.clone(),
            account: self.account,
            journal: self.folder(),
            kill: Arc::new(Mutex::new(kill)),
            killed: CancellationToken::new(),
            started: Instant::now(),
        };
        let killed = client.killed.clone();
        let (schema, lifecycle) = match self.api {
            Api::Searchable => serve(Searchable(client)),
            Api::Defaults => serve(Defaults(client)),
            Api::Idempotent => serve(Idempotent(client)),
            Api::Untraceable => serve(Untraceable(client)),
            Api::Mute => serve(Logins(client, false)),
            Api::Secretive => serve(Logins(client, true)),
            Api::Named => serve(Named(client)),
            Api::NamedWithDefaults => serve(NamedWithDefaults(client)),
            Api::NamedOnly => serve(NamedOnly(client)),
            Api::Prompt => serve(Prompt(client)),
            Api::Slugged => serve(Slugged(client)),
        };
        let location = Location {
            folder: self.folder(),
            workspace: self.workspace.to_owned(),
            recover: self.recover.clone(),
            dismiss: self.dismiss.clone(),
        };
        let endpoint = Endpoint {
            place: Fingerprint::of(&self.place.into()),
            credentials: self.token.map(|token| Fingerprint::of(&token.into())),
        };
        let stop = CancellationToken::new();
        Process {
            schema,
            lifecycle,
            limits: Limits::new(&Value::Null, stop.clone()).unwrap(),
            journal: Journal::open(location, Some(endpoint), stop),
            killed,
        }
    }

    /// One process, from start to end. `None` if it was killed before `work` was done.
    pub fn run<T>(&self, kill: Kill, work: impl AsyncFnOnce(&Process) -> T) -> Option<T> {
        // Dropping the runtime waits for the file work in flight, and so frees the process's locks.
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .start_paused(self.cloud().lags)
            .build();
        runtime.unwrap().block_on(async {
            let (started, process) = (Instant::now(), self.start(kill));
            let done = process.killed.run_until_cancelled(work(&process)).await;
            if matches!(kill, Kill::Never | Kill::AfterShutdown) {
                process.journal.close(true).await;
            }
            self.cloud().clock += started.elapsed();
            done
        })
    }

    /// Begins `count` identical creates, and is killed.
    pub fn killed(&self, kill: Kill, count: usize) {
        let done = self.run(kill, async |process| process.create_many(count).await);
        let is_late = matches!(kill, Kill::AtTheEnd | Kill::AfterShutdown);
        assert_eq!(done.is_some(), is_late, "{done:?}");
    }

    /// As from a saved plan: the process is shown no state.
    pub fn create(&self) -> Created {
        self.create_many(1).remove(0)
    }

    pub fn create_many(&self, count: usize) -> Vec<Created> {
        self.run(Kill::Never, async |process| {
            process.create_many(count).await
        })
        .unwrap()
    }

    pub fn import(&self, id: &str) -> Value {
        self.run(Kill::Never, async |process| process.live().import(id).await)
            .unwrap()
            .unwrap()
    }

    /// Makes a role, and shows a plan that state has it.
    pub fn given(&self, name: &str) -> Value {
        let created = self.run(Kill::Never, async |it| it.create_named(name, 1).await);
        let state = created.unwrap().state;
        assert_eq!(self.plan(std::slice::from_ref(&state)), "");
        state
    }

    pub fn rename(&self, kill: Kill, stored: &Value, name: &str) -> Option<Created> {
        self.run(kill, async |process| process.rename(stored, name).await)
    }

    pub fn refresh(&self, stored: &Value) -> Created {
        let refreshed = self.run(Kill::Never, async |process| process.refresh(stored).await);
        refreshed.unwrap()
    }

    /// Asserts that no entry outlasts a plan over this state.
    #[track_caller]
    pub fn ends_with<'a>(&self, state: impl IntoIterator<Item = &'a Created>) {
        let state = Vec::from_iter(state.into_iter().map(|it| it.state.clone()));
        assert_eq!(self.plan(&state), "");
        assert_eq!(text_of(&self.folder()), "");
    }

    /// What a plan over this state warns of.
    pub fn plan(&self, state: &[Value]) -> String {
        self.run(Kill::Never, async |process| process.plan(state).await)
            .unwrap()
    }
}

fn serve<R>(resource: R) -> (ResourceType, Box<dyn Lifecycle>)
where
    R: Resource<Id: FromStr<Err: Display>, Spec: Schema + Send, State: Schema> + 'static,
{
    let schema = ResourceType::of::<R>(RESOURCE).unwrap();
    (schema, Box::new(TypedLifecycle::new(RESOURCE, resource)))
}

pub struct Process {
    pub journal: Journal,
    schema: ResourceType,
    lifecycle: Box<dyn Lifecycle>,
    limits: Limits,
    killed: CancellationToken,
}

impl Process {
    pub fn live(&self) -> Live<'_> {
        Live {
            schema: &self.schema,
            lifecycle: &*self.lifecycle,
            limits: &self.limits,
            journal: &self.journal,
        }
    }

    pub async fn create(&self, size: i64) -> Created {
        self.create_named("data", size).await
    }

    pub async fn create_named(&self, name: &str, size: i64) -> Created {
        let config = self.config(name, size);
        let planned = plan::for_create(&self.schema.ty, &config);
        self.apply(&Value::Null, &planned, &config).await
    }

    pub async fn rename(&self, stored: &Value, name: &str) -> Created {
        self.journal.held(self.schema.holding(stored)).await;
        let mut planned = stored.clone();
        planned.set("name", name.into());
        planned.set("id", Value::Unknown);
        planned.set(METADATA, Value::Unknown);
        self.apply(stored, &planned, &self.config(name, 1)).await
    }

    pub async fn resize(&self, stored: &Value, size: i64) -> Created {
        let mut planned = stored.clone();
        planned.set("size", size.into());
        let config = self.config(stored.get("name").as_str().unwrap(), size);
        self.apply(stored, &planned, &config).await
    }

    pub async fn destroy(&self, stored: &Value) -> Created {
        self.journal.held(self.schema.holding(stored)).await;
        self.apply(stored, &Value::Null, &Value::Null).await
    }

    /// After an error, the state is `stored`.
    pub async fn refresh(&self, stored: &Value) -> Created {
        self.journal.held(self.schema.holding(stored)).await;
        let mut said = Vec::new();
        let refreshed = self.live().instance(&[]).refresh(stored, &mut said).await;
        let state = refreshed.unwrap_or_else(|error| {
            said.push(error);
            stored.clone()
        });
        let said = worded(&said);
        Created { state, said }
    }

    fn config(&self, name: &str, size: i64) -> Value {
        object(self.schema.ty.fields(), |field| match field.name {
            "name" => name.into(),
            "password" => "hunter-2".into(),
            "size" => size.into(),
            _ => Value::Null,
        })
    }

    async fn apply(&self, prior: &Value, planned: &Value, config: &Value) -> Created {
        let (mut state, mut said, hung_up) = (prior.clone(), Vec::new(), CancellationToken::new());
        let instance = self.live().instance(&[]);
        let applied = instance
            .apply(&mut state, planned, config, &hung_up, &mut said)
            .await;
        said.extend(applied.err());
        let said = worded(&said);
        Created { state, said }
    }

    pub async fn create_many(&self, count: usize) -> Vec<Created> {
        join_all((0..count).map(|_| self.create(1))).await
    }

    pub async fn plan(&self, state: &[Value]) -> String {
        let holdings = state.iter().map(|stored| self.schema.holding(stored));
        join_all(holdings.map(|holding| self.journal.held(holding))).await;
        worded(&leftovers::report(&self.journal, |_| Some(self.live())).await)
    }
}

fn worded(diagnostics: &[Diagnostic]) -> String {
    let lines = diagnostics
        .iter()
        .flat_map(|said| [&said.summary, "\n", &said.detail, "\n"]);
    lines.collect()
}

fn files_of(folder: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(folder).into_iter().flatten();
    files.map(|file| file.unwrap().path()).collect()
}

/// All that a journal's files say.
pub fn text_of(folder: &Path) -> String {
    let files = files_of(folder).into_iter();
    files
        .filter_map(|file| fs::read_to_string(file).ok())
        .collect()
}

/// Moves every time in the journal back. That breaks the seals, as any edit does.
pub fn age(site: &Site, hours: u64) {
    fn shift(value: &mut serde_json::Value, millis: u64) {
        const YEAR_2001: u64 = 1_000_000_000_000;
        if let Some(time) = value.as_u64().filter(|number| *number > YEAR_2001) {
            *value = (time - millis).into();
        }
        let fields = value.as_object_mut().into_iter().flatten();
        fields.for_each(|(_, field)| shift(field, millis));
    }
    let log = log_of(site);
    let mut aged = String::new();
    for line in fs::read_to_string(&log).unwrap().lines() {
        let mut line = serde_json::from_str(line).unwrap();
        shift(&mut line, hours * 3_600_000);
        aged += &format!("{line}\n");
    }
    fs::write(log, aged).unwrap();
}

/// The journal's only log.
pub fn log_of(site: &Site) -> PathBuf {
    let mut logs = site.files();
    logs.retain(|file| file.extension().is_some_and(|kind| kind == "jsonl"));
    assert_eq!(logs.len(), 1, "{logs:?}");
    logs.remove(0)
}
