use std::fmt;

use crate::{Failure, FailureKind, Record};

/// A failed create, with the record of whatever it left behind.
///
/// This is deliberately not a [`std::error::Error`], so `?` cannot throw the only reference to a
/// remote object away. Take the record out first, with [`keep`](Self::keep) or
/// [`into_parts`](Self::into_parts):
///
/// ```
/// use crudline::{Record, Resource, Runner};
///
/// async fn provision<R: Resource>(
///     runner: &Runner<R>,
///     spec: &R::Spec,
///     records: &mut Vec<Record<R::Id, R::State>>,
/// ) -> Result<(), Box<dyn std::error::Error>> {
///     let record = runner.create(spec).await.map_err(|failure| failure.keep(records))?;
///     records.push(record);
///     Ok(())
/// }
/// ```
///
/// ```compile_fail,E0277
/// use crudline::{Resource, Runner};
///
/// async fn leak<R: Resource + 'static>(
///     runner: &Runner<R>,
///     spec: &R::Spec,
/// ) -> Result<(), Box<dyn std::error::Error>> {
///     let record = runner.create(spec).await?;
///     Ok(())
/// }
/// ```
#[must_use = "it may hold the only reference to a remote object"]
pub struct CreateFailure<Id, State> {
    pub(crate) failure: Failure,
    pub(crate) record: Option<Box<Record<Id, State>>>,
}

impl<Id, State> CreateFailure<Id, State> {
    /// What exists remotely, or may, and must be kept. `None` means that nothing was made.
    pub fn record(&self) -> Option<&Record<Id, State>> {
        self.record.as_deref()
    }

    /// Why the create failed.
    pub fn failure(&self) -> &Failure {
        &self.failure
    }

    /// Short for `self.failure().kind()`.
    pub fn kind(&self) -> FailureKind {
        self.failure.kind()
    }

    /// Adds the record, if there is one, to `records`, and returns an error fit for `?`.
    pub fn keep(self, records: &mut impl Extend<Record<Id, State>>) -> Failure {
        let (record, failure) = self.into_parts();
        records.extend(record);
        failure
    }

    /// Separates the record from the error.
    ///
    /// ```
    /// # async fn example<R: crudline::Resource>(runner: crudline::Runner<R>, spec: &R::Spec) {
    /// let (record, failure) = match runner.create(spec).await {
    ///     Ok(record) => (Some(record), None),
    ///     Err(failure) => {
    ///         let (record, failure) = failure.into_parts();
    ///         (record, Some(failure))
    ///     }
    /// };
    /// # }
    /// ```
    #[must_use = "the record may be the only reference to a remote object"]
    pub fn into_parts(self) -> (Option<Record<Id, State>>, Failure) {
        (self.record.map(|record| *record), self.failure)
    }
}

impl<Id, State> fmt::Display for CreateFailure<Id, State> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.failure, f)
    }
}

impl<Id, State> fmt::Debug for CreateFailure<Id, State> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.failure, f)
    }
}
