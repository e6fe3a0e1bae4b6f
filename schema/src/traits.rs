//! What the derives implement.

use crate::host::{Field, IdTemplate, Type, compare, layout};
use crate::{Attributes, BoxError, Value};

/// A Rust type that an attribute can have.
///
/// | Rust | Attribute |
/// | --- | --- |
/// | `String`, `IpAddr`, `Ipv4Addr`, `Ipv6Addr`, `SocketAddr` | string |
/// | every integer type, `f32`, `f64` | number |
/// | `bool` | bool |
/// | `Option<T>` | `T`, or null |
/// | `Vec<T>` | list |
/// | `BTreeSet<T>`, `HashSet<T>` | set |
/// | `BTreeMap<String, T>`, `HashMap<String, T>` | map |
/// | `Json`, `Timestamp`, with the features of those names | string, compared by meaning |
/// | a struct that derives [`Schema`] | nested object, or block |
///
/// Derive it for an enum of plain variants, for a newtype, or with `text` for anything that has
/// `Display` and `FromStr`. What `FromStr` refuses is refused at plan time, with its message.
///
/// ```
/// use crudline_schema::Attribute;
///
/// /// `"standard"` or `"high_memory"`.
/// #[derive(Attribute)]
/// enum Tier { Standard, HighMemory }
///
/// #[derive(Attribute)]
/// struct Port(u16);
///
/// #[derive(Attribute)]
/// #[schema(text)]
/// struct Zone(String);
///
/// impl std::str::FromStr for Zone {
///     type Err = &'static str;
///     fn from_str(text: &str) -> Result<Self, Self::Err> {
///         if text.contains('-') { Ok(Zone(text.to_lowercase())) } else { Err("a zone looks like eu-1") }
///     }
/// }
///
/// impl std::fmt::Display for Zone {
///     fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { self.0.fmt(f) }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` can't be an attribute",
    note = "derive `Schema` for a struct or `Attribute` for an enum or newtype, or leave the field out with `#[schema(skip)]`"
)]
pub trait Attribute: Sized {
    /// For [hosts](crate::host): the type's description.
    fn ty() -> Type;
    /// For hosts: this as a value of that type.
    fn to_value(&self) -> Value;
    /// For hosts: the way back. The error says what would fit, as a sentence.
    fn from_value(value: &Value) -> Result<Self, String>;
}

