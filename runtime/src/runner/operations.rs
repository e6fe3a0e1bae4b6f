//! The operations, one call each.

use super::Runner;
use crate::life_cycle::{self, Found, Goal, Job, Start};
use crate::record::Creation;
use crate::{Condition, CreateFailure, Failure, Op, Record, RequestKey, Resource, Store};

impl<R: Resource, S: Store<R::Id, R::State>> Runner<R, S> {
    /// Creates an object, waits until it is ready, and runs `configure` and `finish`.
    ///
    /// # Errors
    ///
    /// The failure carries the record of whatever exists or may exist. Keep that record, and
    /// [`resume`](Self::resume) or [`delete`](Self::delete) it.
    ///
    /// # Examples
    ///
    /// ```
    /// # async fn example<R: crudline::Resource>(runner: crudline::Runner<R>, spec: &R::Spec) {
    /// let mut records = Vec::new();
    /// match runner.create(spec).await {
    ///     Ok(record) => records.push(record),
    ///     Err(failure) => eprintln!("{}", failure.keep(&mut records)),
    /// }
    /// # }
    /// ```
    pub async fn create(
        &self,
        spec: &R::Spec,
    ) -> Result<Record<R::Id, R::State>, CreateFailure<R::Id, R::State>> {
        let mut record = Record::unsent();
        match self
            .run(Goal::Create, Start::Anew, Some(spec), &mut record)
            .await
        {
            Ok(_) => Ok(record),
            Err(failure) => Err(CreateFailure {
                failure,
                record: (!record.is_gone()).then(|| Box::new(record)),
            }),
        }
    }

    /// Refreshes a record, without waiting for the object to become ready.
    ///
    /// [`Gone`](Condition::Gone) means that the record can be dropped. Soon after a create, that
    /// answer takes up to `consistency`. A failed object is no error here.
    ///
    /// # Errors
    ///
    /// If no read succeeds in time. The record keeps its last state.
    ///
    /// # Examples
    ///
    /// ```
    /// # use crudline::{Condition, Failure, Record, Resource, Runner};
    /// async fn refresh<R: Resource>(
    ///     runner: &Runner<R>,
    ///     slot: &mut Option<Record<R::Id, R::State>>,
    /// ) -> Result<(), Failure> {
    ///     if let Some(record) = slot && runner.read(record).await? == Condition::Gone {
    ///         *slot = None;
    ///     }
    ///     Ok(())
    /// }
    /// ```
    pub async fn read(&self, record: &mut Record<R::Id, R::State>) -> Result<Condition, Failure> {
        self.run(Goal::Refresh, Start::Anew, None, record).await?;
        Ok(record.condition.clone().unwrap_or(Condition::Pending))
    }

    /// As [`read`](Self::read), for a resource whose `find` needs the spec.
    ///
    /// # Errors
    ///
    /// As for `read`.
    pub async fn read_with(
        &self,
        record: &mut Record<R::Id, R::State>,
        spec: &R::Spec,
    ) -> Result<Condition, Failure> {
        self.run(Goal::Refresh, Start::Anew, Some(spec), record)
            .await?;
        Ok(record.condition.clone().unwrap_or(Condition::Pending))
    }

    /// Changes an object, and waits until it is ready and `settled`.
    ///
    /// Some changes, such as a new password, don't show in a read, so the object looks settled from
    /// the start. It is then watched for `consistency`, in case the API starts the work late.
    ///
    /// An unfinished operation is waited for first, for at most half the timeout.
    ///
    /// # Errors
    ///
    /// The record then holds what was saved or observed, never what was merely asked for.
    pub async fn update(
        &self,
        record: &mut Record<R::Id, R::State>,
        spec: &R::Spec,
    ) -> Result<(), Failure> {
        self.run(Goal::Update, Start::Anew, Some(spec), record)
            .await
            .map(drop)
    }

    /// Deletes an object, and waits until it is gone. Deleting what is gone succeeds.
    ///
    /// An unfinished operation is waited for first, for at most half the timeout, and an unfinished
    /// update is given up. A resource with `retain` makes no call: its record is only removed from
    /// the store.
    ///
    /// # Errors
    ///
    /// The object may then still exist, so keep the record. A delete that the API refused outright
    /// is not left [unfinished](Record::unfinished).
    pub async fn delete(&self, record: &mut Record<R::Id, R::State>) -> Result<(), Failure> {
        self.run(Goal::Delete, Start::Anew, None, record)
            .await
            .map(drop)
    }

    /// As [`delete`](Self::delete), for a resource whose `delete`, `find` or `lock` needs the spec.
    ///
    /// # Errors
    ///
    /// As for `delete`.
    pub async fn delete_with(
        &self,
        record: &mut Record<R::Id, R::State>,
        spec: &R::Spec,
    ) -> Result<(), Failure> {
        self.run(Goal::Delete, Start::Anew, Some(spec), record)
            .await
            .map(drop)
    }

