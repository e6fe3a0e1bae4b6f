//! How many calls `create` and `read` make.

use super::{assert_accepted, assert_refused, create, helper, read};

const SECOND: &str = "makes a second call";

/// Helpers for the bodies below to call.
fn helpers() -> String {
    [
        helper(
            "send",
            "check_response(self.http.get(url).send().await?, message).await",
        ),
        helper("decode", "reply.json().await"),
        helper("check", "cx.lookup(api.project()).await"),
        helper("client", "Ok(self.client.read().await.clone())"),
        helper(
            "pages",
            "let page = list().await?; Box::pin(self.pages(cx)).await",
        ),
        "async fn token(&self) -> String { self.token.read().await.clone() }".into(),
    ]
    .concat()
}

#[test]
fn one_call_is_accepted_in_every_spelling() {
    for body in [
        // Decoding the reply
        "http.get(url).send().await?.error_for_status()?.json::<Disk>().await",
        "let it = http.get(url).send().await?; let text = it.text().await?; parse(text)",
        "let it = self.send(cx).await?; Ok(it.json::<Map<A, B>>().await?.id)",
        "let it = self.send(cx).await?; self.decode(it).await",
        "let it = request.send().await?; into_disk(it).await",
        "let response = api.get(id).await?; Ok(response.payload().await?)",
        "let it = client.request(r).await?; let body = it.into_body().collect().await?; Ok(body)",
        "let mut it = api.get(id).await?; while let Some(chunk) = it.chunk().await? {} Ok(all)",
        // Connecting first
        "self.0.connect().await?.execute(sql).await",
        "let session = self.0.connect_to(database).await?; session.row(query).await",
        "let tx = self.pool.get().await?.begin().await?; tx.execute(sql).await?; tx.commit().await",
        "self.pool().get().await?.execute(sql).await",
        "let connection = self.client.get_connection().await?; connection.query(sql).await",
        "api.get(id).await?.into_model().await",
        // Awaits that can't fail
        "post(&self.token().await, spec).await",
        "let api = self.api.lock().await; let it = api.get(id).await?; self.seen.write().await.push(id); Ok(it)",
        "let _permit = self.limit.acquire().await.map_err(Error::fatal)?; get(id).await",
        "let zone = self.cache.get(name).await.unwrap_or(zone); get(zone).await",
        "let token = self.token.read().await.clone().ok_or(Missing)?; get(token).await",
        "self.client(cx).await?.get(id).await",
        "let (it, ()) = join!(get(id), sleep(d)); it",
        // Exclusive branches
        "if a { one().await } else if b { two().await } else { three().await }",
        "match kind { A => one().await, B | C if new => { two().await } (D, _) => three().await }",
        "if a { return one().await; } two().await",
        "let Some(source) = &spec.source else { return one().await }; two(source).await",
        "let it = if a { one().await? } else { two().await? }; Ok(it)",
        "if a { one().await?; bail!(\"no\") } two().await",
        "for zone in zones { match post(zone).await { Err(Full) => continue, other => return other } }",
        // Wrapped or stored
        "timeout(d, self.send(cx)).await?",
        "let future = self.send(cx); future.await",
        "retry(|| async { one().await?; two().await }).await",
        "cx.blocking(move || put(spec)).await",
        // Marked
        "cx.lookup(one()).await?; cx.lookup(self.send(cx)).await?; two().await",
        "cx.lookup(async { one().await?; two().await }).await?; three().await",
        "cx.lookup(get(self.token().await)).await?; two().await",
        "self.check(cx).await?; two().await",
        "try_join!(cx.lookup(one()), cx.lookup(two()))?; three().await",
        "try_join_all(ids.iter().map(|id| cx.lookup(get(id)))).await?; two().await",
        "cx.lookup(api.project()).await?.add(spec).await",
    ] {
        for handler in [create, read] {
            assert_accepted("retain", &(handler(body) + &helpers()));
        }
    }
}

#[test]
fn a_second_call_is_refused_in_every_spelling() {
    for body in [
        "let it = one().await?; two(it.id).await?; Ok(it)",
        "let id = one().await?; two(id).await",
        "two(one().await?).await",
        "one().await?; two().await?; three().await",
        "let it = one().await?; Ok(State { config: two().await?, ..it })",
        "let it = one().await?; Ok(json!({ \"config\": two().await? }))",
        "let it = one().await?; if it.ready { two().await?; } Ok(it)",
        "if a { one().await?; } else { return Err(e) } two().await",
        "one().await.map_err(Error::fatal)?; two().await.ok(); Ok(id)",
        "one().await?; let _ = two().await; Ok(id)",
        "one().await?; match two().await { Ok(it) => a, Err(_) => b }",
        "one().await?; if let Err(error) = two().await && late { log(error) } Ok(id)",
        "one().await?; let outcome = two().await; Ok(outcome?)",
        "one().await?; let future = two(); future.await",
        "let it = one().await?; for pool in &it.pools { one(pool).await?; } Ok(it)",
        "let cluster = api.get(id).await?; cluster.kubeconfig().await",
        "api.get(id).await?.wait_until_ready().await",
        "api.get(id).await?.kubeconfig().await",
        "api.project(name).await?.add_cluster(spec).await",
        "let it = api.get_connection(id).await?; api.get_routes(id).await",
        "let draft = one().await?; api.commit(draft).await",
        "one().await?; let part = OptionFuture::from(two).await.transpose()?; Ok(part)",
        "let reply = one().await?; api.get_client_config(&reply).await",
        "one().await?; self.0.connect().await?.row(query).await",
        "let session = connect().await?; session.execute(a).await?; session.execute(b).await",
        "self.client(cx).await?.get(a).await?; self.client(cx).await?.get(b).await",
        "self.api.lock().await.one().await?; self.api.lock().await.two().await",
        "self.send(cx).await?; self.send(cx).await",
        "one().await?; timeout(d, self.send(cx)).await?",
        "timeout(d, async { one().await?; two().await }).await?",
        "tokio::try_join!(one(), two())",
        "future::try_join(one(), self.send(cx)).await",
        "self.api.lookup(name).await?; two().await",
        "one().await?; cx.blocking(|| put()).await",
    ] {
        for handler in [create, read] {
            assert_refused("retain", &(handler(body) + &helpers()), SECOND);
        }
    }
}

