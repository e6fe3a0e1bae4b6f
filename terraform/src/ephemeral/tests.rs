//! Plays core to ephemeral resources with default settings, on the paused clock.

use std::collections::{BTreeMap, VecDeque};
use std::future::pending;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use crudline::{Cx, Error, RequestKey};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::plugin::messages::{
    Close, Open, OpenReply, Renew, RenewReply, Timestamp, ValidateEphemeral,
};
use crate::service::Service;
use crate::service::testing::{self, encoded, said};
use crate::{Provider, Schema, ephemeral, secrets};

const SECOND: Duration = Duration::from_secs(1);
const NONE: [u32; 0] = [];

/// What goes wrong with one call.
#[derive(Clone, Copy)]
enum Fault {
    /// It is refused with this error.
    Refused(fn() -> Error),
    /// It takes effect, and its reply is lost.
    Lost,
    /// It takes effect, and answers after this many seconds.
    Slow(u32),
    /// It takes effect, and never answers.
    Hung,
    Panics,
}

const BUSY: Fault = Fault::Refused(|| Error::transient("busy"));
const DENIED: Fault = Fault::Refused(|| Error::fatal("denied"));

#[derive(Default)]
struct Server {
    /// The request key of each lease that is open, by its number.
    leases: BTreeMap<u32, Option<RequestKey>>,
    issued: u32,
    faults: VecDeque<(&'static str, Fault)>,
    calls: Vec<&'static str>,
}

#[derive(Clone, Default)]
struct Api(Arc<Mutex<Server>>);

impl Api {
    fn server(&self) -> MutexGuard<'_, Server> {
        self.0.lock().unwrap()
    }

    async fn call<T>(
        &self,
        name: &'static str,
        effect: impl FnOnce(&mut Server) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let fault = {
            let mut server = self.server();
            server.calls.push(name);
            let is_due = server.faults.front().is_some_and(|(call, _)| *call == name);
            is_due.then(|| server.faults.pop_front().unwrap().1)
        };
        let reply = match fault {
            Some(Fault::Refused(error)) => return Err(error()),
            Some(Fault::Panics) => panic!("{name} broke"),
            _ => effect(&mut self.server()),
        };
        match fault {
            Some(Fault::Lost) => return Err(Error::ambiguous("connection reset")),
            Some(Fault::Slow(seconds)) => sleep(seconds * SECOND).await,
            Some(Fault::Hung) => pending().await,
            _ => {}
        }
        reply
    }

    /// A key that it has seen gets the same lease again.
    async fn issue(&self, key: Option<RequestKey>) -> Result<Lease, Error> {
        let issue = |server: &mut Server| {
            let number = server.with_key(key).unwrap_or_else(|| {
                server.issued += 1;
                server.issued
            });
            server.leases.insert(number, key);
            Ok(Lease::new(number, format!("password-of-lease-{number}")))
        };
        self.call("open", issue).await
    }

    async fn revoke(&self, lease: &Lease) -> Result<(), Error> {
        let revoke = |server: &mut Server| {
            let revoked = server.leases.remove(&lease.number);
            revoked
                .map(drop)
                .ok_or_else(|| Error::not_found("no lease"))
        };
        self.call("close", revoke).await
    }
}

impl Server {
    fn with_key(&self, key: Option<RequestKey>) -> Option<u32> {
        let mut leases = self.leases.iter();
        Some(*leases.find(|(_, own)| key.is_some() && **own == key)?.0)
    }
}

#[derive(Schema)]
struct LeaseSpec {
    #[terraform(default = 3, range = 1..=9)]
    uses: u8,
}

#[derive(Clone, Schema)]
struct Lease {
    /// Only `close` needs it.
    #[terraform(skip)]
    number: u32,
    password: String,
    seconds: u32,
}

impl Lease {
    fn new(number: u32, password: String) -> Self {
        Self {
            number,
            password,
            seconds: 60,
        }
    }
}

/// Written the obvious way.
struct Plain(Api);

#[ephemeral]
impl Plain {
    async fn open(&self, _: &LeaseSpec) -> Result<Lease, Error> {
        self.0.issue(None).await
    }

