//! Decides when the error of a call that keeps failing is worth showing on its resource.

use std::time::Duration;

use crudline::Handler;
use tokio::time::Instant;

/// Fewer failures in a row are an API's ordinary noise.
const FAILURES_TO_SHOW: u32 = 3;
/// Before a wait this long, one failure is enough.
const LONG_WAIT: Duration = Duration::from_secs(10);
/// An error may differ each time, as by a request's ID, and each new text costs a write.
const BETWEEN_TEXTS: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct FailingCalls {
    /// The handler that was called last, unless that call has failed.
    called: Option<Handler>,
    /// The handler that failed last, and how many failures there have been in a row.
    failed: Option<(Handler, u32)>,
    shown: Option<(String, Instant)>,
}

impl FailingCalls {
    /// What the resource is to show.
    pub fn cause(&self) -> Option<&str> {
        self.shown.as_ref().map(|(text, _)| text.as_str())
    }

    /// A call begins. If no failure has been reported since the one before, that has succeeded.
    pub fn note_call(&mut self, handler: Handler) {
        if self.called.is_some() && self.called == self.failed.map(|(handler, _)| handler) {
            *self = Self::default();
        }
        self.called = Some(handler);
    }

    pub fn note_failure(&mut self, handler: Handler, error: &str, wait: Duration) {
        let count = self.failed.map_or(0, |(_, count)| count).saturating_add(1);
        (self.called, self.failed) = (None, Some((handler, count)));
        let is_due = match &self.shown {
            Some((_, since)) => since.elapsed() >= BETWEEN_TEXTS,
            None => count >= FAILURES_TO_SHOW || wait >= LONG_WAIT,
        };
        if is_due {
            let text = format!(
                "`{handler}` failed: {}. It is tried again.",
                error.trim_end_matches('.')
            );
            self.shown = Some((text, Instant::now()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fail(calls: &mut FailingCalls, handler: Handler, error: &str) {
        calls.note_call(handler);
        calls.note_failure(handler, error, Duration::from_secs(1));
    }

    #[tokio::test(start_paused = true)]
    async fn the_third_failure_shows_and_its_text_changes_once_a_minute_until_a_success() {
        let mut calls = FailingCalls::default();
        for (error, shown) in [
            ("one", None),
            ("two", None),
            ("three", Some(true)),
            ("four", Some(true)),
        ] {
            fail(&mut calls, Handler::Read, error);
            assert_eq!(calls.cause().map(|text| text.contains("three")), shown);
        }
        tokio::time::advance(BETWEEN_TEXTS).await;
        fail(&mut calls, Handler::Read, "five");
        assert!(calls.cause().unwrap().contains("five"));

        calls.note_call(Handler::Read);
        calls.note_call(Handler::Read);
        assert_eq!(calls.cause(), None);
    }

    #[test]
    fn a_search_between_failed_creates_does_not_hide_them() {
        let mut calls = FailingCalls::default();
        for _ in 0..3 {
            fail(&mut calls, Handler::Create, "503");
            calls.note_call(Handler::Find);
        }
        assert!(calls.cause().is_some());
    }

    #[test]
    fn one_failure_shows_before_a_long_wait() {
        let mut calls = FailingCalls::default();
        calls.note_failure(Handler::Create, "429", Duration::from_secs(600));
        assert!(calls.cause().is_some());
    }
}