#[test]
fn read_may_fetch_pages() {
    for body in [
        "loop { let page = list(token).await?; if page.is_last { break } } Ok(all)",
        "let mut page = list(None).await?; while let Some(next) = page.next { page = list(next).await?; } Ok(all)",
        "let first = list(1).await?; for page in 2..=first.pages { list(page).await?; } Ok(all)",
        "let mut page = list().await?; while more { page = api.get_page(&page.next).await?; } Ok(all)",
        "let mut pages = api.list().await?; while let Some(page) = pages.try_next().await? {} Ok(all)",
        "for page in 1.. { self.send(cx).await?.json().await?; } Ok(all)",
        "self.pages(cx).await",
    ] {
        assert_accepted("retain", &(read(body) + &helpers()));
    }
}

#[test]
fn a_lookup_may_follow_the_call_in_read_but_not_in_create() {
    for body in [
        "let id = one().await?; cx.lookup(two(id)).await",
        "one().await?; self.check(cx).await",
        "try_join!(cx.lookup(two()), one())",
    ] {
        assert_accepted("retain", &(read(body) + &helpers()));
        assert_refused(
            "retain",
            &(create(body) + &helpers()),
            "move this read to `finish`",
        );
    }
}

#[test]
fn create_may_not_write_in_a_loop() {
    let body = "for pool in &spec.pools { post(pool).await?; } Ok(id)";
    assert_refused("retain", &create(body), "send the rest from `configure`");
}

#[test]
fn read_must_mark_a_call_that_it_makes_for_each_item() {
    let body = "for zone in zones { all.extend(list(zone).await?); } Ok(all)";
    assert_refused("retain", &read(body), "cx.lookup(list(zone)).await?");
    let marked = "for zone in zones { all.extend(cx.lookup(list(zone)).await?); } Ok(all)";
    assert_accepted("retain", &read(marked));
}

#[test]
fn the_write_in_create_may_not_be_marked() {
    let body = "cx.lookup(api.project()).await?; cx.lookup(api.post_disk(spec)).await";
    assert_refused("retain", &create(body), "a lost reply would make two");
    for body in [
        "cx.lookup(api.default_network()).await",
        "cx.lookup(http.post(query)).await?; two().await",
    ] {
        assert_accepted("retain", &create(body));
    }
}

#[test]
fn the_whole_of_a_lookup_must_be_in_its_future() {
    for body in [
        "cx.lookup(request.send()).await?.error_for_status()?; one().await",
        "let it = cx.lookup(request.send()).await?; it.json().await?; one().await",
        "let it = cx.lookup(request.send()).await?; self.decode(it).await?; one().await",
        "cx.lookup(check_response(request.send().await?, message)).await?; one().await",
    ] {
        for handler in [create, read] {
            assert_refused(
                "retain",
                &(handler(body) + &helpers()),
                "runs outside the future",
            );
        }
    }
}

#[test]
fn two_calls_in_a_helper_are_one_error_that_either_function_can_allow() {
    let (call, both) = (
        "self.both(cx).await",
        helper("both", "one().await?; two().await"),
    );
    let allow = "#[resource(allow(several_calls))]";
    assert_refused("retain", &(create(call) + &read(call) + &both), "on `both`");
    assert_accepted("retain", &(create(call) + allow + &both));
    assert_accepted("retain", &(both.clone() + allow + &create(call)));
    assert_accepted(
        "retain",
        &(create("cx.lookup(self.both(cx)).await?; post().await") + &both),
    );
    assert_refused(
        "retain",
        &(create("post().await?; self.both(cx).await") + allow + &both),
        SECOND,
    );
}

#[test]
fn the_error_shows_the_line_to_write() {
    for (second, line) in [
        (
            "self.api.config(id).await?.name",
            "cx.lookup(self.api.config(id)).await?",
        ),
        ("self.send(cx).await", "cx.lookup(self.send(cx)).await`"),
        (
            "two().await.map_err(convert)?",
            "cx.lookup(async { two().await.map_err(convert) }).await?",
        ),
        (
            "get(url).send().await?.error_for_status()?",
            "cx.lookup(async { Ok::<_, Error>(get(url).send().await?.error_for_status()?) }).await?",
        ),
        (
            "decode(two().await?).await?",
            "cx.lookup(async { Ok::<_, Error>(decode(two",
        ),
    ] {
        let body = format!("one().await?; {second}");
        assert_refused("retain", &(read(&body) + &helpers()), line);
    }
}

/// Each helper is read once, however many paths lead to it.
#[test]
fn sixty_levels_of_branching_helpers_are_checked() {
    let level = |depth: usize| {
        let next = format!("self.level{}(cx).await", depth + 1);
        helper(
            &format!("level{depth}"),
            &format!("if a {{ {next} }} else {{ {next} }}"),
        )
    };
    let last = helper("level60", "sleep(d).await; one().await?; two().await");
    let functions =
        create("self.level0(cx).await") + &String::from_iter((0..60).map(level)) + &last;
    assert_refused("retain", &functions, SECOND);
}
