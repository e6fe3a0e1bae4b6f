//! The list of what an operator manages.

use std::fmt::{self, Display};
use std::pin::pin;

use std::str::FromStr;
use std::sync::Arc;

use crudline::{BoxError, CancellationToken, Resource, Runner, Traffic};
use crudline_schema::host::Type;
use crudline_schema::host::agreement::Compared;
use crudline_schema::{Schema, Value};
use futures_util::future::BoxFuture;
use tokio_util::task::TaskTracker;

use crate::api::Api;
use crate::catalog::{CONFIG_KIND, Catalog, Kind};
use crate::connection::{self, Connection, Throttles};
use crate::driver::Driver;
use crate::host::Host;
use crate::metrics::Metrics;
use crate::options::Options;
use crate::serve::serve;
use crate::values::versions::Versions;
use crate::{manifests, values};

type Connect<Client> =
    Box<dyn Fn(&Value) -> BoxFuture<'static, Result<Client, BoxError>> + Send + Sync>;
type Ask<Client, T> = Box<dyn Fn(&Client) -> T + Send + Sync>;
type Make<Client> = Box<dyn Fn(Client, Traffic) -> Box<dyn Driver> + Send + Sync>;

/// An operator: its API group, its `ProviderConfig` and the kinds that it manages.
///
/// `Client` is whatever a `ProviderConfig` becomes, usually an API client. Each resource is built
/// from a clone of it. See the [crate's example](crate).
#[must_use = "an operator does nothing until it is run"]
pub struct Operator<Client> {
    catalog: Catalog,
    mistakes: Vec<String>,
    connect: Connect<Client>,
    traffic: Ask<Client, Traffic>,
    account: Option<Ask<Client, String>>,
    makers: Vec<Make<Client>>,
}

/// The operator's names, schemas or [`Options`] can't work. It lists all that is wrong.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.join("\n"))]
pub struct SetupError(Vec<String>);

/// An operator with its client's type erased.
pub(crate) struct Assembled {
    pub catalog: Catalog,
    connect: connection::Connect,
}