    async fn renew(&self, lease: &Lease) -> Result<Lease, Error> {
        let seconds = self.0.call("renew", |_| Ok(600)).await?;
        Ok(Lease {
            seconds,
            ..lease.clone()
        })
    }

    async fn close(&self, lease: &Lease) -> Result<(), Error> {
        self.0.revoke(lease).await
    }

    async fn reauthenticate(&self) -> Result<(), Error> {
        self.0.call("login", |_| Ok(())).await
    }

    fn lifetime(lease: &Lease) -> Duration {
        lease.seconds * SECOND
    }
}

struct Searchable(Api);

#[ephemeral]
impl Searchable {
    async fn open(&self, _: &LeaseSpec, cx: &Cx<Lease>) -> Result<Lease, Error> {
        self.0.issue(Some(cx.request_key())).await
    }

    async fn find(&self, key: &RequestKey) -> Result<Option<Lease>, Error> {
        let found = self
            .0
            .call("find", |server| Ok(server.with_key(Some(*key))));
        Ok(found.await?.map(|number| Lease::new(number, String::new())))
    }

    async fn close(&self, lease: &Lease, _: &LeaseSpec) -> Result<(), Error> {
        self.0.revoke(lease).await
    }
}

struct Idempotent(Api);

#[ephemeral(idempotent_open)]
impl Idempotent {
    async fn open(&self, cx: &Cx<Lease>) -> Result<Lease, Error> {
        self.0.issue(Some(cx.request_key())).await
    }

    async fn close(&self, lease: &Lease) -> Result<(), Error> {
        self.0.revoke(lease).await
    }
}

struct TwoSteps(Api);

#[ephemeral]
impl TwoSteps {
    async fn open(&self, cx: &Cx<Lease>) -> Result<Lease, Error> {
        let lease = self.0.issue(None).await?;
        cx.save(lease.clone());
        cx.warn("It is granted everything");
        self.0.call("grant", |_| Ok(lease)).await
    }

    async fn close(&self, lease: &Lease) -> Result<(), Error> {
        self.0.revoke(lease).await
    }
}

struct ReadOnly(Api);

#[ephemeral]
impl ReadOnly {
    // A handler counts only in builds that have it.
    #[cfg(any())]
    async fn close(&self, lease: &Lease) -> Result<(), Error> {
        self.0.revoke(lease).await
    }

    async fn open(&self) -> Result<Lease, Error> {
        let read = |_: &mut Server| Ok(Lease::new(0, "a-stored-secret".to_owned()));
        self.0.call("open", read).await
    }
}

struct Core {
    service: Service,
    api: Api,
    type_name: String,
}

impl Drop for Core {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let unmet = self.api.server().faults.front().map(|(call, _)| *call);
            assert_eq!(unmet, None, "a fault never fired");
        }
    }
}

impl Core {
    async fn new(name: &str, faults: &[(&'static str, Fault)]) -> Self {
        let api = Api::default();
        api.server().faults.extend(faults);
        let client = api.clone();
        let provider = Provider::new("t", move |()| std::future::ready(Ok(client.clone())))
            .ephemeral("plain", Plain)
            .ephemeral("searchable", Searchable)
            .ephemeral("idempotent", Idempotent)
            .ephemeral("two_steps", TwoSteps)
            .ephemeral("read_only", ReadOnly);
        Self {
            service: testing::configured(provider).await,
            api,
            type_name: format!("t_{name}"),
        }
    }

    async fn open_with(&self, config: serde_json::Value) -> OpenReply {
        let call = Open {
            type_name: self.type_name.clone(),
            config: Some(encoded(&config)),
        };
        self.service.open(call).await
    }

    async fn open(&self) -> OpenReply {
        self.open_with(json!({})).await
    }

    /// Opens, and is asked to stop a second later.
    async fn open_and_stop(&self) -> String {
        let stop = async {
            sleep(SECOND).await;
            self.service.stop();
        };
        said(&tokio::join!(self.open(), stop).0.diagnostics)
    }

    async fn renew(&self, opened: &OpenReply) -> RenewReply {
        let call = Renew {
            type_name: self.type_name.clone(),
            private: opened.private.clone(),
        };
        self.service.renew(call).await
    }

    async fn close(&self, opened: &OpenReply) -> String {
        let call = Close {
            type_name: self.type_name.clone(),
            private: opened.private.clone(),
        };
        said(&self.service.close(call).await.diagnostics)
    }

    /// Checks that every fault has fired, and gives the leases that are open.
    #[track_caller]
    fn leases(&self) -> Vec<u32> {
        let server = self.api.server();
        assert!(server.faults.is_empty(), "{:?}", server.calls);
        server.leases.keys().copied().collect()
    }

    fn calls(&self) -> Vec<&'static str> {
        self.api.server().calls.clone()
    }
}

#[track_caller]
fn password(opened: &OpenReply) -> String {
    let result = testing::decoded(opened.result.as_ref());
    let password = result["password"].as_str();
    (password.unwrap_or_else(|| panic!("{}", said(&opened.diagnostics)))).to_owned()
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in: {text}");
    }
}

