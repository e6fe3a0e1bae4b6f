//! Stands between one operator and the API server, to record its requests and to inject faults.

use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use http::{Method, Request, Response, StatusCode, header};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, BodyStream, StreamBody};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use kube::client::Body;
use kube::{Client, Config};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, watch};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{Instant, sleep_until};

type Reply = Response<UnsyncBoxBody<Bytes, kube::Error>>;
type Matcher = Box<dyn Fn(&Sent) -> bool + Send>;

/// What happens to the first request that matches.
#[derive(Clone, Copy, Debug)]
pub enum Mishap {
    /// Neither it nor any later request gets through, until [`Proxy::heal`].
    Outage,
    /// It takes effect, and the connection is closed.
    LoseReply,
    /// It goes on at [`Proxy::heal`], even if its sender has given up or died by then.
    Hold,
    /// It takes effect, and its reply waits for [`Proxy::heal`].
    HoldReply,
    /// It and every later match get a 404 that names nothing, as from a gateway, until [`Proxy::heal`].
    LostRoute,
}

/// A request from the operator.
#[derive(Clone, Debug)]
pub struct Sent {
    pub method: Method,
    pub path: String,
    pub is_watch: bool,
    pub body: String,
    /// The API server's answer, once it has given one.
    pub status: Option<u16>,
    /// Whether RBAC refused it. A 403 has other causes, such as a namespace that is being deleted.
    pub is_forbidden: bool,
    was_hit: bool,
}

impl Sent {
    pub fn is_to(&self, plural: &str) -> bool {
        self.path.split('/').any(|segment| segment == plural)
    }

    /// Renewals of the lease don't count: they are the same for any number of objects.
    pub fn is_write(&self) -> bool {
        self.method != Method::GET && !self.is_to("leases")
    }

    pub fn writes_to_status(&self, text: &str) -> bool {
        self.is_write() && self.path.ends_with("/status") && self.body.contains(text)
    }
}

pub struct Proxy {
    pub url: String,
    shared: Shared,
    server: JoinHandle<()>,
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    log: Vec<Sent>,
    trap: Option<(Mishap, Matcher)>,
    is_down: bool,
    lost_route: Option<Matcher>,
    healed: watch::Sender<()>,
    watch_lag: Duration,
    late_events: usize,
}

impl Proxy {
    pub async fn start(mut upstream: Config) -> Self {
        // Each request bears the operator's own token.
        upstream.auth_info = Default::default();
        upstream.default_retry = false;
        let upstream = Client::try_from(upstream).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let shared = Shared::default();
        Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            server: tokio::spawn(serve(listener, upstream, shared.clone())),
            shared,
        }
    }

    #[track_caller]
    pub fn inject(&self, mishap: Mishap, at: impl Fn(&Sent) -> bool + Send + 'static) {
        self.assert_struck();
        self.shared.lock().trap = Some((mishap, Box::new(at)));
    }

    /// Asserts that no mishap is still waiting for its request.
    #[track_caller]
    pub fn assert_struck(&self) {
        let waiting = self.shared.lock().trap.as_ref().map(|(mishap, _)| *mishap);
        assert!(waiting.is_none(), "a mishap never struck: {waiting:?}");
    }

    /// Ends an outage, and lets go of what is held.
    pub fn heal(&self) {
        let mut state = self.shared.lock();
        (state.is_down, state.lost_route) = (false, None);
        state.healed.send_replace(());
    }

    /// Delivers every later event of every watch this late.
    pub fn delay_watches(&self, lag: Duration) {
        self.shared.lock().watch_lag = lag;
    }

    pub fn late_events(&self) -> usize {
        self.shared.lock().late_events
    }

    pub fn sent(&self, matches: impl Fn(&Sent) -> bool) -> Vec<Sent> {
        let state = self.shared.lock();
        state.log.iter().filter(|s| matches(s)).cloned().collect()
    }

    pub fn count(&self, matches: impl Fn(&Sent) -> bool) -> usize {
        self.shared.lock().log.iter().filter(|s| matches(s)).count()
    }

    pub fn writes(&self) -> Vec<Sent> {
        self.sent(Sent::is_write)
    }

    /// The request that the last mishap hit, if it has fired.
    pub fn hit(&self) -> Option<Sent> {
        let has_fired = self.shared.lock().trap.is_none();
        self.sent(|sent| sent.was_hit).pop().filter(|_| has_fired)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.server.abort();
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }
}

