//! The list of what a provider serves.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::process::ExitCode;
use std::str::FromStr;
use std::sync::Arc;

use crudline::{Resource, Traffic};

use crate::data_source::{self, DataSource, Reader};
use crate::diagnostic::Diagnostic;
use crate::ephemeral::{self, Ephemeral, Opener};
use crate::function::{Function, FunctionType};
use crate::identity::Identity;
use crate::query::QueryType;
use crate::resource::{Convert, Lifecycle, MovedState, ResourceType, Source, TypedLifecycle};
use crate::schema::{Schema, Type, layout};
use crate::service::{Catalog, Handlers, Service};
use crate::value::Value;
use crate::{BoxError, BoxFuture, plugin, timeouts};

const RESERVED: [&str; 7] = [
    "alias",
    "count",
    "depends_on",
    "for_each",
    "source",
    "version",
    timeouts::BLOCK,
];

type Connect<Client> =
    Box<dyn Fn(&Value) -> BoxFuture<'static, Result<Client, BoxError>> + Send + Sync>;
type Ask<Client, T> = Box<dyn Fn(&Client) -> T + Send + Sync>;
type Make<Client, T> = Box<dyn Fn(Client) -> Arc<T> + Send + Sync>;

/// A provider: its configuration, and all that it serves.
///
/// `Client` is whatever the configuration becomes, usually an API client. Each resource, data
/// source and ephemeral resource is built from a clone of it. See the [crate's example](crate).
#[must_use = "a provider does nothing until it is served"]
pub struct Provider<Client> {
    catalog: Catalog,
    connect: Connect<Client>,
    endpoint: Option<Ask<Client, String>>,
    traffic: Ask<Client, Traffic>,
    resources: BTreeMap<String, Make<Client, dyn Lifecycle>>,
    identities: BTreeMap<String, Identity<Client>>,
    data_sources: BTreeMap<String, Make<Client, dyn Reader>>,
    ephemerals: BTreeMap<String, Make<Client, dyn Opener>>,
}