impl<Client: Clone + Send + 'static> Operator<Client> {
    /// An operator for the API group `group`, whose `ProviderConfig` has a `Config` as its spec.
    ///
    /// `connect` runs when a `ProviderConfig` is first used, and again when it or one of its Secrets
    /// changes. It gets 30 seconds. Take `()` if there is nothing to configure.
    ///
    /// Whoever may write a `ProviderConfig` chooses its values. So a field that names a file, or
    /// credentials from the operator's environment, give that person the operator's own access.
    pub fn new<Config, Connecting>(
        group: &str,
        connect: impl Fn(Config) -> Connecting + Send + Sync + 'static,
    ) -> Self
    where
        Config: Schema,
        Connecting: Future<Output = Result<Client, BoxError>> + Send + 'static,
    {
        let config = values::arguments::describe(Config::fields(), Vec::new());
        Self {
            mistakes: config
                .as_ref()
                .err()
                .map(|why| format!("{CONFIG_KIND}: {why}"))
                .into_iter()
                .collect(),
            catalog: Catalog {
                group: group.to_owned(),
                version: "v1alpha1".to_owned(),
                earlier_versions: Vec::new(),
                config: config.unwrap_or(Type::object(Vec::new())),
                config_versions: Versions::of::<Config>(),
                config_description: Config::DESCRIPTION,
                kinds: Vec::new(),
            },
            connect: Box::new(move |config| {
                let connecting = Config::from_value(config).map(&connect);
                Box::pin(async { connecting?.await })
            }),
            traffic: Box::new(|_| Traffic::new()),
            account: None,
            makers: Vec::new(),
        }
    }

    /// Manages a resource as the kind `kind`, such as `"MessageQueue"`.
    ///
    /// Its ID is `status.id`, written with `Display` and read back with `FromStr`. An `importId` is
    /// read that way too, unless the resource has an `import` handler.
    pub fn manage<R>(
        mut self,
        kind: &'static str,
        make: impl Fn(Client) -> R + Send + Sync + 'static,
    ) -> Self
    where
        R: Resource<Id: FromStr<Err: Display>, Spec: Schema + Send + Sized, State: Schema>
            + 'static,
    {
        let config_version = self.catalog.config_versions.current;
        match Kind::of::<R>(self.catalog.kinds.len(), kind, config_version) {
            Ok(described) => {
                self.catalog.kinds.push(Arc::new(described));
                self.makers.push(Box::new(move |client, traffic| {
                    Box::new(
                        Runner::new(Compared::new(make(client)))
                            .with_name(kind)
                            .with_traffic(traffic),
                    )
                }));
            }
            Err(why) => self.mistakes.push(format!("{kind}: {why}")),
        }
        self
    }

    /// Moves the API group on to this version, from `v1alpha1`. Every earlier one stays served, with
    /// the same schema, since a cluster refuses a CRD that drops a version which it has stored. So
    /// keep one call for each version that you have released.
    ///
    /// ```
    /// # let operator = crudline_kube::Operator::new("acme.example.com", async |()| Ok(()));
    /// let operator = operator.version("v1beta1").version("v1");
    /// ```
    pub fn version(mut self, version: &str) -> Self {
        let Catalog {
            version: latest,
            earlier_versions,
            ..
        } = &mut self.catalog;
        earlier_versions.push(std::mem::replace(latest, version.to_owned()));
        earlier_versions.retain(|earlier| earlier != version);
        self
    }

    /// Corrects the plural of a kind that is already managed, where adding `s`, `es` or `ies` is wrong.
    pub fn plural(mut self, kind: &str, plural: &str) -> Self {
        match self
            .catalog
            .kinds
            .iter_mut()
            .find(|other| other.name == kind)
        {
            Some(kind) => Arc::make_mut(kind).plural = plural.to_owned(),
            None => self
                .mistakes
                .push(format!("Call `manage` for {kind} before `plural`.")),
        }
        self
    }

    /// Declares the API's rate limit or concurrency, so that no call is refused. Without this, all
    /// the objects of one [account](Self::account) still slow down together once it is throttled.
    ///
    /// ```
    /// # use crudline::Traffic;
    /// # use crudline_kube::Operator;
    /// # use std::time::Duration;
    /// let operator = Operator::new("acme.example.com", async |()| Ok(()))
    ///     .traffic(|_client| Traffic::new().with_rate(10, Duration::from_secs(1)));
    /// ```
    pub fn traffic(mut self, make: impl Fn(&Client) -> Traffic + Send + Sync + 'static) -> Self {
        self.traffic = Box::new(make);
        self
    }

    /// Names the account, region or whatever else decides which object an ID means. Only a hash of
    /// the text is stored.
    ///
    /// An object stops as `Elsewhere` if an edit points its `ProviderConfig` at another account, and
    /// no other edit disturbs it. Without this, any setting that isn't sensitive counts as part of
    /// the account.
    ///
    /// An ID that is managed in one account may also be imported in another. And all the configs of
    /// an account share one throttle, which otherwise only those with equal settings do.
    pub fn account(mut self, name: impl Fn(&Client) -> String + Send + Sync + 'static) -> Self {
        self.account = Some(Box::new(name));
        self
    }

    /// The CustomResourceDefinitions, as YAML for `kubectl apply`.
    pub fn crds(&self) -> Result<String, SetupError> {
        self.check(&Options::default())?;
        Ok(manifests::crds(&self.catalog))
    }

    /// A service account with the least access that [`run`](Self::run) needs under these options, as
    /// YAML for `kubectl apply`.
    pub fn rbac(&self, options: &Options) -> Result<String, SetupError> {
        self.check(options)?;
        Ok(manifests::rbac(&self.catalog, options))
    }

    /// Runs beside a program's own controllers, until `stop` ends. It then stores what it has, and
    /// hands over the lease, within 30 seconds. It takes no signal and installs no subscriber.
    ///
    /// # Cancel safety
    ///
    /// If the future is dropped, operations are still cancelled and stored for as long as the tokio
    /// runtime lasts, but a standby has to wait for the lease to run out.
    ///
    /// # Examples
    ///
    /// ```
    /// use crudline_kube::{Operator, Options, SetupError};
    ///
    /// async fn controllers(operator: Operator<()>, client: kube::Client) -> Result<(), SetupError> {
    ///     let stop = async { tokio::signal::ctrl_c().await.unwrap_or_default() };
    ///     operator.run(client, Options::default(), stop).await
    /// }
    /// ```
    pub async fn run(
        self,
        client: kube::Client,
        options: Options,
        stop: impl Future<Output = ()>,
    ) -> Result<(), SetupError> {
        let token = CancellationToken::new();
        let _guard = token.clone().drop_guard();
        let host = self.assemble()?.host(client, options, Arc::default())?;
        let mut serving = pin!(serve(host, token.clone()));
        tokio::select! {
            () = &mut serving => return Ok(()),
            () = stop => token.cancel(),
        }
        serving.await;
        Ok(())
    }

    fn check(&self, options: &Options) -> Result<(), SetupError> {
        SetupError::unless_empty(
            [
                self.mistakes.clone(),
                self.catalog.mistakes(),
                options.mistakes(),
            ]
            .concat(),
        )
    }

    pub(crate) fn assemble(self) -> Result<Assembled, SetupError> {
        self.check(&Options::default())?;
        let parts = Arc::new((self.connect, self.traffic, self.account, self.makers));
        let throttles = Arc::new(Throttles::default());
        let connect: connection::Connect = Box::new(move |config, settings| {
            let (parts, throttles) = (parts.clone(), throttles.clone());
            Box::pin(async move {
                let (connect, traffic, account, makers) = &*parts;
                let client = connect(&settings).await?;
                let account = account.as_ref().map(|name| name(&client));
                let traffic =
                    throttles.share(&config, account.as_deref(), &settings, traffic(&client));
                let drivers = makers
                    .iter()
                    .map(|make| make(client.clone(), Traffic::clone(&traffic)));
                Ok(Connection::new(
                    drivers.collect(),
                    account.as_deref(),
                    traffic,
                ))
            })
        });
        Ok(Assembled {
            catalog: self.catalog,
            connect,
        })
    }
}

impl SetupError {
    pub(crate) fn unless_empty(mistakes: Vec<String>) -> Result<(), Self> {
        if mistakes.is_empty() {
            Ok(())
        } else {
            Err(Self(mistakes))
        }
    }
}

impl Assembled {
    pub fn host(
        self,
        client: kube::Client,
        options: Options,
        metrics: Arc<Metrics>,
    ) -> Result<Arc<Host>, SetupError> {
        let home = options
            .home()
            .unwrap_or(client.default_namespace())
            .to_owned();
        SetupError::unless_empty(options.clone().lease_namespace(&home).mistakes())?;
        Ok(Arc::new(Host {
            catalog: self.catalog,
            connect: self.connect,
            options,
            home,
            api: Api::new(client, metrics.clone()),
            metrics,
            reserved_secrets: Default::default(),
            tasks: TaskTracker::new(),
        }))
    }
}

impl<Client> fmt::Debug for Operator<Client> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kinds: Vec<_> = self.catalog.kinds.iter().map(|kind| kind.name).collect();
        f.debug_struct("Operator")
            .field("group", &self.catalog.group)
            .field("kinds", &kinds)
            .finish_non_exhaustive()
    }
}
