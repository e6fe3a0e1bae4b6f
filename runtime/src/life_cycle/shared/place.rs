//! An object remembers where it was made. Anywhere else, its absence is not believed and nothing
//! is written.

use crate::calls::ask;
use crate::failure::Cause;
use crate::life_cycle::Run;
use crate::life_cycle::create::Doubt;
use crate::life_cycle::primitives::Purpose;
use crate::life_cycle::primitives::call::{Read, Which};
use crate::{Handler, Phase, Resource};

impl<R: Resource> Run<'_, R> {
    /// Whether the record is of an object, or of a create in doubt, in another place. If it is
    /// not, it gets this place's fingerprint.
    pub fn is_from_elsewhere(&mut self) -> bool {
        let Some(place) = &self.job.options.place else {
            return false;
        };
        let is_new = self.record.id.is_none() && self.doubt == Doubt::Nothing;
        match self.record.progress.place() {
            Some(made_in) if !is_new && !place.includes(made_in) => return true,
            // One that was stored without a fingerprint gets it when its object is seen.
            None if !is_new => {}
            _ => self.note_place(),
        }
        false
    }

    pub fn note_place(&mut self) {
        let here = self
            .job
            .options
            .place
            .as_ref()
            .map(|place| place.fingerprint());
        if here.is_some() && self.record.progress.place() != here {
            self.record.progress.place = here.map(Into::into);
        }
    }

    /// The object counts as here if a read proves it to be the same. If the user has confirmed a
    /// move, it is enough that the read finds it, and shows nothing against that.
    pub async fn prove_to_be_here(&mut self) -> Result<(), Cause> {
        let (place, made_in) = (
            self.job.options.place.as_ref(),
            self.record.progress.place(),
        );
        let is_confirmed = place
            .zip(made_in)
            .is_some_and(|(here, made_in)| here.is_said_to_replace(made_in));
        // Where the author has named no place, only some setting has changed, which may be harmless.
        let may_be_harmless =
            place.is_some_and(|here| !here.is_named()) && self.record.state.is_some();
        if is_confirmed && self.record.id.is_none() {
            self.note_place();
            return Ok(());
        }
        if self.record.id.is_none() || !(is_confirmed || may_be_harmless) {
            return Err(Cause::Elsewhere);
        }
        self.calls.phase = Phase::Reading;
        let read = Read {
            which: Which::Own,
            purpose: Purpose::Explain,
            compare: false,
        };
        let seen = self.retry(read).await?.split().map(|(_, seen)| seen);
        let (resource, own_uid) = (self.job.resource, self.record.progress.uid());
        let is_proof = || {
            let (known, seen) = (self.record.state(), seen.as_ref()?);
            let has_stable_value = |known| resource.has_same_stable_value(known, &seen.state);
            let is_same = match own_uid.zip(seen.uid.as_deref()) {
                Some((own, seen)) => own == seen,
                None => is_confirmed || known.is_some_and(has_stable_value),
            };
            let agrees = known.and_then(|known| resource.same_arguments(known, &seen.state));
            Some(is_same && agrees != Some(false))
        };
        if ask(Handler::Uid, is_proof).map_err(Cause::Panicked)? != Some(true) {
            return Err(Cause::Elsewhere);
        }
        self.note_place();
        Ok(())
    }
}
