//! Lets an update end on an echo, and never on a value that it has yet to change.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::schema::echo::{Baseline, Echo, Echoes};
use crate::schema::{Schema, Type};
use crate::value::Value;

/// Follows the reads of one update.
pub(crate) struct Settling {
    ty: Type,
    written: Value,
    baseline: Baseline,
    moved: Mutex<Moved>,
}

/// The echoes with new values in the last two reads.
#[derive(Default)]
struct Moved {
    previous: BTreeSet<Echo>,
    latest: BTreeSet<Echo>,
}

impl Settling {
    pub fn new(ty: &Type, stored: &Value, echoes: &Echoes, written: &Value) -> Self {
        Self {
            ty: ty.clone(),
            written: written.clone(),
            baseline: Baseline::new(ty, stored, echoes),
            moved: Mutex::default(),
        }
    }

    pub fn saw_read(&self, seen: &Value) {
        let latest = self.baseline.moved(&self.ty, &self.written, seen);
        let mut moved = self.moved();
        moved.previous = std::mem::replace(&mut moved.latest, latest);
    }

    /// The write's own reply needs no second read to bear it out.
    pub fn saw_reply(&self, seen: &Value) {
        let latest = self.baseline.moved(&self.ty, &self.written, seen);
        let previous = latest.clone();
        *self.moved() = Moved { previous, latest };
    }

    /// Asks the author's `settled` about `spec`, and then about the spec as `seen` spells it.
    pub fn is_settled<Spec: Schema>(
        &self,
        spec: &Spec,
        seen: &Value,
        settled: impl Fn(&Spec) -> bool,
    ) -> bool {
        if self.awaits_second_read(seen) {
            return false;
        }
        settled(spec) || {
            let respelt = self
                .baseline
                .respell(&self.ty, &self.written, seen, &self.confirmed());
            respelt != self.written && Spec::from_value(&respelt).is_ok_and(|spec| settled(&spec))
        }
    }

    /// What to remember, given the update's last state.
    pub fn echoes(&self, earlier: &Echoes, seen: &Value) -> Echoes {
        let confirmed = self.confirmed();
        earlier.learn(&self.ty, self.written.clone(), seen, |echo| {
            self.baseline.expects(echo) || confirmed.contains(echo)
        })
    }

    /// A value that differs in every read would never be confirmed, so each place gets one chance.
    fn awaits_second_read(&self, seen: &Value) -> bool {
        let now = self.baseline.moved(&self.ty, &self.written, seen);
        let moved = self.moved();
        let places: BTreeSet<_> = moved.previous.iter().map(|echo| &echo.place).collect();
        now.iter().any(|echo| !places.contains(&echo.place))
    }

    fn confirmed(&self) -> BTreeSet<Echo> {
        let moved = self.moved();
        &moved.previous & &moved.latest
    }

    fn moved(&self) -> MutexGuard<'_, Moved> {
        self.moved.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
