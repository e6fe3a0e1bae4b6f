//! Watches a kind that has no Rust type of its own.

use std::borrow::Cow;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use kube::Resource;
use kube::api::{Api, ApiResource, ObjectMeta};
use kube::core::{DynamicResourceScope, GroupVersionKind};
use kube::runtime::watcher::{Config, Error, Event, watcher};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use tokio::time::{sleep, timeout};

use crate::catalog::Catalog;
use crate::host::Host;
use crate::metrics::{BlindWatch, Metrics};
use crate::object::Object;

/// A page is in memory twice while it is read.
const PAGE: u32 = 200;
/// kube's own back-off grows to half a minute, for which an edit after an outage would go unseen.
const AFTER_ERROR: Duration = Duration::from_secs(2);
/// For each page of a list, which kube would wait for without end. It doubles each time that it is
/// not enough, up to the longest.
const TIME_TO_LIST: Duration = Duration::from_secs(10);
const LONGEST_TIME_TO_LIST: Duration = Duration::from_secs(160);
/// A watch that is taken up again gives no event, so this long without an error counts as one.
const QUIET: Duration = Duration::from_secs(3);

#[derive(Debug, Clone)]
pub(super) struct Watched<Body> {
    /// Only what kube needs.
    pub metadata: ObjectMeta,
    pub body: Body,
}

impl Watched<Object> {
    pub fn name_only(self) -> Watched<()> {
        Watched {
            metadata: self.metadata,
            body: (),
        }
    }
}

impl<'de> Deserialize<'de> for Watched<Object> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let body = Object::deserialize(deserializer)?;
        let metadata = ObjectMeta {
            namespace: Some(body.metadata.namespace.clone()),
            name: Some(body.metadata.name.clone()),
            resource_version: Some(body.metadata.resource_version.clone()),
            ..ObjectMeta::default()
        };
        Ok(Self { metadata, body })
    }
}

impl<Body> Resource for Watched<Body> {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

pub(super) fn custom(catalog: &Catalog, kind: &str, plural: &str) -> ApiResource {
    ApiResource::from_gvk_with_plural(
        &GroupVersionKind::gvk(&catalog.group, &catalog.version, kind),
        plural,
    )
}

/// It never ends: after an error it logs, waits and goes on.
pub(super) fn events<K>(
    host: &Host,
    resource: ApiResource,
) -> impl Stream<Item = Event<K>> + Send + use<K>
where
    K: Resource<DynamicType = ApiResource, Scope = DynamicResourceScope>
        + Clone
        + DeserializeOwned
        + Debug
        + Send
        + 'static,
{
    let client = host.api.client.clone();
    let api = match &host.options.namespace {
        Some(namespace) => Api::<K>::namespaced_with(client, namespace, &resource),
        None => Api::all_with(client, &resource),
    };
    let start = move || watcher(api.clone(), Config::default().page_size(PAGE)).boxed();
    let watch = Watch {
        events: start(),
        start: Box::new(start),
        blind: Some(host.metrics.note_blind_watch(&resource.plural)),
        plural: resource.plural,
        metrics: host.metrics.clone(),
        is_listing: true,
        time_to_list: TIME_TO_LIST,
        last_error: None,
    };
    stream::unfold(watch, async |mut watch| Some((watch.next().await?, watch)))
}

type Events<K> = BoxStream<'static, Result<Event<K>, Error>>;

struct Watch<K> {
    start: Box<dyn Fn() -> Events<K> + Send>,
    events: Events<K>,
    plural: String,
    metrics: Arc<Metrics>,
    /// Held until the first list is whole, and from an error until the watch works again.
    blind: Option<BlindWatch>,
    is_listing: bool,
    time_to_list: Duration,
    last_error: Option<String>,
}

impl<K> Watch<K> {
    async fn next(&mut self) -> Option<Event<K>> {
        loop {
            let limit = match (self.is_listing, &self.blind) {
                (true, _) => self.time_to_list,
                (false, Some(_)) => QUIET,
                (false, None) => Duration::MAX,
            };
            match timeout(limit, self.events.next()).await {
                Ok(Some(Ok(event))) => {
                    self.is_listing = matches!(event, Event::Init | Event::InitApply(_));
                    if !self.is_listing {
                        self.recover();
                    }
                    return Some(event);
                }
                Ok(Some(Err(error))) => {
                    self.fail(format!("are the CRDs and the RBAC applied? {error}"));
                    sleep(AFTER_ERROR).await;
                }
                Ok(None) => return None,
                Err(_) if self.is_listing => {
                    self.fail("the API server did not list them in time".into());
                    self.time_to_list = (self.time_to_list * 2).min(LONGEST_TIME_TO_LIST);
                    self.events = (self.start)();
                }
                Err(_) => self.recover(),
            }
        }
    }

    fn fail(&mut self, error: String) {
        if self.last_error.as_ref() != Some(&error) {
            tracing::warn!("can't watch {}; {error}", self.plural);
        }
        self.last_error = Some(error);
        self.blind = Some(self.metrics.note_blind_watch(&self.plural));
    }

    fn recover(&mut self) {
        (self.blind, self.last_error) = (None, None);
    }
}
