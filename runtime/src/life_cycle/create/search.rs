//! Looking for the object of a create in doubt: by its request key, or else by its chosen ID or unique name.

use std::fmt::Display;

use super::Doubt;
use crate::calls::{AttemptError, Limit};
use crate::duration::Nanos;
use crate::failure::Cause;
use crate::life_cycle::Run;
use crate::life_cycle::primitives::Purpose;
use crate::life_cycle::primitives::call::{Find, Read, Which};
use crate::{Handler, Phase, Resource};

/// Why the object is searched for, which decides how soon the search may give up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Search {
    /// It may give up as soon as a resend is safe.
    BeforeResend,
    /// It may give up once the object is ruled out.
    UntilSure,
    /// The create is still in flight, so nothing rules its object out.
    BesideCreate,
}

pub(super) enum Sighting {
    /// The record now has its ID.
    Object,
    /// What was found may be an earlier attempt's object, which has failed and vanished.
    MayBeStale,
    Nothing,
}

impl<R: Resource> Run<'_, R> {
    /// Returns whether the object was found. In a create, it goes on into `grace`.
    pub(super) async fn search(&mut self, why: Search) -> Result<bool, Cause> {
        let shows_by = match (why, self.doubt) {
            (Search::BesideCreate, _) => Nanos::NEVER,
            (_, Doubt::Open { shows_by, .. }) => shows_by,
            _ => Nanos::ZERO,
        };
        let misses_needed = match R::CAPABILITIES.has_find() {
            true => 1,
            false => self.reads_to_prove_absence(),
        };
        let mut misses = 0;
        loop {
            let answer = self.search_once(why).await?;
            let may_resend = why == Search::BeforeResend && self.may_send();
            let due = match answer {
                Ok(Sighting::Object) => return Ok(true),
                Ok(Sighting::MayBeStale) => {
                    misses = 0;
                    self.next_search()
                }
                Ok(Sighting::Nothing) => {
                    misses += 1;
                    let is_too_early = self.calls.last_began < shows_by;
                    if !is_too_early && misses >= misses_needed {
                        self.rule_out();
                        return Ok(false);
                    } else if may_resend {
                        return Ok(false);
                    } else if is_too_early {
                        self.next_search().min(shows_by)
                    } else {
                        self.calls.now() + self.settings().poll_min
                    }
                }
                Err(attempt_error) => match self.calls.retry_due(attempt_error) {
                    Ok(due) => due,
                    Err(cause) if may_resend => {
                        self.calls.set_aside(cause);
                        return Ok(false);
                    }
                    Err(cause) => return Err(cause),
                },
            };
            self.pause_for_poll(due, Limit::Grace).await?;
        }
    }

    fn next_search(&mut self) -> Nanos {
        self.calls.budget.poll_at(self.calls.waiting_since, None)
    }

    async fn search_once(&mut self, why: Search) -> Result<Result<Sighting, AttemptError>, Cause> {
        self.pause_until(self.calls.now(), Limit::Grace).await?;
        if why != Search::BesideCreate {
            self.calls.phase = Phase::Finding;
        }
        match R::CAPABILITIES.has_find() {
            true => self.search_by_key().await,
            false if R::CAPABILITIES.has_unique_name() => self.search_by_unique_name().await,
            false => self.search_by_name().await,
        }
    }

    async fn search_by_key(&mut self) -> Result<Result<Sighting, AttemptError>, Cause> {
        let mut ids = match self.attempt(Find, Limit::Grace).await? {
            Ok(ids) => ids,
            Err(attempt_error) => return Ok(Err(attempt_error)),
        };
        if !ids.is_empty() && self.may_show_the_past() {
            return Ok(Ok(Sighting::MayBeStale));
        }
        refuse_several(&ids)?;
        Ok(Ok(ids.pop().map_or(Sighting::Nothing, |id| {
            self.learn_id(id, Handler::Find);
            Sighting::Object
        })))
    }

    /// The name was free before the create, so what has it now is the create's object.
    async fn search_by_name(&mut self) -> Result<Result<Sighting, AttemptError>, Cause> {
        let read = Read {
            which: Which::Tentative,
            purpose: Purpose::Explain,
            compare: false,
        };
        let answer = self.attempt(read, Limit::Grace).await?;
        Ok(answer.map(
            |status| match status.split().zip(self.record.tentative_id.clone()) {
                None => Sighting::Nothing,
                Some(_) if self.may_show_the_past() => Sighting::MayBeStale,
                Some(((condition, seen), id)) => {
                    self.note_sighting(condition, seen);
                    self.learn_id(id, Handler::Read);
                    Sighting::Object
                }
            },
        ))
    }

    /// Asks `find` whether a create that was sent again has made a second object. Of two runners
    /// that both resent, the later one sees both objects once it sees its own.
    pub(super) async fn recount(&mut self) -> Result<(), Cause> {
        self.calls.phase = Phase::Finding;
        loop {
            let mut ids = self.retry(Find).await?;
            let own = self.record.id().map(ToString::to_string);
            let has_caught_up = ids.iter().any(|id| Some(id.to_string()) == own);
            let (began, lag_ends) = (self.calls.last_began, self.absence_credible_at());
            // A search that still lags may list our own object under the ID that it had before a rename.
            if began >= lag_ends {
                ids.extend(self.record.id.clone());
            }
            refuse_several(&ids)?;
            if has_caught_up || began >= lag_ends.min(self.calls.budget.last_call_at) {
                self.record.progress.resent = false;
                return Ok(());
            }
            self.pause().await?;
        }
    }
}

/// A paged listing may show one object twice, so only different IDs count.
fn refuse_several(ids: &[impl Display]) -> Result<(), Cause> {
    let mut names: Vec<String> = ids.iter().map(ToString::to_string).collect();
    names.sort();
    names.dedup();
    match names.len() {
        0 | 1 => Ok(()),
        _ => Err(Cause::SeveralMatches(names.into())),
    }
}
