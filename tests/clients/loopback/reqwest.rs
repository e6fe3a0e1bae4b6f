use std::sync::Arc;

use crudline::Class::{Ambiguous, Fatal, Transient};
use crudline::{Error, check_response};
use reqwest::dns::{Name, Resolve, Resolving};
use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder, Proxy};

use crate::Marked::{MaybeMisconfigured, Plain};
use crate::marked;
use crate::servers::*;

fn client() -> ClientBuilder {
    #[allow(deprecated, reason = "no handshake here gets as far as a key exchange")]
    let ring = Arc::new(rustls::crypto::ring::default_provider());
    let tls = rustls::ClientConfig::builder_with_provider(ring)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(rustls::RootCertStore::empty())
        .with_no_client_auth();
    Client::builder()
        .no_proxy()
        .retry(reqwest::retry::never())
        .tls_backend_preconfigured(tls)
}

async fn post(client: ClientBuilder, url: &str) -> reqwest::Error {
    client.build().unwrap().post(url).send().await.unwrap_err()
}

#[tokio::test]
async fn a_tls_alert_is_fatal_unless_it_reports_the_servers_own_trouble() {
    for (number, name, class) in [
        (80, "InternalError", Transient),
        (90, "UserCanceled", Transient),
        (40, "HandshakeFailure", Fatal),
        (70, "ProtocolVersion", Fatal),
        (112, "UnrecognisedName", Fatal),
    ] {
        let server = Server::raw([21, 3, 3, 0, 2, 2, number]).await;
        let error = post(client(), &format!("https://{}", server.address)).await;
        assert_eq!(marked(&error), Plain(class), "{error:?}");
        assert!(format!("{:?}", Error::from(error)).contains(name));
    }
}

#[tokio::test]
async fn a_server_that_does_not_speak_tls_is_fatal() {
    let server = Server::http1(400, "").await;
    let error = post(client(), &format!("https://{}", server.address)).await;
    assert_eq!(marked(&error), Plain(Fatal));
}

#[tokio::test]
async fn only_what_http2_says_was_not_processed_is_transient() {
    for (frame, class) in [
        (reset(REFUSED_STREAM), Transient),
        (go_away_before_request(NO_ERROR), Transient),
        (go_away_before_request(ENHANCE_YOUR_CALM), Transient),
        (reset(INTERNAL_ERROR), Ambiguous),
        (reset(NO_ERROR), Ambiguous),
        (go_away_after_request(NO_ERROR), Ambiguous),
        (go_away_after_request(INTERNAL_ERROR), Ambiguous),
        (go_away_after_request(REFUSED_STREAM), Ambiguous),
    ] {
        let server = Server::http2(&[frame]).await;
        let error = post(client().http2_prior_knowledge(), &server.url()).await;
        assert_eq!(marked(&error), Plain(class), "{error:?}");
        assert_eq!(server.requests(), 1);
    }
}

#[tokio::test]
async fn a_refusal_after_the_reply_has_begun_is_not_believed() {
    let server = Server::http2(&[headers(&[(":status", "201")]), reset(REFUSED_STREAM)]).await;
    let client = client().http2_prior_knowledge().build().unwrap();
    let reply = client.post(server.url()).send().await.unwrap();
    assert_eq!(marked(&reply.bytes().await.unwrap_err()), Plain(Ambiguous));
}

#[tokio::test]
async fn an_unknown_host_may_be_a_wrong_url_and_a_refused_connection_is_an_outage() {
    struct NoNames;
    impl Resolve for NoNames {
        fn resolve(&self, _: Name) -> Resolving {
            Box::pin(async { Err("no such name".into()) })
        }
    }
    let error = post(client().dns_resolver(NoNames), "http://api.invalid").await;
    assert_eq!(marked(&error), MaybeMisconfigured(Transient));

    let (_held, url) = closed_port();
    assert_eq!(marked(&post(client(), &url).await), Plain(Transient));
}

#[tokio::test]
async fn a_proxy_that_refuses_a_tunnel_may_be_misconfigured() {
    for status in [407, 403] {
        let proxy = Server::http1(status, "").await;
        let through = client().proxy(Proxy::all(proxy.url()).unwrap());
        let (_held, url) = closed_port();
        let error = post(through, &url.replace("http", "https")).await;
        assert_eq!(marked(&error), MaybeMisconfigured(Transient), "{error:?}");
        assert_eq!(proxy.requests(), 1);
    }
}

#[tokio::test]
async fn only_a_whole_reply_that_does_not_fit_may_be_a_wrong_struct() {
    for (server, expected) in [
        (
            Server::http1(201, "{}").await,
            MaybeMisconfigured(Ambiguous),
        ),
        (
            Server::http1(200, "<html>").await,
            MaybeMisconfigured(Ambiguous),
        ),
        (
            Server::raw("HTTP/1.1 201 X\r\ncontent-length: 9\r\n\r\n1").await,
            Plain(Ambiguous),
        ),
    ] {
        let reply = client().build().unwrap().post(server.url()).send().await;
        let error = reply.unwrap().json::<u32>().await.unwrap_err();
        assert_eq!(marked(&error), expected, "{error:?}");
    }
}

#[tokio::test]
async fn a_refused_redirect_says_where_it_leads_and_shows_no_secret() {
    for (location, shown) in [
        ("https://eu.example/v2/a", "https://eu.example/v2/a"),
        ("/login?token=hunter2#hunter2", "/login"),
        ("/login;jsessionid=hunter2", "/login"),
        (
            "https://me:a;@hunter2@eu.example/@b",
            "https://eu.example/@b",
        ),
        ("//me:hunter2@eu.example", "//eu.example"),
    ] {
        let head = format!("HTTP/1.1 308 X\r\nlocation: {location}\r\n");
        let server = Server::raw(format!("{head}content-length: 0\r\n\r\n")).await;
        let client = client().redirect(Policy::none()).build().unwrap();
        for api_message in [None, Some("moved")] {
            let reply = client.post(server.url()).send().await.unwrap();
            let error = check_response(reply, |_| api_message).await.unwrap_err();
            let text = error.to_string();
            let expected = format!("308 Permanent Redirect, a redirect to {shown:?}");
            assert!(text.starts_with(&expected), "{text}");
            assert!(!format!("{error:?}").contains("hunter2"), "{error:?}");
        }
    }
}
