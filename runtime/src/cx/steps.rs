//! What `update` and `configure` need in order to make a change one step at a time.

use super::Cx;

/// What an update knows of the object as it was.
#[derive(Clone)]
pub(crate) struct PreviousState<State> {
    pub(crate) state: Option<State>,
    /// The arguments that the update is known to leave as they are.
    pub(crate) unchanged: Vec<&'static str>,
}

impl<State> Cx<State> {
    /// In `update` or `configure`, asks to be called again once this step is over, even if the
    /// object is `settled` by then. Ask before you send the step, in case its reply is lost.
    ///
    /// ```
    /// # use crudline::{Cx, Error};
    /// # async fn stop() -> Result<(), Error> { todo!() }
    /// # async fn resize(_: u32) -> Result<(), Error> { todo!() }
    /// # async fn start() -> Result<(), Error> { todo!() }
    /// #[derive(Clone)]
    /// struct Machine { size: u32, running: bool }
    ///
    /// async fn update(size: u32, cx: &Cx<Machine>) -> Result<(), Error> {
    ///     let (Some(now), Some(before)) = (cx.last_state(), cx.state_before()) else { return Ok(()) };
    ///     if now.size != size {
    ///         cx.call_again();
    ///         if now.running { stop().await } else { resize(size).await }
    ///     } else if before.running && !now.running {
    ///         start().await
    ///     } else {
    ///         Ok(())
    ///     }
    /// }
    /// ```
    pub fn call_again(&self) {
        self.remark(|remarks| remarks.call_again = true);
    }

    /// In `update` or `configure`, the state from before the first step, also if that was in an
    /// earlier run.
    pub fn state_before(&self) -> Option<State>
    where
        State: Clone,
    {
        let past = self.past.as_ref().and_then(|past| past.state.as_ref());
        past.or(self.state.as_ref()).cloned()
    }

    /// In `update`, whether the update changes the argument with this name. It is false only if
    /// the resource's schema has that argument, and it is known to stay as it is.
    ///
    /// ```
    /// # use crudline::{Cx, Op};
    /// let cx = Cx::<()>::for_test(Op::Update, std::time::Duration::from_secs(60)).with_unchanged(["size"]);
    /// assert!(cx.changes("password") && !cx.changes("size"));
    /// ```
    pub fn changes(&self, argument: &str) -> bool {
        (self.past.as_ref()).is_none_or(|past| !past.unchanged.contains(&argument))
    }

    /// Sets the [state from before the update](Self::state_before).
    #[must_use]
    pub fn with_state_before(mut self, state: State) -> Self {
        self.past_mut().state = Some(state);
        self
    }

    /// Sets the arguments that the update doesn't [change](Self::changes).
    #[must_use]
    pub fn with_unchanged(mut self, arguments: impl IntoIterator<Item = &'static str>) -> Self {
        self.past_mut().unchanged = arguments.into_iter().collect();
        self
    }

    fn past_mut(&mut self) -> &mut PreviousState<State> {
        self.past.get_or_insert_with(|| {
            let unchanged = Vec::new();
            Box::new(PreviousState {
                state: None,
                unchanged,
            })
        })
    }
}
