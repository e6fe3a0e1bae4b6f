//! What can be made to go wrong, where, and how often.

use std::time::Duration;

use serde::{Deserialize, Deserializer};

use crate::Route;

/// One way in which a call goes wrong.
///
/// Faults of the connection exclude each other: of those that apply to a call, the first injected
/// wins. The others combine freely.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fault {
    /// The call has no effect and is never answered.
    HangBefore,
    /// The call takes effect, and its reply waits for [`release`](crate::Simulator::release).
    HangAfter,
    /// The call takes effect after this long, even if the client has left by then.
    Delay(#[serde(deserialize_with = "seconds")] Duration),
    /// The call takes effect at once and is answered after this long.
    DelayReply(#[serde(deserialize_with = "seconds")] Duration),
    /// The call has no effect, and the connection is closed.
    LoseRequest,
    /// The call takes effect, and the connection is closed.
    LoseReply,
    /// The call takes effect, and its reply holds half of the JSON.
    GarbleReply,
    /// The connection is closed at once, and the call takes effect after this long.
    LateCommit(#[serde(deserialize_with = "seconds")] Duration),
    /// The call has no effect and gets this error.
    Reject(Rejection),
    /// The call takes effect and still gets this error.
    RejectAfter(Rejection),

    /// A read shows the cloud as it was this long ago.
    Lag(#[serde(deserialize_with = "seconds")] Duration),
    /// A busy object shows a state that the API's documentation does not list.
    UnknownStates,
    /// The reply has fields that the API's documentation does not list.
    ExtraFields,

    /// The work that the call starts waits for [`release`](crate::Simulator::release).
    StayPending,
    /// The work leaves the object failed, for this reason.
    FailObject(String),
    /// An update or delete is accepted and reported as done, yet changes nothing.
    NeverLands,
    /// The operation ends with this error. The cluster is left running and unchanged.
    FailOperation(String),
    /// The work is done, but its operation runs until [`release`](crate::Simulator::release).
    OperationNeverEnds,
    /// The operation's handle has expired by the time that it is first polled.
    OperationExpires,
}

impl Fault {
    /// Applies the fault to every call of one route.
    pub fn on(self, route: Route) -> Rule {
        Rule {
            route: Some(route),
            ..self.everywhere()
        }
    }

    /// Applies the fault to every call.
    pub fn everywhere(self) -> Rule {
        Rule {
            fault: self,
            route: None,
            after: 0,
            times: None,
            is_due: true,
        }
    }

    /// Lag means nothing to a write, and a fault of the work means nothing to a read.
    fn bears_on(&self, route: Route) -> bool {
        match self {
            Self::Lag(_) => !route.is_write(),
            Self::StayPending
            | Self::FailObject(_)
            | Self::NeverLands
            | Self::FailOperation(_)
            | Self::OperationNeverEnds
            | Self::OperationExpires => route.is_write(),
            _ => true,
        }
    }

    fn is_of_the_connection(&self) -> bool {
        matches!(
            self,
            Self::HangBefore
                | Self::HangAfter
                | Self::Delay(_)
                | Self::DelayReply(_)
                | Self::LoseRequest
                | Self::LoseReply
                | Self::GarbleReply
                | Self::LateCommit(_)
                | Self::Reject(_)
                | Self::RejectAfter(_)
        )
    }
}

/// A fault and the calls that it applies to. Each rule counts calls on its own, from the moment
/// that it is [injected](crate::Simulator::inject).
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use = "a rule does nothing until it is injected"]
pub struct Rule {
    fault: Fault,
    route: Option<Route>,
    #[serde(default)]
    after: usize,
    times: Option<usize>,
    /// Whether a test still expects it to strike.
    #[serde(skip)]
    is_due: bool,
}

impl Rule {
    /// Spares the first `calls` calls.
    pub fn after(mut self, calls: usize) -> Self {
        self.after = calls;
        self
    }

    /// Ends the fault once it has hit `calls` calls.
    pub fn times(mut self, calls: usize) -> Self {
        self.times = Some(calls);
        self
    }

    /// Ends the fault once it has hit one call.
    pub fn once(self) -> Self {
        self.times(1)
    }

    /// Leaves the rule out of [`unstruck`](crate::Simulator::unstruck). It is for a fault that
    /// only fences off a call, which may or may not come.
    pub fn optional(mut self) -> Self {
        self.is_due = false;
        self
    }

    /// Counts a call, and says whether it is one of this rule's.
    fn count(&mut self, route: Route) -> bool {
        if self.route.is_some_and(|own| own != route) || self.times == Some(0) {
            return false;
        }
        if self.after > 0 {
            self.after -= 1;
            return false;
        }
        self.times = self.times.map(|times| times - 1);
        true
    }
}

/// The rules that have been injected, oldest first.
#[derive(Default)]
pub(crate) struct Rules {
    active: Vec<Rule>,
    /// Switched off before they struck.
    missed: Vec<Rule>,
}

impl Rules {
    pub(crate) fn push(&mut self, rule: Rule) {
        self.active.push(rule);
    }

    pub(crate) fn switch_off(&mut self) {
        let missed = self.active.drain(..).filter(|rule| rule.is_due);
        self.missed.extend(missed);
    }

    /// Counts a call. Returns the fault of its connection, and the other faults that strike it.
    pub(crate) fn strike(&mut self, route: Route) -> (Option<Fault>, Vec<Fault>) {
        let (of_connection, others): (Vec<_>, Vec<_>) = (self.active.iter_mut())
            .filter_map(|rule| rule.count(route).then_some(rule))
            .partition(|rule| rule.fault.is_of_the_connection());
        let strike = |rule: &mut Rule| {
            rule.is_due = false;
            rule.fault.clone()
        };
        let connection = of_connection.into_iter().next().map(strike);
        let is_lost = matches!(
            connection,
            Some(Fault::HangBefore | Fault::LoseRequest | Fault::Reject(_))
        );
        let others = (others.into_iter()).filter(|rule| !is_lost && rule.fault.bears_on(route));
        (connection, others.map(strike).collect())
    }

    pub(crate) fn unstruck(&self) -> Vec<Rule> {
        let all = self.missed.iter().chain(&self.active);
        all.filter(|rule| rule.is_due).cloned().collect()
    }
}

/// An error reply, from the API or from a gateway in front of it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rejection {
    pub(crate) status: Status,
    /// Absent from a gateway's reply.
    pub(crate) code: Option<String>,
    pub(crate) message: Option<String>,
    pub(crate) retry_after: Option<u64>,
    pub(crate) location: Option<String>,
    #[serde(default)]
    pub(crate) echo: bool,
}

impl Rejection {
    /// The API's own `{"error", "code"}` body.
    ///
    /// # Panics
    ///
    /// If `status` is not between 200 and 599.
    pub fn api(status: u16, code: &str, message: &str) -> Self {
        Self {
            code: Some(code.to_owned()),
            message: Some(message.to_owned()),
            ..Self::gateway(status)
        }
    }

    /// A gateway's HTML page.
    ///
    /// # Panics
    ///
    /// If `status` is not between 200 and 599.
    pub fn gateway(status: u16) -> Self {
        Self {
            status: status.try_into().expect("a final HTTP status"),
            code: None,
            message: None,
            retry_after: None,
            location: None,
            echo: false,
        }
    }

    /// Adds a `Retry-After` header.
    pub fn retry_after(mut self, seconds: u64) -> Self {
        self.retry_after = Some(seconds);
        self
    }

    /// Adds a `Location` header, to make a redirect.
    pub fn location(mut self, path: &str) -> Self {
        self.location = Some(path.to_owned());
        self
    }

    /// Quotes the request's body and bearer token in the message, as careless APIs do.
    pub fn echo(mut self) -> Self {
        self.echo = true;
        self
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "u16")]
pub(crate) struct Status(pub(crate) hyper::StatusCode);

impl TryFrom<u16> for Status {
    type Error = String;

    fn try_from(number: u16) -> Result<Self, String> {
        match hyper::StatusCode::from_u16(number) {
            Ok(status) if (200..600).contains(&number) => Ok(Self(status)),
            _ => Err(format!("status {number} is not between 200 and 599")),
        }
    }
}

fn seconds<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    Duration::try_from_secs_f64(f64::deserialize(input)?).map_err(serde::de::Error::custom)
}
