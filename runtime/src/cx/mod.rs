//! What a handler may ask of the operation that called it.

mod blocking;
mod lookup;
mod steps;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

pub(crate) use self::blocking::{end_of_blocking_call, has_blocking_call};
use self::lookup::Lookups;
pub use self::lookup::intercept_lookups;
pub(crate) use self::steps::PreviousState;
use crate::{Op, RequestKey};

/// The context of one call. An async handler may take it as a last parameter, `cx: &Cx<State>`.
///
/// ```
/// use crudline::{Cx, Error, Status};
///
/// #[derive(Clone)]
/// struct Token { description: String, secret: Option<String> }
///
/// async fn read(id: &str, cx: &Cx<Token>) -> Result<Status<Token>, Error> {
///     let description = String::from("from the API");
///     // The API shows the secret only once, so carry it forward.
///     let secret = cx.last_state().and_then(|last| last.secret);
///     Ok(Status::Ready(Token { description, secret }))
/// }
/// ```
pub struct Cx<State> {
    pub(crate) key: RequestKey,
    pub(crate) op: Op,
    pub(crate) deadline: Instant,
    pub(crate) attempt: u32,
    pub(crate) uid: Option<Box<str>>,
    pub(crate) state: Option<State>,
    /// Only `update` has this.
    pub(crate) past: Option<Box<PreviousState<State>>>,
    /// Shared with the context's forks.
    pub(crate) lookups: OnceLock<Arc<Lookups>>,
    /// Boxed, since most calls make none.
    pub(crate) remarks: Mutex<Option<Box<Remarks<State>>>>,
}

/// What a handler has told the runtime through its [`Cx`]. See [`Cx::into_remarks`].
#[non_exhaustive]
pub struct Remarks<State> {
    /// The state that it [saved](Cx::save) last.
    pub saved: Option<State>,
    /// Its last line of [progress](Cx::progress).
    pub progress: Option<Box<str>>,
    /// When it asked [to be polled next](Cx::poll_after).
    pub poll_after: Option<Duration>,
    /// Its [warnings](Cx::warn), in order.
    pub warnings: Vec<Box<str>>,
    /// Whether it asked [to be called again](Cx::call_again).
    pub call_again: bool,
}

/// Leaves out the state, which may hold secrets.
impl<State> fmt::Debug for Remarks<State> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remarks")
            .field("progress", &self.progress)
            .field("poll_after", &self.poll_after)
            .field("warnings", &self.warnings)
            .field("call_again", &self.call_again)
            .finish_non_exhaustive()
    }
}

impl<State> Default for Remarks<State> {
    fn default() -> Self {
        Self {
            saved: None,
            progress: None,
            poll_after: None,
            warnings: Vec::new(),
            call_again: false,
        }
    }
}

impl<State> Cx<State> {
    /// The context of a first attempt, for a test that calls a handler without a runner. It has a
    /// random request key, and nothing enforces its deadline.
    ///
    /// ```
    /// use crudline::{Cx, Op, RequestKey};
    /// use std::time::Duration;
    ///
    /// let key = RequestKey::random();
    /// let cx = Cx::for_test(Op::Update, Duration::from_secs(60))
    ///     .with_request_key(key)
    ///     .with_last_state(3)
    ///     .with_uid("16384");
    /// assert_eq!((cx.request_key(), cx.last_state(), cx.uid()), (key, Some(3), Some("16384")));
    /// ```
    pub fn for_test(op: Op, timeout: Duration) -> Self {
        Self {
            key: RequestKey::random(),
            op,
            deadline: Instant::now() + crate::duration::Nanos::of(timeout).duration(),
            attempt: 1,
            uid: None,
            state: None,
            past: None,
            lookups: OnceLock::new(),
            remarks: Mutex::default(),
        }
    }

    /// Sets the [request key](Self::request_key).
    #[must_use]
    pub fn with_request_key(mut self, key: RequestKey) -> Self {
        self.key = key;
        self
    }

    /// Sets the [last state](Self::last_state).
    #[must_use]
    pub fn with_last_state(mut self, state: State) -> Self {
        self.state = Some(state);
        self
    }

    /// Sets the [uid](Self::uid).
    #[must_use]
    pub fn with_uid(mut self, uid: impl fmt::Display) -> Self {
        self.uid = Some(uid.to_string().into());
        self
    }

    /// Sets the [attempt](Self::attempt).
    #[must_use]
    pub fn with_attempt(mut self, attempt: u32) -> Self {
        self.attempt = attempt;
        self
    }

    /// What the handler saved and said, for a test that has called it.
    ///
    /// ```
    /// # use crudline::{Cx, Op};
    /// let cx = Cx::for_test(Op::Update, std::time::Duration::from_secs(60));
    /// cx.save(3);
    /// assert_eq!(cx.into_remarks().saved, Some(3));
    /// ```
    pub fn into_remarks(self) -> Remarks<State> {
        *self.take_remarks().unwrap_or_default()
    }

    /// The operation that this call is part of, so that a stopped object can be ready in an update
    /// and pending in a create. A refresh or an import is [`Op::Read`].
    pub fn op(&self) -> Op {
        self.op
    }

    /// The [uid](crate::Resource::uid) of the record's object, once one has been seen. Send it as
    /// a precondition if the API takes one.
    pub fn uid(&self) -> Option<&str> {
        self.uid.as_deref()
    }

