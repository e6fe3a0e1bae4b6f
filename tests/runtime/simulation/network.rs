//! What lies between a handler and the server: lag, latency, faults and expiring tokens.

use std::fmt::Debug;
use std::time::Duration;

use crudline::{Class, Cx, Error, Handler, Traffic};
use tokio::time::sleep;

use crate::api::State;
use crate::rules::{self, RUN, writes};
use crate::world::{Shared, Weather, World};

#[derive(Default)]
pub struct Token {
    expires_at: Duration,
    /// The API has refused it.
    pub rejected: bool,
}

impl World {
    /// The limits that the hosts declare, so that calls have to wait for their turn.
    pub fn draw_traffic(&mut self) -> Traffic {
        let mut traffic = Traffic::new();
        if self.mishap(0.25) {
            traffic = traffic.with_rate(1, self.dice.between(0.05, 5.0));
        }
        if self.mishap(0.2) {
            traffic = traffic.with_concurrency(self.dice.pick(&[1, 2]));
        }
        traffic
    }

    pub fn renew_token(&mut self) {
        self.token = Token {
            expires_at: self.now() + self.dice.between(100.0, 2000.0),
            rejected: false,
        };
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Fault {
    Unauthenticated,
    Throttled,
    Busy,
    Refused,
    /// A refusal with a retry window.
    NotYetAllowed,
    /// A 404 from something other than the API.
    Gateway,
    Hang {
        takes_effect: bool,
    },
    LostReply {
        takes_effect: bool,
    },
    Unclassified {
        takes_effect: bool,
    },
    Panic {
        takes_effect: bool,
    },
}

impl Fault {
    fn draw(world: &mut World, run: usize, handler: Handler) -> Option<Self> {
        let expired = world.api.tokens_expire && world.now() >= world.token.expires_at;
        if expired && handler != Handler::Reauthenticate {
            world.token.rejected = true;
            return Some(Self::Unauthenticated);
        }
        let takes_effect = world.dice.chance(0.6);
        if world.weather == Weather::OneHang {
            let can_hang = match handler {
                Handler::Create => world.api.capabilities.is_create_idempotent(),
                // Other runs wait for it, which may have had their hang, or have less time.
                Handler::Reauthenticate | Handler::ReadMany => world.shelves.len() == 1,
                _ => true,
            };
            let hangs = can_hang && !world.runs[run].has_hung && world.dice.chance(0.3);
            world.runs[run].has_hung |= hangs;
            return hangs.then_some(Self::Hang { takes_effect });
        }
        world
            .mishap(world.fault_rate())
            .then(|| match world.dice.below(24) {
                0..4 => Self::Throttled,
                4 => Self::Busy,
                5..9 => Self::Hang { takes_effect },
                9..17 => Self::LostReply { takes_effect },
                17 | 18 => Self::Refused,
                19 => Self::NotYetAllowed,
                20 | 21 if world.runs[run].admits_gateway(handler) => Self::Gateway,
                20 | 21 => Self::Busy,
                22 => Self::Unclassified { takes_effect },
                _ => Self::Panic { takes_effect },
            })
    }

    fn takes_effect(self) -> bool {
        match self {
            Self::Hang { takes_effect }
            | Self::LostReply { takes_effect }
            | Self::Unclassified { takes_effect }
            | Self::Panic { takes_effect } => takes_effect,
            _ => false,
        }
    }

    fn error(self, world: &mut World) -> Error {
        match self {
            Self::Unauthenticated => Error::unauthenticated("401"),
            Self::Throttled => {
                let wait = world.dice.between(0.0001, 60.0);
                rules::on_retry_after(world, RUN.get(), wait);
                Error::throttled("429").retry_after(wait)
            }
            Self::Busy => Error::transient("503"),
            Self::Refused => Error::fatal("403"),
            Self::NotYetAllowed => Error::fatal("403").retry_for(Duration::from_secs(10)),
            Self::Gateway => Error::new(Class::UnprovenNotFound, "404").maybe_misconfigured(),
            Self::Unclassified { .. } => Error::unclassified("who knows"),
            _ => Error::ambiguous("reset"),
        }
    }
}

impl Shared {
    /// Has the server run `serve`. A read runs now, and is given the past instant that it shows. A
    /// write may run late, even if its caller has gone, and is given the instant when it was sent.
    pub async fn call<T: Debug + Send + 'static>(
        &self,
        handler: Handler,
        cx: Option<&Cx<State>>,
        serve: impl FnOnce(&mut World, Duration) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let run = RUN.get();
        let (fault, now, lag, latency) = {
            let mut world = self.lock();
            rules::on_call(&mut world, run, handler, cx);
            let fault = Fault::draw(&mut world, run, handler);
            let longest = if world.mishap(0.05) { 90.0 } else { 0.2 };
            let (lag, latency) = (world.lag(), world.dice.between(0.001, longest));
            world.note(format_args!(
                "  run {run}: {handler}, lag {lag:?}, latency {latency:?}, {fault:?}"
            ));
            (fault, world.now(), lag, latency)
        };
        let serve = move |shared: &Self, time| {
            let mut world = shared.lock();
            let reply = serve(&mut world, time);
            world.note(format_args!("    served {handler}: {reply:?}"));
            reply
        };
        let reply = if !fault.is_none_or(Fault::takes_effect) {
            None
        } else if writes(handler) {
            self.lock().cloud.keep_busy(now + lag);
            let shared = self.clone();
            let commit = tokio::spawn(async move {
                sleep(lag).await;
                serve(&shared, now)
            });
            // A good reply follows the commit. A lost one need not.
            match fault {
                None => Some(commit.await.unwrap()),
                Some(_) => None,
            }
        } else {
            Some(serve(self, now.saturating_sub(lag)))
        };
        sleep(latency).await;
        let reply = match fault {
            None => reply.unwrap(),
            Some(Fault::Hang { .. }) => self.hang(run, handler, latency).await,
            // Unlike `panic!`, this prints nothing.
            Some(Fault::Panic { .. }) => std::panic::resume_unwind(Box::new("a bug")),
            Some(fault) => Err(fault.error(&mut self.lock())),
        };
        if let Err(error) = &reply {
            rules::on_error(&mut self.lock(), run, handler, error);
        }
        reply
    }

    /// A lookup that takes no time, unless it fails. The failure is the handler's whole call.
    pub async fn look_something_up(&self, handler: Handler, cx: &Cx<State>) -> Result<(), Error> {
        let fault = {
            let mut world = self.lock();
            let rate = world.fault_rate() / 2.0;
            if !world.api.has_lookups || !world.mishap(rate) {
                return Ok(());
            }
            rules::on_call(&mut world, RUN.get(), handler, Some(cx));
            world.count(format!("a lookup fails in {handler}"));
            world.dice.pick(&[
                None,
                Some(Class::NotFound),
                Some(Class::Ambiguous),
                Some(Class::Conflict),
            ])
        };
        cx.lookup(async {
            match fault {
                Some(class) => Err(Error::new(class, "the project")),
                None => self.hang(RUN.get(), handler, Duration::ZERO).await,
            }
        })
        .await
    }

    async fn hang<T>(&self, run: usize, handler: Handler, so_far: Duration) -> T {
        let limit = rules::attempt_limit(&self.lock(), run, handler);
        if let Some(limit) = limit {
            sleep(limit.saturating_sub(so_far)).await;
            self.lock()
                .check(false, "a hung call is cut off at the attempt limit");
        }
        std::future::pending().await
    }
}
