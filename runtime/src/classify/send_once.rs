//! Clients whose own retries have to be off before their errors mean anything.

use std::ops::Deref;

/// A client with its own retries turned off, so that only crudline sends a request again.
///
/// The AWS SDK and kube both resend by default, and report only the last attempt. After a lost
/// reply that makes a second object, or a refusal which claims that the first was never made. No
/// error shows that this happened, so `?` accepts these clients' errors only from
/// [`call`](Self::call), on a client that `SendOnce::aws` or `SendOnce::kube` has built.
#[derive(Debug, Clone)]
pub struct SendOnce<C>(pub(super) C);

impl<C> SendOnce<C> {
    /// Makes one call with the client.
    ///
    /// Send at most one write in each call. If a second write were refused, crudline would conclude
    /// that nothing had happened, although the first had taken effect.
    ///
    /// # Errors
    ///
    /// The client's own, in a [`ClientError`].
    pub async fn call<'a, T, E, F>(
        &'a self,
        send: impl FnOnce(&'a C) -> F,
    ) -> Result<T, ClientError<E>>
    where
        F: Future<Output = Result<T, E>>,
    {
        send(&self.0).await.map_err(ClientError)
    }
}

/// The error of a request that was sent at most once, by [`SendOnce::call`].
///
/// It implements [`Classify`](crate::Classify) for the AWS SDK's and kube's errors, and
/// dereferences to the client's own error.
pub struct ClientError<E>(pub(super) E);

impl<E> ClientError<E> {
    /// The client's own error, whose text may hold secrets that this one leaves out.
    pub fn into_inner(self) -> E {
        self.0
    }
}

impl<E> Deref for ClientError<E> {
    type Target = E;

    fn deref(&self) -> &E {
        &self.0
    }
}

/// The client's own `Debug` would show the whole reply.
impl<E> std::fmt::Debug for ClientError<E>
where
    Self: std::error::Error,
{
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let text = crate::error::WithSources(self).to_string();
        f.debug_tuple("ClientError").field(&text).finish()
    }
}
