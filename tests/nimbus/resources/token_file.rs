//! A token that is kept in a file, and that expires.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crudline::{EventKind, FailureKind, Handler, Runner};
use nimbus::{Client, VolumeSpec, Volumes};
use nimbus_sim::{Fault, Kind, Refusal, Route, Simulator};
use tempfile::TempDir;

struct Setting {
    cloud: Simulator,
    folder: TempDir,
}

impl Setting {
    /// A cloud that takes the token `first`, and a file that holds it.
    async fn new() -> Self {
        let setting = Self {
            cloud: Simulator::for_test().await,
            folder: TempDir::new().unwrap(),
        };
        setting.cloud.require_token("first");
        fs::write(setting.file(), "first\n").unwrap();
        setting
    }

    fn file(&self) -> PathBuf {
        self.folder.path().join("token")
    }

    fn client(&self) -> Client {
        Client::with_token_file(&self.cloud.endpoint(), self.file()).unwrap()
    }

    fn volumes(&self) -> Runner<Volumes> {
        Runner::new(Volumes::new(self.client()))
    }

    fn unauthorized_calls(&self) -> usize {
        let refusals = self.cloud.calls().into_iter().map(|call| call.refusal);
        refusals
            .filter(|r| *r == Some(Refusal::Unauthorized))
            .count()
    }
}

fn volume() -> VolumeSpec {
    VolumeSpec {
        name: "data".into(),
        size: 1,
    }
}

#[tokio::test]
async fn a_file_works_as_editors_and_shells_save_it() {
    let setting = Setting::new().await;
    let id = setting.cloud.add(Kind::Volume, "data", 1);
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        Vec::from_iter("\u{feff}first\r\n".encode_utf16().flat_map(bytes))
    };
    for saved in [
        "first".into(),
        " first \n\n".into(),
        "first\r\n".into(),
        "\u{feff}first\r\n".into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        fs::write(setting.file(), &saved).unwrap();
        let adopted = setting.volumes().adopt(id.clone()).await;
        assert!(adopted.is_ok(), "{saved:?}: {adopted:?}");
    }
}

#[test]
fn a_file_that_holds_no_token_is_named_and_never_quoted() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("token");
    let assert_refused = |path: &Path, problem: &str| {
        let error = Client::with_token_file("http://localhost", path).unwrap_err();
        let text = error.to_string();
        assert!(text.contains(&format!("token file {path:?}")), "{text}");
        assert!(text.contains(problem), "{text}");
        assert!(!format!("{error:?}").contains("xyzzy"), "{error:?}");
    };
    assert_refused(&file, "os error 2");
    assert_refused(folder.path(), "os error");
    for (saved, problem) in [
        (&b""[..], "it is empty"),
        (b"\xef\xbb\xbf\r\n", "it is empty"),
        (b"# for CI\nxyzzy\n", "only the token, on one line"),
        (b"xyzzy\x80", "it is not text"),
        (b"\xff\xfexyzzy", "it is not text"),
        (&b"xyzzy".repeat(20_000), "larger than 64 KiB"),
    ] {
        fs::write(&file, saved).unwrap();
        assert_refused(&file, problem);
    }
}

#[tokio::test]
async fn a_create_outlives_its_token() {
    let setting = Setting::new().await;
    let (cloud, volumes, spec) = (&setting.cloud, setting.volumes(), volume());
    cloud.inject(Fault::StayPending.on(Route::CreateVolume));
    let (created, ()) = tokio::join!(volumes.create(&spec), async {
        cloud.wait_for_calls(Route::GetVolume, 1).await;
        fs::write(setting.file(), "second\n").unwrap();
        cloud.require_token("second");
        cloud.release();
    });
    assert_eq!(created.unwrap().state().unwrap().state, "available");
    assert_eq!(setting.unauthorized_calls(), 1);
    assert_eq!(cloud.objects().len(), 1);
}

#[cfg(unix)]
#[tokio::test]
async fn one_reading_of_the_file_serves_every_resource() {
    use std::io::Write;

    let setting = Setting::new().await;
    let (client, traffic) = (setting.client(), crudline::Traffic::new());
    let volumes = Runner::new(Volumes::new(client.clone())).with_traffic(traffic.clone());
    let tokens = Runner::new(nimbus::Tokens::new(client)).with_traffic(traffic);

    // A named pipe that goes away when it is opened, so that a second reading would fail.
    let file = setting.file();
    fs::remove_file(&file).unwrap();
    let made = std::process::Command::new("mkfifo").arg(&file).status();
    assert!(made.unwrap().success());
    std::thread::spawn(move || {
        let mut pipe = fs::File::create(&file).unwrap();
        fs::remove_file(&file).unwrap();
        pipe.write_all(b"second").unwrap();
    });
    setting.cloud.require_token("second");

    let (volume, description) = (volume(), "ci".into());
    let token = nimbus::TokenSpec { description };
    let _ = tokio::join!(
        async { volumes.create(&volume).await.unwrap() },
        async { volumes.create(&volume).await.unwrap() },
        async { tokens.create(&token).await.unwrap() },
    );
    assert_eq!(setting.unauthorized_calls(), 3);
    assert_eq!(setting.cloud.objects().len(), 3);
}

#[tokio::test]
async fn a_401_that_outlasts_one_reading_is_fatal() {
    let setting = Setting::new().await;
    setting.cloud.require_token("second");
    let failure = setting.volumes().create(&volume()).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::Refused);
    assert!(failure.to_string().contains("401"), "{failure}");
    assert_eq!(setting.unauthorized_calls(), 2);
}

#[tokio::test]
async fn a_file_that_is_caught_being_rewritten_is_read_again() {
    let setting = Setting::new().await;
    let file = setting.file();
    let volumes = setting.volumes().with_observer(move |event| {
        if let EventKind::Retry { handler, .. } = event.kind
            && handler == Handler::Reauthenticate
        {
            fs::write(&file, "second").unwrap();
        }
    });
    fs::write(setting.file(), "").unwrap();
    setting.cloud.require_token("second");
    let _ = volumes.create(&volume()).await.unwrap();
    assert_eq!(setting.unauthorized_calls(), 1);
}

#[tokio::test]
async fn a_file_that_stays_empty_fails_the_operation_and_says_so() {
    let setting = Setting::new().await;
    let volumes = (setting.volumes()).with_timeout(crudline::Op::Create, Duration::from_secs(60));
    fs::write(setting.file(), "").unwrap();
    setting.cloud.require_token("second");
    let failure = volumes.create(&volume()).await.unwrap_err();
    assert_eq!(failure.kind(), FailureKind::Refused, "{failure}");
    assert!(failure.to_string().contains("it is empty"), "{failure}");
}