/// A struct whose fields are attributes: a spec, a state, a provider's configuration, a data
/// source's query or output, or an object nested in one of them.
///
/// A spec's fields are the resource's arguments, optional if they are `Option`s. A state's fields
/// are computed, except that one with an argument's name reports that argument, so drift shows.
/// Doc comments become descriptions.
///
/// ```
/// use crudline_schema::Schema;
///
/// /// A managed database.
/// #[derive(Schema)]
/// struct DatabaseSpec {
///     /// Unique within the account.
///     #[schema(replace)]
///     name: String,
///     #[schema(default = 10)]
///     disk_gb: u32,
///     #[schema(sensitive)]
///     password: Option<String>,
/// }
///
/// #[derive(Clone, Schema)]
/// struct Database {
///     name: String,
///     disk_gb: u32,
///     #[schema(stable)]
///     hostname: String,
/// }
/// ```
///
/// | `#[schema(…)]` on a field | Meaning |
/// | --- | --- |
/// | `replace` | Changing this argument replaces the object. |
/// | `replace_if = f` | Changing it does so if `f(old, new)` is true. |
/// | `sensitive` | Hidden in plans, and masked in diagnostics and logs. |
/// | `write_only` | Given to creates and updates, and never stored. The field is an `Option`. In brackets, `required` makes users set it, and `version = field` sends it in an update only if that field has changed. |
/// | `default`, `default = expr` | The argument may be left out, and then has this value. |
/// | `computed` | If this optional argument is left out, the API chooses its value. |
/// | `result` | In a struct that is both spec and state: only the API gives this value. |
/// | `unreported` | In such a struct: no read shows this argument. |
/// | `create_only` | Only a create uses this argument, so changing it makes no call. |
/// | `never_sent` | Only handlers or the host use this argument, so changing it makes no call. |
/// | `deletion_protection` | While this `bool` is true, no host deletes or replaces the object. |
/// | `in_place` | An update can change this part of the struct's `id`. |
/// | `stable` | No update changes this computed value, so it stays known in plans. |
/// | `keep` | When the API omits this value, the stored one is kept. |
/// | `same = f` | `f(wanted, seen)` says whether the API's spelling means the same. It takes references to the field's type, without any `Option`. |
/// | `range = 1..=9`, `length = 1..`, `pattern = "…"`, `one_of = […]` | What a user's value must be. |
/// | `validate = f` | `f(value)` returns `Ok(())`, or what would fit. |
/// | `each(…)` | Those rules, for a collection's elements. |
/// | `requires = other`, `conflicts_with = other` | If this is set, the other field must be too, or must not be. |
/// | `env = "NAME"` | A provider's argument falls back on this variable. |
/// | `deprecated = "advice"` | Setting it draws a warning. |
/// | `block` | Written as `name { … }` blocks, not as `name = { … }`. |
/// | `as_list` | Terraform sees this struct as a list of at most one, as Go's SDK has it. |
/// | `rename = "name"` | The attribute's name, if it isn't the field's. |
/// | `skip` | Not an attribute; `Default::default()` when the struct is rebuilt. |
///
/// | On the struct | Meaning |
/// | --- | --- |
/// | `id = "{a}/{b}"` | Declares the type `<Struct>Id`, which is printed and parsed like this. |
/// | `exactly_one_of(a, b)`, `at_least_one_of(a, b)` | So many of these fields are set. |
/// | `validate = f(a, b)` | `f` is given these fields as soon as they are known. |
/// | `replace_failed` | An object that has failed is replaced. |
/// | `disposable` | An object holds nothing of value, so it is replaced even over a change that nobody configured. |
/// | `deprecated = "advice"` | Using the type draws a warning. |
///
/// # Versions
///
/// Adding or removing an attribute needs no new version. For any other change, raise `version` on
/// the spec and name a hook, which is called once for each step from the stored version.
///
/// ```
/// use crudline_schema::{Attributes, BoxError, Schema};
///
/// #[derive(Schema)]
/// #[schema(version = 1, upgrade = upgrade)]
/// struct DiskSpec { size_gb: u32 }
///
/// fn upgrade(from: u32, state: &mut Attributes) -> Result<(), BoxError> {
///     if from == 0 {
///         let size = state.remove("size").ok_or("`size` is missing")?;
///         state.insert("size_gb".to_owned(), size);
///     }
///     Ok(())
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no schema",
    note = "add `#[derive(Schema)]` to it"
)]
pub trait Schema: Attribute {
    /// For [hosts](crate::host): the struct's doc comment.
    const DESCRIPTION: &'static str = "";
    /// For hosts: the struct's `version`.
    const VERSION: u32 = 0;
    /// For hosts: the struct's `deprecated`.
    const DEPRECATED: Option<&'static str> = None;
    /// For hosts: the struct's `replace_failed`.
    const REPLACE_FAILED: bool = false;
    /// For hosts: the struct's `disposable`.
    const DISPOSABLE: bool = false;
    /// For hosts: the struct's `id`.
    const ID: Option<IdTemplate> = None;
    /// For hosts: each field's description.
    fn fields() -> Vec<Field>;
    /// For hosts: a stored state. Unlike [`from_value`](Attribute::from_value), it makes up no
    /// `result` that is missing, since a made-up `uid` would make the object look like a stranger.
    fn from_state(value: &Value) -> Result<Self, String> {
        Self::from_value(value)
    }
    /// For hosts: the struct's `upgrade` hook.
    fn upgrade(_from: u32, _state: &mut Attributes) -> Result<(), BoxError> {
        Ok(())
    }
}

/// A ready-made `settled`: whether `seen` shows every argument that it has a field for.
///
/// Arguments marked `replace` are left out, since no update changes them. Name it in a resource's
/// settings, as in `#[resource(settled = crudline_schema::settled)]`.
///
/// ```
/// use crudline_schema::{Schema, settled};
///
/// #[derive(Schema)]
/// struct DiskSpec { size: u32, password: String }
///
/// #[derive(Schema)]
/// struct Disk { size: u32, used: u32 }
///
/// let spec = DiskSpec { size: 20, password: "hunter2".into() };
/// assert!(!settled(&spec, &Disk { size: 10, used: 3 }));
/// assert!(settled(&spec, &Disk { size: 20, used: 3 }));
/// ```
pub fn settled<Spec: Schema, State: Schema>(spec: &Spec, seen: &State) -> bool {
    // Types that can't be merged never get this far: a host reports them at start.
    let Ok(mut fields) = layout::merge(Spec::fields(), State::fields()) else {
        return false;
    };
    fields.retain(|field| !field.replace);
    compare::agrees(&Type::object(fields), &spec.to_value(), &seen.to_value())
}
