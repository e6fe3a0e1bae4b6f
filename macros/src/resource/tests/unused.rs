//! Timeouts, keys and handlers that nothing uses.

use super::{assert_accepted, assert_refused, create, helper, read};

const DELETE_TIMEOUT: &str = r#"timeouts(delete = "1m")"#;

fn delete(body: &str) -> String {
    format!("async fn delete(&self, id: &Id) -> Result<(), Error> {{ {body} }}")
}

fn find(body: &str) -> String {
    format!(
        "async fn find(&self, key: &RequestKey, cx: &Cx<State>) -> Result<Vec<Id>, Error> {{ {body} }}"
    )
}

#[test]
fn a_handler_that_does_nothing_is_known_in_every_spelling() {
    let helpers = helper("note", r#"info!("kept"); Ok(Reply)"#) + &helper("send", "call().await");
    for body in [
        "return Ok(())",
        "return Ok(());",
        "{ ::core::result::Result::Ok(()) }",
        "Ok::<(), Error>(())",
        "let _ = id; let _ = (self, cx); Ok(())",
        r#"tracing::warn!(id = id.as_str(), "left in place"); Ok(())"#,
        r#"cx.warn(format!("{id} is left in place")); Ok(())"#,
        "self.note(cx).await?; Ok(())",
    ] {
        assert_refused(DELETE_TIMEOUT, &(delete(body) + &helpers), "is never used");
    }
    for body in [
        "let _ = call(id); Ok(())",
        "let _ = { call(id).await }; Ok(())",
        "call(id).await.or(Ok(()))",
        "Ok(call(id).await?)",
        "fs::remove_file(id)?; Ok(())",
        "call!(id); Ok(())",
        r#"info!("{}", call(id).await?); Ok(())"#,
        "self.send(cx).await?; Ok(())",
        "todo!()",
    ] {
        assert_accepted(DELETE_TIMEOUT, &(delete(body) + &helpers));
    }
}

#[test]
fn a_create_that_sends_nothing_uses_its_timeout_if_read_waits() {
    let (settings, create) = (
        r#"timeouts(create = "1m"), retain"#,
        create("Ok(spec.id.clone())"),
    );
    assert_accepted(settings, &(read("get(id).await") + &create));
    assert_refused(
        settings,
        &(read("Ok(Status::Ready(State))") + &create),
        "makes no call",
    );
}

#[test]
fn a_create_must_send_the_key_that_is_relied_on() {
    let helpers =
        helper("keyed", "post(cx.request_key()).await") + &helper("unkeyed", "post().await");
    for (settings, find) in [
        ("retain, idempotent_create", String::new()),
        ("retain", find("search(key).await")),
    ] {
        let block = |body| create(body) + &helpers + &find;
        for body in [
            "post().await",
            "let _ = cx; post().await",
            r#"cx.progress("posting"); post().await"#,
            r#"info!("{}", cx.request_key()); post().await"#,
            "self.unkeyed(cx).await",
        ] {
            assert_refused(settings, &block(body), "never uses `cx.request_key()`");
        }
        for body in [
            "post(json!({ KEY: cx.request_key() })).await",
            "self.api.post(spec, cx).await",
            "self.keyed(cx).await",
            "todo!()",
        ] {
            assert_accepted(settings, &block(body));
        }
    }
}

#[test]
fn find_must_search_for_the_key() {
    let helpers =
        "async fn all(&self, _key: &RequestKey) -> Result<Vec<Id>, Error> { list().await }";
    for body in [
        "list().await",
        "self.all(key).await",
        r#"debug!("{key}"); list().await"#,
    ] {
        assert_refused("retain", &(find(body) + helpers), "ignores the request key");
    }
    for body in [
        r#"get(format!("?label={key}")).await"#,
        "search(cx.request_key()).await",
        "search(key.to_string()).await",
    ] {
        assert_accepted("retain", &(find(body) + helpers));
    }
}

#[test]
fn a_batched_read_may_not_ask_its_context_in_a_helper() {
    let functions = read("self.kept(cx).await")
        + &helper("kept", "get(cx.last_state()).await")
        + "async fn read_many(&self, ids: &[Id]) -> Result<Vec<(Id, Status<State>)>, Error> { todo!() }";
    assert_refused("retain, batch = 9", &functions, "`cx.last_state()`");
}

#[test]
fn the_shortest_wait_must_fit_in_some_timeout() {
    for name in ["poll", "backoff"] {
        let settings = |min| format!(r#"retain, timeouts(create = "1h"), {name}(min = "{min}")"#);
        assert_accepted(&settings("30m"), "");
        assert_refused(&settings("1h"), "", "is never reached");
    }
}

#[test]
fn an_operation_handler_needs_a_reply_to_poll() {
    let operation =
        "async fn operation(&self, it: &Operation) -> Result<OperationStatus, Error> { todo!() }";
    let block = |reply, body| {
        format!("async fn create(&self, spec: &Spec) -> {reply} {{ {body} }} {operation}")
            + "fn accept(it: Reply) -> Accepted<Id, State> { Accepted::new(it.id).with_operation(it.job) }"
    };
    let accepted = "Result<Accepted<Id, State>, Error>";
    for (reply, body) in [
        ("Result<Id, Error>", "post().await"),
        (accepted, "Ok(Accepted::new(post().await?))"),
    ] {
        assert_refused("retain", &block(reply, body), "is never called");
    }
    for (reply, body) in [
        (accepted, "Ok(Self::accept(post().await?))"),
        (accepted, "post().await"),
        ("Created<Id>", "post().await"),
    ] {
        assert_accepted("retain", &block(reply, body));
    }
}

#[test]
fn an_operation_that_a_helper_attaches_must_be_polled() {
    let functions = create("Ok(Self::accept(post().await?))")
        + "fn accept(it: Reply) -> Accepted<Id, State> { Accepted::new(it.id).with_operation(it.job) }";
    assert_refused("retain", &functions, "no `operation` handler polls it");
}

#[test]
fn a_unique_name_needs_a_lookup_and_an_id_that_the_server_chooses() {
    let name = "fn unique_name(spec: &Spec) -> String { todo!() }".to_owned();
    let parse = "fn import(text: &str) -> Result<Id, Error> { todo!() }";
    let look_up = "async fn import(&self, text: &str) -> Result<Id, Error> { todo!() }";
    assert_accepted("retain", &(name.clone() + look_up));
    assert_refused("retain", &name, "needs an `import`");
    assert_refused("retain", &(name.clone() + parse), "needs an `import`");
    let id = "fn id(spec: &Spec) -> Id { todo!() }";
    assert_refused("retain", &(name + look_up + id), "remove one of them");
}