async fn serve(listener: TcpListener, upstream: Client, shared: Shared) {
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        let (stream, _) = listener.accept().await.unwrap();
        stream.set_nodelay(true).unwrap();
        let (upstream, shared) = (upstream.clone(), shared.clone());
        let service = service_fn(move |request| {
            // A task of its own, since hyper drops this future when the operator leaves.
            let forwarded = tokio::spawn(forward(request, upstream.clone(), shared.clone()));
            async { forwarded.await.ok().flatten().ok_or("hanging up") }
        });
        connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

/// `None` closes the connection.
async fn forward(request: Request<Incoming>, upstream: Client, shared: Shared) -> Option<Reply> {
    let (mut head, body) = request.into_parts();
    head.headers.remove(header::HOST);
    let body = body.collect().await.ok()?.to_bytes();
    let is_watch = (head.uri.query()).is_some_and(|query| query.contains("watch=true"));
    let mut sent = Sent {
        method: head.method.clone(),
        path: head.uri.path().to_owned(),
        is_watch,
        body: String::from_utf8_lossy(&body).into_owned(),
        status: None,
        is_forbidden: false,
        was_hit: false,
    };
    let (index, mishap, mut healed) = {
        let mut state = shared.lock();
        let (mishap, matcher) = state.trap.take_if(|(_, at)| at(&sent)).unzip();
        if let Some(Mishap::LostRoute) = mishap {
            state.lost_route = matcher;
        }
        let has_no_route = state.lost_route.as_ref().is_some_and(|at| at(&sent));
        sent.was_hit = mishap.is_some();
        state.log.push(sent);
        if has_no_route {
            let page = Body::from(b"404 page not found".to_vec()).boxed_unsync();
            return Response::builder().status(404).body(page).ok();
        }
        state.is_down |= matches!(mishap, Some(Mishap::Outage));
        if state.is_down {
            return None;
        }
        (state.log.len() - 1, mishap, state.healed.subscribe())
    };

    if let Some(Mishap::Hold) = mishap {
        healed.changed().await.ok()?;
    }
    let request = Request::from_parts(head, Body::from(body));
    let mut response = upstream.send(request).await.ok()?;
    if response.status() == StatusCode::FORBIDDEN {
        let why = response.body_mut().collect().await.ok()?.to_bytes();
        shared.lock().log[index].is_forbidden = String::from_utf8_lossy(&why).contains("cannot ");
        *response.body_mut() = Body::from(why);
    }
    shared.lock().log[index].status = Some(response.status().as_u16());
    match mishap {
        Some(Mishap::LoseReply) => return None,
        Some(Mishap::HoldReply) => healed.changed().await.ok()?,
        _ => {}
    }
    Some(response.map(|body| match is_watch {
        true => lagging(body, shared),
        false => body.boxed_unsync(),
    }))
}

/// Each event is late by the same time, however many are ahead of it.
fn lagging(events: Body, shared: Shared) -> UnsyncBoxBody<Bytes, kube::Error> {
    let (queue, queued) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        let mut events = pin!(BodyStream::new(events).take_until(queue.closed()));
        while let Some(event) = events.next().await {
            let mut state = shared.lock();
            state.late_events += usize::from(!state.watch_lag.is_zero());
            let _ = queue.send((Instant::now() + state.watch_lag, event));
        }
    });
    let delayed = stream::unfold(queued, |mut queued| async {
        let (due, event) = queued.recv().await?;
        sleep_until(due).await;
        Some((event, queued))
    });
    StreamBody::new(delayed).boxed_unsync()
}