    /// The key of the logical create that makes, or made, this object.
    pub fn request_key(&self) -> RequestKey {
        self.key
    }

    /// When this operation times out. The runtime enforces it; pass it on if the API takes one.
    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    /// The time left until the [deadline](Self::deadline).
    pub fn remaining(&self) -> Duration {
        self.deadline().saturating_duration_since(Instant::now())
    }

    /// Which attempt at this call this is, from 1. In `find`, it counts the creates sent.
    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    /// Records a state now, so that it is kept even if the handler then fails or is cut off.
    /// Call it between the calls of an `update` or `finish` that makes several.
    /// A [store](crate::Store) gets it when the handler ends.
    ///
    /// ```
    /// # use crudline::{Cx, Error};
    /// # async fn resize(_: u32) -> Result<u32, Error> { todo!() }
    /// # async fn restart() -> Result<(), Error> { todo!() }
    /// async fn update(size: u32, cx: &Cx<u32>) -> Result<(), Error> {
    ///     cx.save(resize(size).await?);
    ///     restart().await
    /// }
    /// ```
    pub fn save(&self, state: State) {
        self.remark(|remarks| remarks.saved = Some(state));
    }

    /// Says how far the object has got, for [events](crate::EventKind::Progress) and for the
    /// message of a failure. It is printed as given, so keep secrets out of it.
    ///
    /// ```
    /// # fn read(percent: u8, cx: &crudline::Cx<()>) {
    /// cx.progress(format_args!("copying, {percent}%"));
    /// # }
    /// ```
    pub fn progress(&self, line: impl fmt::Display) {
        let line = line.to_string();
        self.remark(|remarks| remarks.progress = Some(line.into()));
    }

    /// Tells the user something that doesn't stop the operation, even if the handler then fails.
    /// It becomes [an event](crate::EventKind::Warning), once in an operation however many polls
    /// repeat it. Make the first line a summary. Blank text is ignored.
    ///
    /// ```
    /// # fn read(version: &str, cx: &crudline::Cx<()>) {
    /// cx.warn(format_args!("Version {version} is retired\nUpgrade to keep getting fixes."));
    /// # }
    /// ```
    pub fn warn(&self, warning: impl fmt::Display) {
        let warning = warning.to_string();
        if !warning.trim().is_empty() {
            self.remark(|remarks| remarks.warnings.push(warning.trim().into()));
        }
    }

    /// Passes on the server's word on when to poll next. The last poll before the deadline is
    /// still made.
    ///
    /// ```
    /// # fn operation(seconds: u64, cx: &crudline::Cx<()>) {
    /// cx.poll_after(std::time::Duration::from_secs(seconds));
    /// # }
    /// ```
    pub fn poll_after(&self, wait: Duration) {
        self.remark(|remarks| remarks.poll_after = Some(wait));
    }

    /// The state last read, accepted or saved, in this operation or an earlier one.
    pub fn last_state(&self) -> Option<State>
    where
        State: Clone,
    {
        let remarks = self.remarks();
        let saved = remarks.as_ref().and_then(|remarks| remarks.saved.as_ref());
        saved.or(self.state.as_ref()).cloned()
    }

    /// An owned copy, for a host that runs each handler on another thread.
    /// [`join`](Self::join) it afterwards, however the handler ended.
    ///
    /// ```
    /// # use crudline::Cx;
    /// # use std::sync::Arc;
    /// async fn on_a_thread(handler: fn(&Cx<u32>), cx: &Cx<u32>) {
    ///     let fork = Arc::new(cx.fork());
    ///     let lent = Arc::clone(&fork);
    ///     let ending = tokio::task::spawn_blocking(move || handler(&lent)).await;
    ///     cx.join(&fork);
    /// }
    /// ```
    #[must_use]
    pub fn fork(&self) -> Self
    where
        State: Clone,
    {
        Self {
            uid: self.uid.clone(),
            state: self.last_state(),
            past: self.past.clone(),
            lookups: Arc::clone(self.lookups()).into(),
            remarks: Mutex::default(),
            ..*self
        }
    }

    /// Takes over whatever a handler [saved](Self::save) or said on a [`fork`](Self::fork).
    pub fn join(&self, fork: &Self) {
        let Some(newer) = fork.take_remarks() else {
            return;
        };
        self.remark(|own| {
            own.saved = newer.saved.or(own.saved.take());
            own.progress = newer.progress.or(own.progress.take());
            own.poll_after = newer.poll_after.or(own.poll_after);
            own.warnings.extend(newer.warnings);
            own.call_again |= newer.call_again;
        });
    }

    pub(crate) fn take_remarks(&self) -> Option<Box<Remarks<State>>> {
        self.remarks().take()
    }

    fn remark(&self, add: impl FnOnce(&mut Remarks<State>)) {
        add(self.remarks().get_or_insert_default());
    }

    // A panic under the lock, in `State::clone`, leaves the remarks whole.
    fn remarks(&self) -> MutexGuard<'_, Option<Box<Remarks<State>>>> {
        self.remarks.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<State> fmt::Debug for Cx<State> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cx")
            .field("op", &self.op)
            .field("request_key", &self.key)
            .field("deadline", &self.deadline())
            .field("attempt", &self.attempt())
            .finish_non_exhaustive()
    }
}