/// The renewal's time in seconds since the epoch, and those of `from` and of now.
fn renewal(at: Option<&Timestamp>, from: SystemTime) -> [u64; 3] {
    let seconds = |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).unwrap();
    let at = at.unwrap().seconds.try_into().unwrap();
    [
        at,
        seconds(from).as_secs(),
        seconds(SystemTime::now()).as_secs(),
    ]
}

#[tokio::test(start_paused = true)]
async fn a_lease_is_opened_renewed_at_half_its_lifetime_and_closed() {
    let core = Core::new("plain", &[("open", Fault::Slow(10))]).await;
    let began = SystemTime::now();
    let opened = core.open().await;
    assert_eq!(
        testing::decoded(opened.result.as_ref()),
        json!({"uses": 3, "password": "password-of-lease-1", "seconds": 60, "timeouts": null}),
    );
    // Its time ran from when the open was sent.
    let [at, earliest, latest] = renewal(opened.renew_at.as_ref(), began);
    assert!((earliest + 19..=latest + 20).contains(&at));

    let renewed = core.renew(&opened).await;
    let [at, earliest, latest] = renewal(renewed.renew_at.as_ref(), began);
    assert!((earliest + 299..=latest + 300).contains(&at));
    assert_eq!(renewed.private, opened.private);

    assert_eq!(core.close(&opened).await, "");
    assert_eq!(core.close(&opened).await, "");
    assert_eq!(core.calls(), ["open", "renew", "close"]);
    assert_eq!(core.leases(), NONE);
}

#[tokio::test(start_paused = true)]
async fn each_step_is_retried_and_reauthenticates() {
    let expired = Fault::Refused(|| Error::unauthenticated("expired"));
    let faults = [
        ("open", BUSY),
        ("open", expired),
        ("renew", Fault::Lost),
        ("close", BUSY),
        ("close", Fault::Lost),
    ];
    let core = Core::new("plain", &faults).await;
    let opened = core.open().await;
    assert_eq!(password(&opened), "password-of-lease-1");
    assert_eq!(core.calls(), ["open", "open", "login", "open"]);
    assert_eq!(said(&core.renew(&opened).await.diagnostics), "");
    // The last attempt is told that the lease is gone.
    assert_eq!(core.close(&opened).await, "");
    assert_eq!(core.leases(), NONE);
}

#[tokio::test(start_paused = true)]
async fn a_hung_renewal_is_repeated_before_the_lease_expires() {
    let core = Core::new("plain", &[("renew", Fault::Hung)]).await;
    let (opened, began) = (core.open().await, Instant::now());
    assert_eq!(said(&core.renew(&opened).await.diagnostics), "");
    assert!(began.elapsed() < 15 * SECOND);
    assert_eq!(core.leases(), [1]);
}

