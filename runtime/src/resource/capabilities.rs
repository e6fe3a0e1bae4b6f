//! Which optional handlers a resource has.

/// The optional handlers that a [`Resource`](crate::Resource) has, and what its API promises.
///
/// ```
/// use crudline::Capabilities;
///
/// const CLUSTERS: Capabilities = Capabilities::new().update().operation().finish().find();
/// const BACKUPS: Capabilities = Capabilities::new().idempotent_create().retain();
/// assert!(CLUSTERS.has_find() && !BACKUPS.has_find());
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[must_use]
pub struct Capabilities(Flags);

macro_rules! capabilities {
    ($($(#[$doc:meta])* $flag:ident, $getter:ident;)*) => {
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
        struct Flags {
            $($flag: bool,)*
        }

        impl Capabilities {
            /// Only `create`, `read` and `delete`.
            pub const fn new() -> Self {
                Self(Flags { $($flag: false,)* })
            }

            $(
                $(#[$doc])*
                pub const fn $flag(mut self) -> Self {
                    self.0.$flag = true;
                    self
                }

                #[doc = concat!("Whether [`", stringify!($flag), "`](Self::", stringify!($flag), ") is set.")]
                pub const fn $getter(self) -> bool {
                    self.0.$flag
                }
            )*
        }
    };
}

capabilities! {
    /// The resource has `update`. Without it, objects are immutable.
    update, has_update;
    /// The resource has `operation`. Without it, handles are ignored and objects are polled.
    operation, has_operation;
    /// The resource has `find`.
    find, has_find;
    /// The resource has `configure`.
    configure, has_configure;
    /// The resource has `finish`.
    finish, has_finish;
    /// The resource has `id`: the client chooses IDs.
    id, has_id;
    /// `update` may give the object another ID, which a host that plans must know beforehand.
    rename, renames;
    /// The resource has `uid`: the API reuses IDs.
    uid, has_uid;
    /// The resource has `current_id`: the API may move an object to another ID.
    current_id, has_current_id;
    /// The resource has `unique_name`, and an `import` that looks such a name up.
    unique_name, has_unique_name;
    /// The resource has `import`.
    import, has_import;
    /// The resource has `lock`.
    lock, has_lock;
    /// The resource has `reauthenticate`.
    reauthenticate, has_reauthenticate;
    /// The resource has `read_many`.
    read_many, has_read_many;
    /// Sending `create` again with the same request key cannot make a second object, for as long
    /// as [the API keeps the key](crate::Settings::with_key_lifetime).
    idempotent_create, is_create_idempotent;
    /// The resource has no `delete`: deleting forgets the object and leaves it in place.
    retain, retains;
}

impl Capabilities {
    /// Whether a name that was free before a create leads to its object: the resource has `id` or
    /// `unique_name`.
    pub const fn has_name(self) -> bool {
        self.has_id() || self.has_unique_name()
    }
}
