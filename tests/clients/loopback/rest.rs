//! The JSON client, against a server that follows a script.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crudline::rest::{Auth, Client, Paging, changes_with_blanks, path};
use crudline::{Class, Cx, Op};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

/// A status with any further header lines, and a body. An empty status hangs up.
type Reply = (&'static str, &'static str);

struct Script {
    client: Client,
    requests: Arc<Mutex<Vec<String>>>,
}

fn client(base: &str) -> Result<Client, crudline::rest::SetupError> {
    #[allow(deprecated, reason = "no request here uses TLS")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::new(base, |body| Some(body["message"].as_str()?.to_owned()))
}

impl Script {
    async fn new(replies: &[Reply]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let script = Self {
            client: client(&format!(" http://{}/v1/ ", listener.local_addr().unwrap())).unwrap(),
            requests: Arc::default(),
        };
        let (requests, replies) = (script.requests.clone(), replies.to_vec());
        tokio::spawn(async move {
            for (head, body) in replies {
                let mut socket = BufReader::new(listener.accept().await.unwrap().0);
                let mut request = String::new();
                while !request.ends_with("\r\n\r\n") {
                    assert_ne!(socket.read_line(&mut request).await.unwrap(), 0);
                }
                let length = request
                    .lines()
                    .find_map(|it| it.strip_prefix("content-length: "));
                let mut sent = vec![0; length.map_or(0, |length| length.parse().unwrap())];
                socket.read_exact(&mut sent).await.unwrap();
                requests
                    .lock()
                    .unwrap()
                    .push(request + str::from_utf8(&sent).unwrap());
                if !head.is_empty() {
                    let (head, length) = (head.replace('\n', "\r\n"), body.len());
                    let reply = format!(
                        "HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}"
                    );
                    socket.write_all(reply.as_bytes()).await.unwrap();
                }
            }
        });
        script
    }

    fn request(&self, index: usize) -> String {
        self.requests.lock().unwrap()[index].clone()
    }

    /// Each request's method and target.
    fn lines(&self) -> Vec<String> {
        let requests = self.requests.lock().unwrap();
        let line = |request: &String| request.split(" HTTP/").next().unwrap().to_owned();
        requests.iter().map(line).collect()
    }
}

#[tokio::test]
async fn a_users_text_stays_one_segment_or_one_parameter() {
    let api = Script::new(&[("200 OK", "7")]).await;
    let path = path!("a/{}/b/{}", "x/../y?z#%2e", 5).query("q", "1&r=2");
    assert_eq!(api.client.get::<u8>(path).await.unwrap(), 7);
    for name in ["", ".", ".."] {
        let refused = api.client.delete::<()>(path!("a/{}", name)).await;
        assert_eq!(refused.unwrap_err().class(), Class::Fatal);
    }
    assert_eq!(
        api.lines(),
        ["GET /v1/a/x%2F..%2Fy%3Fz%23%252e/b/5?q=1%26r%3D2"]
    );
}

#[tokio::test]
async fn a_request_has_its_json_its_headers_and_the_latest_credentials() {
    let api = Script::new(&[("201 Created", "{}"), ("204 No Content", "")]).await;
    let keyed = api.client.with_header("idempotency-key", 9).unwrap();
    api.client.authenticate(Auth::bearer("t0ken\n").unwrap());
    keyed
        .post::<()>(path!("a"), json!({ "b": 1 }))
        .await
        .unwrap();
    api.client.authenticate(Auth::basic("u", "p"));
    api.client.put::<()>(path!("/a"), ()).await.unwrap();

    let (post, put) = (api.request(0), api.request(1));
    for part in [
        "Bearer t0ken\r\n",
        "idempotency-key: 9",
        "type: application/json",
        r#"{"b":1}"#,
    ] {
        assert!(post.contains(part), "{post}");
    }
    assert!(
        put.starts_with("PUT /v1/a ") && put.contains("Basic dTpw"),
        "{put}"
    );
    assert!(
        put.ends_with("\r\n\r\n") && !put.contains("idempotency"),
        "{put}"
    );
}

#[test]
fn a_bad_url_or_token_is_refused_and_not_quoted() {
    for url in [
        "api.example.com",
        "localhost:3000",
        "https://u:secret@a.example",
        "https://a.example?secret",
    ] {
        let error = client(url).unwrap_err().to_string();
        assert!(
            error.contains("the URL must be") && !error.contains("secret"),
            "{error}"
        );
    }
    assert!(Auth::bearer("a\nb").is_err());
    assert!(!format!("{:?}", Auth::basic("u", "secret")).contains("secret"));
}

