//! Loops that wait, and calls that block.

use super::{assert_accepted, assert_refused, create, errors, helper, read};

const POLL: &str = "loop { if get().await?.done { break } sleep(d).await }";

fn update(body: &str) -> String {
    format!(
        "async fn update(&self, id: &Id, spec: &Spec) -> Result<Done<State>, Error> {{ {body} }}"
    )
}

fn configure(body: &str) -> String {
    format!(
        "async fn configure(&self, id: &Id, spec: &Spec, state: &State) -> Result<(), Error> {{ {body} }}"
    )
}

#[test]
fn bodies_are_read_in_every_spelling() {
    for (body, count) in [
        ("loop { if ready { break } sleep(d).await }", 1),
        ("'wait: for _ in 0..9 { time::sleep_until(t).await; }", 1),
        ("while let Job { done: false } = job { sleep(d).await }", 1),
        ("for Job { id } in jobs { loop { sleep(d).await } }", 1),
        ("loop { thread::sleep(d) }", 1),
        ("if a || b { thread::sleep(d) }", 1),
        ("if !(a | b) { block_on(f) }", 1),
        ("let f = |x| x; thread::sleep(d); block_on(g)", 2),
        (
            "while match job() { Done => false, _ => true } { sleep(d).await }",
            1,
        ),
        ("let mut t = interval(d); loop { t.tick().await; }", 1),
        ("timeout(d, async { loop { sleep(d).await } }).await", 1),
        ("let id = async { loop { sleep(d).await } }.await;", 1),
        ("use std::thread::sleep; sleep(d);", 1),
        ("call().await; sleep(Duration::from_secs(1));", 1),
        ("sleep(Duration::from_secs(1)).await;", 0),
        ("let pause = sleep(Duration::from_secs(1)); pause.await", 0),
        ("sleep(machine);", 0),
        ("for vm in vms { machines::sleep(vm).await; }", 0),
        ("for _ in 0..9 { simulation.tick().await }", 0),
        ("for x in { sleep(d).await; xs } { call(x).await }", 0),
        (
            "let beat = async { loop { sleep(d).await } }; spawn(beat);",
            0,
        ),
        (
            "let beat = async move { loop { sleep(d).await } }; spawn(beat);",
            0,
        ),
        ("#[cfg(test)] thread::sleep(d); call().await", 0),
        ("job.block_on(\"network\").send().await", 0),
        ("for x in xs { call(x).await } sleep(d).await", 0),
        ("let f: &dyn for<'a> Fn(&'a u8) = &g; { sleep(d).await }", 0),
        ("cx.blocking(|| { thread::sleep(d); block_on(f) }).await", 0),
        ("run(1, |a, b| { thread::sleep(a + b) })", 0),
        ("off_thread! { thread::sleep(d) }", 0),
        ("request.with_operation(name).send().await", 0),
    ] {
        assert_eq!(errors("retain", &create(body)).len(), count, "{body}");
    }
}

#[test]
fn waiting_in_update_or_configure_leads_to_steps() {
    for handler in [update, configure] {
        for body in [POLL, "put().await?; thread::sleep(d); Ok(())"] {
            assert_refused("retain", &handler(body), "send one step and return");
        }
    }
}

#[test]
fn helpers_are_followed() {
    let nested = helper("outer", "Self::inner(self, cx).await");
    for (functions, expected) in [
        (
            [create("self.inner(cx).await"), helper("inner", POLL)],
            "waits inside `create`",
        ),
        (
            [update("self.outer(cx).await"), helper("inner", POLL)],
            "`#[resource(allow(polling))]` on `inner`",
        ),
        (
            [
                update("loop { self.outer(cx).await?; }"),
                helper("inner", "sleep(d).await"),
            ],
            "`#[resource(allow(polling))]` on `update`",
        ),
        (
            [
                update("timeout(d, self.inner(cx)).await?"),
                helper("inner", POLL),
            ],
            "waits inside `update`",
        ),
        (
            [
                read("self.pause()"),
                "fn pause(&self) { thread::sleep(d) }".into(),
            ],
            "interrupt `read`",
        ),
        (
            [
                create("cx.lookup(self.inner(cx)).await?"),
                helper("inner", "block_on(f)"),
            ],
            "`block_on` blocks",
        ),
    ] {
        assert_refused("retain", &(functions.concat() + &nested), expected);
    }
}

#[test]
fn a_mistake_in_a_shared_helper_is_one_error() {
    let call = "self.pause(cx).await";
    let functions = [
        create(call),
        read(call),
        update(call),
        helper("pause", "thread::sleep(d)"),
    ];
    assert_refused("retain", &functions.concat(), "blocks the thread");
}

#[test]
fn a_helper_that_runs_elsewhere_or_is_allowed_may_wait() {
    let allow = "#[resource(allow(polling))]";
    for functions in [
        update("spawn(self.wait(cx)); put().await") + &helper("wait", POLL),
        update("self.wait(cx).await") + allow + &helper("wait", POLL),
        allow.to_owned() + &update("self.wait(cx).await") + &helper("wait", POLL),
        update("cx.blocking(|| Self::pause()).await") + "fn pause() { thread::sleep(d) }",
    ] {
        assert_accepted("retain", &functions);
    }
}

#[test]
fn a_write_through_spawn_blocking_leads_to_the_context() {
    let body = "tokio::task::spawn_blocking(move || put()).await.map_err(Error::fatal)?";
    for handler in [create, update, configure] {
        assert_refused("retain", &handler(body), "`cx.blocking(");
        assert_accepted(
            "retain",
            &format!("#[resource(allow(spawn_blocking))] {}", handler(body)),
        );
    }
    assert_accepted("retain", &read(body));
    assert_accepted(
        "retain",
        &create(&format!(
            "cx.lookup(async {{ {body} }}).await?; post().await"
        )),
    );
}