impl<Client: Clone + Send + 'static> Provider<Client> {
    /// A provider called `name`, whose `provider` block is a `Config`.
    ///
    /// `connect` runs once per plan or apply, as soon as the whole block is known. It is bounded
    /// by the read timeout, and is not retried. Take `()` if there is nothing to configure.
    pub fn new<Config, Connecting>(
        name: &str,
        connect: impl Fn(Config) -> Connecting + Send + Sync + 'static,
    ) -> Self
    where
        Config: Schema,
        Connecting: Future<Output = Result<Client, BoxError>> + Send + 'static,
    {
        let mut catalog = Catalog::new(name, Config::DESCRIPTION);
        let fields = layout::config::<Config>().and_then(|mut fields| {
            layout::refuse_names(&fields, &RESERVED)?;
            fields.push(timeouts::provider_block());
            Ok(fields)
        });
        match fields {
            Ok(fields) => {
                catalog.config = Type::object(fields).with_deprecation(Config::DEPRECATED)
            }
            Err(reason) => catalog.mistakes.push(mistake(name, reason)),
        }
        Self {
            catalog,
            connect: Box::new(move |config| {
                let connecting = Config::from_value(config).map(&connect);
                Box::pin(async { connecting?.await })
            }),
            endpoint: None,
            traffic: Box::new(|_| Traffic::new()),
            resources: BTreeMap::new(),
            identities: BTreeMap::new(),
            data_sources: BTreeMap::new(),
            ephemerals: BTreeMap::new(),
        }
    }

    /// Says where a client's objects live: the URL, account, region or whatever else decides
    /// which object an ID means. Each object remembers a hash of the text, and a run under another
    /// stops before it drops or changes the object. So keep the text the same in later releases.
    ///
    /// The default is the `provider` block without its sensitive attributes. That misses an account
    /// that a token chooses, and a source that `connect` reads. It also takes in what may change
    /// harmlessly, such as an access key's ID.
    ///
    /// ```
    /// # use crudline_terraform::{Provider, Schema};
    /// #[derive(Schema)]
    /// struct Config { region: Option<String>, key_id: String }
    ///
    /// #[derive(Clone)]
    /// struct Client { region: String, key_id: String }
    ///
    /// let provider = Provider::new("acme", async |Config { region, key_id }| {
    ///     let region = region.map_or_else(|| std::env::var("ACME_REGION"), Ok)?;
    ///     Ok(Client { region, key_id })
    /// })
    /// .endpoint(|client| client.region.clone());
    /// ```
    pub fn endpoint(mut self, name: impl Fn(&Client) -> String + Send + Sync + 'static) -> Self {
        self.endpoint = Some(Box::new(name));
        self
    }

    /// Declares the API's rate limit or concurrency, so that no call is refused. Without this,
    /// everything that one `provider` block serves still slows down together once it is throttled.
    ///
    /// ```
    /// # use crudline::Traffic;
    /// # use crudline_terraform::Provider;
    /// # use std::time::Duration;
    /// let provider = Provider::new("acme", async |()| Ok(()))
    ///     .traffic(|_client| Traffic::new().with_rate(10, Duration::from_secs(1)));
    /// ```
    pub fn traffic(mut self, make: impl Fn(&Client) -> Traffic + Send + Sync + 'static) -> Self {
        self.traffic = Box::new(make);
        self
    }

    /// Serves a resource as `<provider>_<name>`.
    ///
    /// Its ID is the `id` attribute, written with `Display` and read back with `FromStr`. An import
    /// uses that too, unless the resource has an `import` handler.
    pub fn resource<R>(
        mut self,
        name: &str,
        make: impl Fn(Client) -> R + Send + Sync + 'static,
    ) -> Self
    where
        R: Resource<Id: FromStr<Err: Display>, Spec: Schema + Send + Sized, State: Schema>
            + 'static,
    {
        let name = self.catalog.qualified(name);
        let described = ResourceType::of::<R>(name);
        register(
            &mut self.catalog.resources,
            &mut self.catalog.mistakes,
            name,
            described,
        );
        self.resources.insert(
            name.to_owned(),
            Box::new(move |client| Arc::new(TypedLifecycle::new(name, make(client)))),
        );
        self
    }

    /// Gives the resource `name` an identity, which Terraform stores beside each object and takes in
    /// an `import` block. Write the ID that an import takes, with the identity's attributes in
    /// braces, or build an [`Identity`]. Once released, an identity can't be withdrawn.
    ///
    /// Call it after [`resource`](Self::resource) has served `name`.
    ///
    /// ```
    /// # use crudline::{Error, Status, resource};
    /// # use crudline_terraform::{Provider, Schema};
    /// # #[derive(Clone, Schema)]
    /// # struct Queue { region: String, name: String }
    /// # struct Queues;
    /// # #[resource(timeouts(create = "5m"), retain)]
    /// # impl Queues {
    /// #     async fn create(&self, spec: &Queue) -> Result<String, Error> { todo!() }
    /// #     async fn read(&self, id: &str) -> Result<Status<Queue>, Error> { todo!() }
    /// # }
    /// let provider = Provider::new("acme", async |()| Ok(()))
    ///     .resource("queue", |()| Queues)
    ///     .identity("queue", "{region}/{name}");
    /// ```
    pub fn identity(mut self, name: &str, identity: impl Into<Identity<Client>>) -> Self {
        let (catalog, identity) = (&mut self.catalog, identity.into());
        let name = catalog.qualified(name);
        let described = match catalog.resources.get(name) {
            _ if self.identities.contains_key(name) => {
                Err("It has two identities. Keep one.".into())
            }
            Some(resource) => identity.of(resource),
            None => {
                Err("It has an identity, but is not served. Call `resource` for it first.".into())
            }
        };
        register(
            &mut catalog.identities,
            &mut catalog.mistakes,
            name,
            described,
        );
        self.identities.insert(name.to_owned(), identity);
        self
    }

    /// Lets a module have a `provider_meta` block that is a `Meta`. Handlers read it with
    /// [`cx.provider_meta()`](crate::TerraformCx::provider_meta).
    pub fn provider_meta<Meta: Schema>(mut self) -> Self {
        let fields = layout::refuse_replacement::<Meta>()
            .and_then(|()| layout::merge(Meta::fields(), Vec::new()));
        match fields {
            Ok(fields) => self.catalog.meta = Some(Type::object(fields)),
            Err(reason) => self.catalog.mistakes.push(mistake("provider_meta", reason)),
        }
        self
    }

    /// Lets a `moved` block bring objects from the name that a resource had in an earlier release.
    /// Their state is opened like the resource's own, through its upgrade hooks.
    ///
    /// Call it after [`resource`](Self::resource) has served `to`.
    pub fn renamed(self, from: &str, to: &str) -> Self {
        self.add_source(from, to, None)
    }

    /// Lets a `moved` block bring objects of another type to the resource `to`. `from` is one of
    /// this provider's types, or another provider's after its address. `convert` edits the stored
    /// attributes into `to`'s.
    ///
    /// Call it after [`resource`](Self::resource) has served `to`.
    ///
    /// ```
    /// # use crudline::{Error, Status, resource};
    /// # use crudline_terraform::{Provider, Schema};
    /// # #[derive(Clone, Schema)]
    /// # struct Queue { name: String }
    /// # struct Queues;
    /// # #[resource(timeouts(create = "5m"), retain)]
    /// # impl Queues {
    /// #     async fn create(&self, spec: &Queue) -> Result<String, Error> { todo!() }
    /// #     async fn read(&self, id: &str) -> Result<Status<Queue>, Error> { todo!() }
    /// # }
    /// let provider = Provider::new("acme", async |()| Ok(()))
    ///     .resource("queue", |()| Queues)
    ///     .moved("community/mq/mq_queue", "queue", |old| {
    ///         old.rename("queue_name", "name").remove("console_url");
    ///         Ok(())
    ///     });
    /// ```
    pub fn moved(
        self,
        from: &str,
        to: &str,
        convert: impl Fn(&mut MovedState) -> Result<(), BoxError> + Send + Sync + 'static,
    ) -> Self {
        self.add_source(from, to, Some(Box::new(convert)))
    }

    fn add_source(mut self, from: &str, to: &str, convert: Option<Convert>) -> Self {
        let catalog = &mut self.catalog;
        let to = catalog.qualified(to);
        let source = Source::parse(from, convert, |own| catalog.qualified(own));
        let added = source.and_then(|source| {
            let target = catalog.resources.get_mut(to).ok_or_else(|| {
                format!("{source} moves to it, but it is not served. Call `resource` for it first.")
            })?;
            target.add_source(source)
        });
        (catalog.mistakes).extend(added.err().map(|reason| mistake(to, reason)));
        self
    }

    /// Serves an [ephemeral resource](macro@crate::ephemeral) as `<provider>_<name>`.
    pub fn ephemeral<E: Ephemeral>(
        mut self,
        name: &str,
        make: impl Fn(Client) -> E + Send + Sync + 'static,
    ) -> Self {
        let name = self.catalog.qualified(name);
        register(
            &mut self.catalog.ephemerals,
            &mut self.catalog.mistakes,
            name,
            ephemeral::describe::<E>(name),
        );
        self.ephemerals.insert(
            name.to_owned(),
            Box::new(move |client| ephemeral::opener(make(client))),
        );
        self
    }

    /// Serves a [function](macro@crate::function) as `provider::<provider>::<its name>`.
    pub fn function<F: Function>(mut self) -> Self {
        let signature = F::signature();
        register(
            &mut self.catalog.functions,
            &mut self.catalog.mistakes,
            signature.name,
            FunctionType::new::<F>(signature),
        );
        self
    }

    /// Serves a [`DataSource`] as `<provider>_<name>`.
    pub fn data_source<D: DataSource>(
        self,
        name: &str,
        make: impl Fn(Client) -> D + Send + Sync + 'static,
    ) -> Self {
        self.add_data_source(
            name,
            data_source::describe::<D>,
            Box::new(move |client| data_source::query(make(client))),
        )
    }

    /// Serves a data source that takes an `id`, calls a resource's `read`, and gives the `Output`
    /// made from its state. That may be the state itself. A field is sensitive there if its
    /// namesake in the spec or the state is.
    ///
    /// ```
    /// # use crudline::{Error, Status, resource};
    /// # use crudline_terraform::{Provider, Schema};
    /// # #[derive(Clone, Schema)]
    /// # struct Queue { name: String }
    /// # struct Queues;
    /// # #[resource(timeouts(create = "5m"), retain)]
    /// # impl Queues {
    /// #     async fn create(&self, spec: &Queue) -> Result<String, Error> { todo!() }
    /// #     async fn read(&self, id: &str) -> Result<Status<Queue>, Error> { todo!() }
    /// # }
    /// let provider = Provider::new("acme", async |()| Ok(()))
    ///     .lookup("queue", |()| Queues, |queue| queue);
    /// ```
    pub fn lookup<R, Output>(
        self,
        name: &str,
        make: impl Fn(Client) -> R + Send + Sync + 'static,
        output: fn(R::State) -> Output,
    ) -> Self
    where
        R: Resource<Id: FromStr<Err: Display>, Spec: Schema + Send + Sized, State: Schema>
            + 'static,
        Output: Schema + 'static,
    {
        self.add_data_source(
            name,
            data_source::describe_lookup::<R, Output>,
            Box::new(move |client| data_source::lookup(make(client), output)),
        )
    }

    fn add_data_source(
        mut self,
        name: &str,
        describe: impl FnOnce(&'static str) -> Result<QueryType, String>,
        make: Make<Client, dyn Reader>,
    ) -> Self {
        let name = self.catalog.qualified(name);
        register(
            &mut self.catalog.data_sources,
            &mut self.catalog.mistakes,
            name,
            describe(name),
        );
        self.data_sources.insert(name.to_owned(), make);
        self
    }

    /// Has a Go provider serve every type that this one doesn't, so that it can be ported one
    /// resource at a time. Needs the feature `forward`.
    ///
    /// A relative path starts at the folder of this provider's own binary, and on Windows gets
    /// `.exe` added. The `provider` block is then the Go provider's, and `Config` declares the
    /// part of it that `connect` needs. `docs/from-go.md` in the repository has the whole path.
    ///
    /// ```
    /// # use crudline_terraform::Provider;
    /// let provider = Provider::new("acme", async |()| Ok(())).forward("go/terraform-provider-acme");
    /// ```
    #[cfg(feature = "forward")]
    pub fn forward(mut self, program: impl Into<std::path::PathBuf>) -> Self {
        let catalog = &mut self.catalog;
        if catalog.go_program.replace(program.into()).is_some() {
            let reason = "`forward` is called twice, and only one Go provider can be run.";
            catalog
                .mistakes
                .push(mistake(&catalog.name, reason.to_owned()));
        }
        self
    }

    /// Answers Terraform until it is done with the provider, or dies. Return the result from a
    /// plain `main`. Run by hand, this says that the program is a plugin.
    ///
    /// It takes over the process: it handles SIGINT and SIGTERM, sends stdout to the log, replaces
    /// the panic hook, and installs a `tracing` subscriber unless `main` has set one.
    ///
    /// Run with `-debug <source>`, it instead serves until Ctrl-C, and prints the
    /// `TF_REATTACH_PROVIDERS` with which Terraform attaches to it. Run with `-docs`, it writes the
    /// provider's pages for a registry into `docs/`, and ends.
    ///
    /// # Panics
    ///
    /// Inside an async runtime, such as under `#[tokio::main]`. It starts its own.
    #[must_use = "return this from `main`"]
    pub fn serve(self) -> ExitCode {
        plugin::run(self.into_service())
    }

    pub(crate) fn into_service(self) -> Service {
        let Self {
            catalog,
            connect,
            endpoint,
            traffic,
            resources,
            identities,
            data_sources,
            ephemerals,
        } = self;
        let identities = Arc::new(identities);
        let parts = Arc::new((
            connect,
            endpoint,
            traffic,
            resources,
            data_sources,
            ephemerals,
        ));
        Service::new(
            catalog,
            Box::new(move |config| {
                let (parts, identities) = (parts.clone(), identities.clone());
                Box::pin(async move {
                    let (connect, endpoint, traffic, resources, data_sources, ephemerals) = &*parts;
                    let client = connect(&config).await?;
                    Ok(Handlers {
                        endpoint: endpoint.as_ref().map(|name| name(&client)),
                        traffic: traffic(&client),
                        resources: build(resources, &client),
                        identity_defaults: (identities.iter())
                            .map(|(name, identity)| (name.clone(), identity.defaults(&client)))
                            .collect(),
                        data_sources: build(data_sources, &client),
                        ephemerals: build(ephemerals, &client),
                    })
                })
            }),
        )
    }
}

