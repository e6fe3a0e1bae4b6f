//! Where the provider listens: a socket in a private folder or, on Windows, a loopback port.

use std::io;
use std::net::Ipv4Addr;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;

use super::variable;
use crate::BoxError;

/// Chooses Windows's transport on another system.
const TRANSPORT: &str = "CRUDLINE_TRANSPORT";
/// An accept fails while the process is out of file descriptors, which takes a while to pass.
const ACCEPT_AGAIN: Duration = Duration::from_millis(250);

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(super) struct Listener {
    /// As Go's `net.Dial` names it.
    pub network: &'static str,
    pub address: String,
    socket: Socket,
}

enum Socket {
    #[cfg(unix)]
    Private {
        listener: tokio::net::UnixListener,
        _folder: tempfile::TempDir,
    },
    Loopback(TcpListener),
}

impl Listener {
    pub async fn bind() -> Result<Self, BoxError> {
        let chosen = variable(TRANSPORT).unwrap_or_default();
        match chosen.to_string_lossy().trim().to_lowercase().as_str() {
            #[cfg(unix)]
            "" | "unix" => Self::private(),
            #[cfg(windows)]
            "" => Self::loopback().await,
            "tcp" => Self::loopback().await,
            other => {
                Err(format!("{TRANSPORT} is {other:?}; set it to \"tcp\", or unset it").into())
            }
        }
    }

    #[cfg(unix)]
    fn private() -> Result<Self, BoxError> {
        let folder = private_folder()?;
        let path = folder.path().join("s");
        Ok(Self {
            network: "unix",
            address: path.display().to_string(),
            socket: Socket::Private {
                listener: tokio::net::UnixListener::bind(&path).map_err(unusable)?,
                _folder: folder,
            },
        })
    }

    async fn loopback() -> Result<Self, BoxError> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
            .await
            .map_err(|error| format!("no loopback port can be opened ({error})"))?;
        Ok(Self {
            network: "tcp",
            address: listener.local_addr()?.to_string(),
            socket: Socket::Loopback(listener),
        })
    }

    /// Whoever connects can act with the provider's credentials. Without TLS, only the folder's
    /// permissions keep other users out, and a port has none.
    pub fn allow_plaintext(&self, asked_by: &str) -> Result<(), BoxError> {
        match self.socket {
            #[cfg(unix)]
            Socket::Private { .. } => Ok(()),
            Socket::Loopback(_) => Err(format!(
                "{asked_by} turns TLS off, which needs a private Unix socket: every user of this \
                 machine can reach a TCP port. Run without it"
            )
            .into()),
        }
    }

    /// Cancel safe: no connection is lost if this is dropped.
    pub async fn accept(&self) -> Box<dyn Stream> {
        loop {
            match self.socket.accept().await {
                Ok(stream) => return stream,
                Err(error) => tracing::warn!(%error, "could not accept a connection"),
            }
            tokio::time::sleep(ACCEPT_AGAIN).await;
        }
    }
}

/// A new folder for a socket, which no other user can open.
#[cfg(unix)]
pub(crate) fn private_folder() -> Result<tempfile::TempDir, String> {
    use std::fs::Permissions;
    use std::os::unix::fs::PermissionsExt;

    tempfile::Builder::new()
        .prefix("plugin")
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(base_folder())
        .map_err(unusable)
}

#[cfg(unix)]
fn base_folder() -> std::path::PathBuf {
    let base = variable("PLUGIN_UNIX_SOCKET_DIR").or_else(|| variable("TMPDIR"));
    base.unwrap_or_else(|| "/tmp".into()).into()
}

#[cfg(unix)]
fn unusable(error: io::Error) -> String {
    let base = base_folder();
    let base = base.display();
    format!("no socket can be made in {base} ({error}); set TMPDIR")
}

impl Socket {
    async fn accept(&self) -> io::Result<Box<dyn Stream>> {
        match self {
            #[cfg(unix)]
            Self::Private { listener, .. } => Ok(Box::new(listener.accept().await?.0)),
            Self::Loopback(listener) => {
                let (stream, _) = listener.accept().await?;
                // A reply is several small writes, and each would wait for the last one's ACK.
                stream.set_nodelay(true)?;
                Ok(Box::new(stream))
            }
        }
    }
}