#[tokio::test(start_paused = true)]
async fn a_lease_whose_renewal_failed_is_still_closed() {
    let core = Core::new("plain", &[("renew", DENIED)]).await;
    let opened = core.open().await;
    let renewed = core.renew(&opened).await;
    let error = said(&renewed.diagnostics);
    assert_says(&error, &["The renewal of t_plain failed", ": denied."]);
    assert!(renewed.renew_at.is_none());
    assert_eq!(renewed.private, opened.private);
    assert_eq!(core.close(&opened).await, "");
    assert_eq!(core.leases(), NONE);
}

#[tokio::test(start_paused = true)]
async fn an_open_in_doubt_is_not_sent_again_and_says_what_may_be_left() {
    for (fault, ending) in [(Fault::Lost, "failed"), (Fault::Hung, "timed out")] {
        let core = Core::new("plain", &[("open", fault)]).await;
        let error = said(&core.open().await.diagnostics);
        let summary = format!("The open of t_plain {ending}");
        assert_says(&error, &[&summary, "may have taken effect", "revoke it"]);
        assert_eq!(core.calls(), ["open"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_open_that_leaves_nothing_to_close_is_retried_after_any_loss() {
    let core = Core::new("read_only", &[("open", Fault::Lost), ("open", Fault::Hung)]).await;
    let opened = core.open().await;
    assert_eq!(password(&opened), "a-stored-secret");
    assert!(opened.renew_at.is_none());
    assert_eq!(core.close(&opened).await, "");
    assert_eq!(core.calls(), ["open"; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_follows_a_stop_is_closed() {
    let core = Core::new("plain", &[("open", Fault::Slow(20))]).await;
    let error = core.open_and_stop().await;
    assert_says(&error, &["was interrupted", "Nothing is left open."]);
    assert_eq!(core.leases(), NONE);
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_follows_the_blocks_timeout_is_closed() {
    let core = Core::new("plain", &[("open", Fault::Slow(20))]).await;
    let opened = core.open_with(json!({"timeouts": {"open": "2s"}})).await;
    assert_says(
        &said(&opened.diagnostics),
        &[
            "timed out",
            "of its 2s",
            "Nothing is left open.",
            "raise `open`",
        ],
    );
    assert_eq!(core.leases(), NONE);
}

#[tokio::test(start_paused = true)]
async fn a_stop_does_not_prevent_a_close() {
    let core = Core::new("plain", &[("close", BUSY)]).await;
    let opened = core.open().await;
    core.service.stop();
    assert_eq!(core.close(&opened).await, "");
    assert_eq!(core.leases(), NONE);
}

#[tokio::test]
async fn what_terraform_leaves_open_is_closed_on_exit() {
    let core = Core::new("plain", &[]).await;
    let (first, _second) = (core.open().await, core.open().await);
    core.close(&first).await;
    assert_eq!(core.leases(), [2]);
    core.service.wind_down().await;
    assert_eq!(core.leases(), NONE);
}

#[tokio::test(start_paused = true)]
async fn a_close_that_never_answers_ends_within_a_minute() {
    let core = Core::new("plain", &[("close", Fault::Hung); 9]).await;
    let (opened, began) = (core.open().await, Instant::now());
    let error = core.close(&opened).await;
    assert_says(
        &error,
        &["The close of t_plain timed out", "may still be open"],
    );
    assert_eq!(began.elapsed().as_secs(), 60);
    let spare = std::mem::take(&mut core.api.server().faults).len();
    assert!((1..9).contains(&spare), "every close must have hung");
}

#[tokio::test(start_paused = true)]
async fn what_find_turns_up_lacks_its_secret_so_it_is_closed_and_opened_afresh() {
    for fault in [Fault::Lost, Fault::Hung] {
        let core = Core::new("searchable", &[("open", fault)]).await;
        assert_eq!(password(&core.open().await), "password-of-lease-2");
        assert_eq!(core.leases(), [2]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_open_that_is_only_slow_succeeds_beside_a_search() {
    let core = Core::new("searchable", &[("open", Fault::Slow(40))]).await;
    assert_eq!(password(&core.open().await), "password-of-lease-1");
    assert_eq!(core.calls(), ["open", "find"]);

    let core = Core::new("searchable", &[("open", Fault::Slow(100)); 2]).await;
    assert_eq!(password(&core.open().await), "password-of-lease-2");
    assert_eq!(core.leases(), [2]);
}

#[tokio::test(start_paused = true)]
async fn two_lost_replies_fail_and_leave_nothing() {
    let core = Core::new("searchable", &[("open", Fault::Lost); 2]).await;
    let error = said(&core.open().await.diagnostics);
    assert_says(&error, &["its reply never came", "Nothing is left open."]);
    assert_eq!(core.leases(), NONE);
}

#[tokio::test(start_paused = true)]
async fn an_idempotent_open_is_sent_again_with_its_key() {
    let core = Core::new(
        "idempotent",
        &[("open", Fault::Lost), ("open", Fault::Hung)],
    )
    .await;
    assert_eq!(password(&core.open().await), "password-of-lease-1");
    assert_eq!(core.leases(), [1]);
}

#[tokio::test(start_paused = true)]
async fn a_stopped_open_that_never_answers_is_traced_and_closed() {
    for name in ["searchable", "idempotent"] {
        let core = Core::new(name, &[("open", Fault::Hung)]).await;
        let error = core.open_and_stop().await;
        assert_says(&error, &["was interrupted", "Nothing is left open."]);
        assert_eq!(core.api.server().issued, 1);
        assert_eq!(core.leases(), NONE);
    }
}

#[tokio::test(start_paused = true)]
async fn what_a_failed_attempt_saved_is_closed_before_the_next() {
    let core = Core::new("two_steps", &[("grant", BUSY)]).await;
    let opened = core.open().await;
    assert_eq!(password(&opened), "password-of-lease-2");
    assert_eq!(said(&opened.diagnostics).matches("granted").count(), 1);
    assert_eq!(core.leases(), [2]);
}

#[tokio::test(start_paused = true)]
async fn what_an_open_saved_is_closed_however_it_fails() {
    for fault in [DENIED, Fault::Lost, Fault::Hung, Fault::Panics] {
        let core = Core::new("two_steps", &[("grant", fault)]).await;
        assert!(core.open().await.result.is_none());
        assert_eq!(core.calls(), ["open", "grant", "close"]);
        assert_eq!(core.leases(), NONE);
    }
}

#[tokio::test(start_paused = true)]
async fn a_clean_up_that_fails_is_reported_beside_the_cause() {
    let full = Fault::Refused(|| Error::fatal("no room"));
    let core = Core::new("two_steps", &[("grant", full), ("close", DENIED)]).await;
    let error = said(&core.open().await.diagnostics);
    assert_says(&error, &["no room", "could not be closed: denied"]);
    assert_eq!(core.leases(), [1]);
}

#[tokio::test]
async fn text_results_are_masked_without_being_marked() {
    let core = Core::new("read_only", &[]).await;
    let opened = core.open().await;
    assert_eq!(
        secrets::masked("a-stored-secret lasts 60 seconds"),
        "(sensitive value) lasts 60 seconds",
    );
    assert_eq!(opened.private, b"0");
}

#[tokio::test]
async fn arguments_and_timeouts_are_validated() {
    let core = Core::new("plain", &[]).await;
    let call = ValidateEphemeral {
        type_name: core.type_name.clone(),
        config: Some(encoded(&json!({"uses": 10, "timeouts": {"close": "soon"}}))),
    };
    let errors = said(&core.service.validate_ephemeral(call).diagnostics);
    assert_says(&errors, &["value for uses", "value for timeouts.close"]);
}

#[tokio::test]
async fn the_timeouts_block_has_only_the_steps_that_exist() {
    let schemas = Core::new("plain", &[]).await.service.schema().ephemerals;
    let steps = |name: &str| {
        let timeouts = &schemas[name].block.as_ref().unwrap().blocks[0];
        let attributes = &timeouts.block.as_ref().unwrap().attributes;
        Vec::from_iter(attributes.iter().map(|attribute| attribute.name.clone()))
    };
    assert_eq!(steps("t_plain"), ["open", "renew", "close"]);
    assert_eq!(steps("t_read_only"), ["open"]);
}