impl<Client> fmt::Debug for Provider<Client> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Provider")
            .field("name", &self.catalog.name)
            .field("resources", &self.resources.keys())
            .field("data_sources", &self.data_sources.keys())
            .field("ephemerals", &self.ephemerals.keys())
            .field("functions", &self.catalog.functions.keys())
            .finish_non_exhaustive()
    }
}

fn build<Client: Clone, T: ?Sized>(
    makers: &BTreeMap<String, Make<Client, T>>,
    client: &Client,
) -> BTreeMap<String, Arc<T>> {
    makers
        .iter()
        .map(|(name, make)| (name.clone(), make(client.clone())))
        .collect()
}

fn register<T>(
    types: &mut BTreeMap<String, T>,
    mistakes: &mut Vec<Diagnostic>,
    name: &str,
    described: Result<T, String>,
) {
    let registered =
        described.and_then(|described| match types.insert(name.to_owned(), described) {
            Some(_) => Err("Two types or functions have this name. Rename one.".to_owned()),
            None => Ok(()),
        });
    mistakes.extend(registered.err().map(|reason| mistake(name, reason)));
}

fn mistake(name: &str, reason: String) -> Diagnostic {
    Diagnostic::error(
        format!("The provider's schema for {name} is invalid"),
        reason,
    )
}
