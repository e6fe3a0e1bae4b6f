use std::panic::Location;
use std::sync::atomic::{AtomicBool, Ordering};

/// Something that a test has arranged, such as a fault. A test that never meets it proves nothing
/// about it, so dropping this before it has happened fails the test.
pub struct MustHappen {
    what: String,
    arranged_at: &'static Location<'static>,
    has_happened: AtomicBool,
}

impl MustHappen {
    #[track_caller]
    pub fn new(what: &str) -> Self {
        Self {
            what: what.to_owned(),
            arranged_at: Location::caller(),
            has_happened: AtomicBool::new(false),
        }
    }

    pub fn happened(&self) {
        self.has_happened.store(true, Ordering::Relaxed);
    }
}

impl Drop for MustHappen {
    fn drop(&mut self) {
        if !*self.has_happened.get_mut() && !std::thread::panicking() {
            let (what, place) = (&self.what, self.arranged_at);
            panic!("the test never met {what}, arranged at {place}");
        }
    }
}

#[tokio::test(start_paused = true)]
#[should_panic = "the test never met answer 1"]
async fn a_test_fails_if_a_scripted_answer_is_never_given() {
    let (api, runner) = super::plain();
    api.create.answers([super::accepted(), super::busy()]);
    let _ = runner.create(&1).await.unwrap();
}