    /// Gives a record up: removes it from the store, and makes no call. Any object stays. It is
    /// the way out of a create in doubt that nothing can settle, once a person has looked.
    ///
    /// # Errors
    ///
    /// If the store fails. Otherwise, drop the record.
    ///
    /// # Examples
    ///
    /// ```
    /// # use crudline::{Failure, Record, Resource, Runner};
    /// # async fn example<R: Resource>(runner: Runner<R>, mut slot: Option<Record<R::Id, R::State>>) -> Result<(), Failure> {
    /// if let Some(record) = &mut slot {
    ///     runner.abandon(record).await?;
    ///     slot = None;
    /// }
    /// # Ok(()) }
    /// ```
    pub async fn abandon(&self, record: &mut Record<R::Id, R::State>) -> Result<(), Failure> {
        self.run(Goal::Abandon, Start::Anew, None, record)
            .await
            .map(drop)
    }

    /// Carries on with the record's [unfinished](Record::unfinished) operation, if it has one,
    /// under a new deadline. Pass the spec that the operation began with. If it may have
    /// been edited since, use [`converge`](Self::converge).
    ///
    /// What the API accepted is not sent again. A create in doubt keeps its request key, and is
    /// resent only where that cannot make a duplicate.
    ///
    /// # Errors
    ///
    /// As for the operation itself. The record can be resumed again.
    ///
    /// # Examples
    ///
    /// ```
    /// # use crudline::{Record, Resource, Runner};
    /// async fn start_up<R: Resource>(
    ///     runner: &Runner<R>,
    ///     stored: &mut [(Record<R::Id, R::State>, &R::Spec)],
    /// ) {
    ///     for (record, spec) in stored {
    ///         if let Err(failure) = runner.resume(record, spec).await {
    ///             eprintln!("{failure}");
    ///         }
    ///     }
    /// }
    /// ```
    pub async fn resume(
        &self,
        record: &mut Record<R::Id, R::State>,
        spec: &R::Spec,
    ) -> Result<(), Failure> {
        let goal = match record.unfinished() {
            Some(Op::Create) => Goal::Create,
            Some(Op::Update) => Goal::Update,
            Some(Op::Delete) => Goal::Delete,
            _ => return Ok(()),
        };
        self.run(goal, Start::Resume, Some(spec), record)
            .await
            .map(drop)
    }

    /// As [`resume`](Self::resume), but only for an [unfinished create](crate::Progress::is_creating).
    /// The object is wanted after all, so an unfinished delete is given up.
    ///
    /// # Errors
    ///
    /// As for a create. The record can be resumed again.
    pub async fn resume_create(
        &self,
        record: &mut Record<R::Id, R::State>,
        spec: &R::Spec,
    ) -> Result<(), Failure> {
        if !record.progress.is_creating() {
            return Ok(());
        }
        self.run(Goal::Create, Start::Resume, Some(spec), record)
            .await
            .map(drop)
    }

    /// Takes over an existing object by its ID, as an import does, under the read timeout.
    ///
    /// `finish` runs if the object is ready. Otherwise that is left for [`resume`](Self::resume).
    ///
    /// # Errors
    ///
    /// If the object does not exist or cannot be read. Nothing is stored then.
    ///
    /// # Examples
    ///
    /// ```
    /// # async fn import<R: crudline::Resource<Id = String>>(runner: crudline::Runner<R>) -> Result<(), crudline::Failure> {
    /// # let mut records = Vec::new();
    /// records.push(runner.adopt("cluster-7".into()).await?);
    /// # Ok(()) }
    /// ```
    pub async fn adopt(&self, id: R::Id) -> Result<Record<R::Id, R::State>, Failure> {
        self.take_over(Some(id), None).await
    }

    /// As [`adopt`](Self::adopt), with the ID that the resource's `import` handler makes of what a
    /// user typed.
    ///
    /// # Errors
    ///
    /// As for `adopt`, or if the resource [has no `import`](crate::Capabilities::has_import).
    pub async fn import(&self, text: &str) -> Result<Record<R::Id, R::State>, Failure> {
        self.take_over(None, Some(text)).await
    }

    async fn take_over(
        &self,
        id: Option<R::Id>,
        import: Option<&str>,
    ) -> Result<Record<R::Id, R::State>, Failure> {
        let only_finish = R::CAPABILITIES.has_finish().then_some(Creation::Configured);
        let mut record = Record {
            id,
            ..Record::blank(RequestKey::random(), only_finish)
        };
        let job = Job {
            import,
            ..self.job(Goal::Adopt, Start::Anew, None)
        };
        life_cycle::run(job, &mut record).await?;
        Ok(record)
    }

    pub(super) fn run<'a>(
        &'a self,
        goal: Goal,
        start: Start<'a>,
        spec: Option<&'a R::Spec>,
        record: &'a mut Record<R::Id, R::State>,
    ) -> impl Future<Output = Result<Found, Failure>> + Send {
        life_cycle::run(self.job(goal, start, spec), record)
    }

    fn job<'a>(&'a self, goal: Goal, start: Start<'a>, spec: Option<&'a R::Spec>) -> Job<'a, R> {
        Job {
            goal,
            start,
            resource: &self.resource,
            spec,
            import: None,
            options: &self.options,
            store: self.store.as_ref().map(|store| store as _),
            batches: self.batches.as_deref(),
        }
    }
}