#[tokio::test]
async fn each_failure_has_its_class_and_is_sent_once() {
    for (reply, class) in [
        (
            ("404 X", r#"{"message": "no such label"}"#),
            Class::NotFound,
        ),
        (("404 X", "<h1>Not found</h1>"), Class::Transient),
        (("503 X", ""), Class::Ambiguous),
        (("200 OK", "<h1>Sign in</h1>"), Class::Ambiguous),
        (("", ""), Class::Ambiguous),
    ] {
        let api = Script::new(&[reply, ("200 OK", "{}")]).await;
        let error = api.client.post::<Value>(path!("a"), 1).await.unwrap_err();
        assert_eq!((error.class(), api.lines().len()), (class, 1), "{error}");
    }
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_the_api_and_if_nothing_was_done() {
    for (method, head, is_followed) in [
        ("POST", "307 X\nlocation: /v1/b", true),
        ("PATCH", "301 X\nlocation: b", true),
        ("GET", "302 X\nlocation: /v1/b", true),
        ("POST", "301 X\nlocation: /v1/b", false),
        ("DELETE", "303 X\nlocation: /v1/b", false),
        ("GET", "307 X\nlocation: /v1-login", false),
    ] {
        let api = Script::new(&[(head, ""), ("200 OK", "")]).await;
        let sent = api
            .client
            .send::<()>(method.parse().unwrap(), path!("a"), 1)
            .await;
        assert_eq!(sent.is_ok(), is_followed, "{method} {head}");
        assert_eq!(api.lines().len(), 1 + usize::from(is_followed));
        if is_followed {
            let again = api.request(1);
            assert!(again.starts_with(&format!("{method} /v1/b ")) && again.ends_with("\n1"));
        }
    }
}

#[tokio::test]
async fn every_page_is_read() {
    let by_cursor = Paging::cursor("after", "/next").items_at("/data");
    let cases: [(Paging, &[Reply], &str); 6] = [
        (
            Paging::links(),
            &[
                (
                    "200 OK\nlink: </v1/x>; rel=prev, </v1/b?c=1,2>; rel=\"next last\"",
                    "[1, 2]",
                ),
                ("200 OK", "[3]"),
            ],
            "GET /v1/b?c=1,2",
        ),
        (
            Paging::links(),
            &[
                ("200 OK\nlink: </inner/a?p=2>; rel=next", "[1, 2]"),
                ("200 OK", "[3]"),
            ],
            "GET /v1/a?p=2",
        ),
        (
            Paging::numbered("page"),
            &[
                ("200 OK\nx-total-count: 3", "[1, 2]"),
                ("200 OK\nx-total-count: 3", "[3]"),
            ],
            "GET /v1/a?page=2",
        ),
        (
            Paging::numbered("page"),
            &[("200 OK", "[1, 2]"), ("200 OK", "[3]"), ("200 OK", "null")],
            "GET /v1/a?page=3",
        ),
        (
            Paging::numbered_from("page", 0),
            &[("200 OK", "[1, 2]"), ("200 OK", "[3]"), ("200 OK", "[]")],
            "GET /v1/a?page=2",
        ),
        (
            by_cursor,
            &[
                ("200 OK", r#"{"data": [1, 2, 3], "next": "a b"}"#),
                ("200 OK", r#"{"next": ""}"#),
            ],
            "GET /v1/a?after=a+b",
        ),
    ];
    for (paging, replies, last) in cases {
        let api = Script::new(replies).await;
        let items: Vec<u8> = api
            .client
            .with_paging(paging)
            .list(path!("a"))
            .await
            .unwrap();
        assert_eq!(
            (items, api.lines().pop().unwrap()),
            (vec![1, 2, 3], last.to_owned())
        );
    }
}

#[tokio::test]
async fn a_list_that_may_be_incomplete_is_an_error() {
    let (numbered, first) = (
        Paging::numbered("page"),
        ("200 OK\nx-total-count: 3", "[1, 2]"),
    );
    let cases: [(Paging, &[Reply], &str); 5] = [
        (Paging::links(), &[first], "no link to them"),
        (
            numbered,
            &[first, ("200 OK\nx-total-count: 2", "[]")],
            "the list changed",
        ),
        (numbered, &[first, first], "the same page again"),
        (
            numbered,
            &[first, ("404 X", r#"{"message": "no page"}"#)],
            "no page",
        ),
        (
            numbered.items_at("/dada"),
            &[("200 OK", r#"{"data": [1]}"#)],
            "no list at",
        ),
    ];
    for (paging, replies, words) in cases {
        let client = Script::new(replies).await.client.with_paging(paging);
        let error = client.list::<u8>(path!("a")).await.unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
        assert_ne!(error.class(), Class::NotFound);
    }
}

#[test]
fn a_removed_argument_is_blank_and_an_untouched_one_is_left_out() {
    let last = json!({ "note": "a", "size": 3, "set-in-ui": "b", "never": null });
    let cx = Cx::for_test(Op::Update, Duration::from_secs(60));
    let cx = cx.with_last_state(last).with_unchanged(["set_in_ui"]);
    let spec = json!({ "note": null, "size": null, "set-in-ui": null, "never": null, "name": "c" });
    let body = changes_with_blanks(&spec, &cx).unwrap();
    assert_eq!(body, json!({ "note": "", "size": 0, "name": "c" }));
}
