//! A resource's identity: the attributes by which Terraform knows an object, and can import it.

mod template;
#[cfg(test)]
mod tests;

use std::fmt;

use self::template::{Plain, Template};
use crate::diagnostic::Diagnostic;
use crate::resource::ResourceType;
use crate::schema::compare::View;
use crate::schema::{Attribute, Field, Type, object};
use crate::value::{Value, json};

type Ask<Client> = Box<dyn Fn(&Client) -> String + Send + Sync>;

/// The attributes that identify an object, for [`Provider::identity`](crate::Provider::identity).
///
/// A template alone converts into one. This type is for what a template can't say:
///
/// ```
/// use crudline_terraform::Identity;
///
/// struct Client { account: String }
///
/// let identity = Identity::new("{name}")
///     .optional("account_id", |client: &Client| client.account.clone())
///     .version(1);
/// ```
#[must_use = "pass this to `Provider::identity`"]
pub struct Identity<Client> {
    /// `None` for the one that the resource's struct declares.
    template: Option<String>,
    version: u32,
    optional: Vec<(&'static str, Ask<Client>)>,
}

impl<Client> Identity<Client> {
    /// `template` is the ID that an import takes, with attributes' names in braces, such as
    /// `"{region}/{name}"` or `"{id}"`. Those attributes are the identity.
    pub fn new(template: &str) -> Self {
        Self {
            template: Some(template.to_owned()),
            ..Self::from_id()
        }
    }

    /// The parts of the resource's ID, as `#[schema(id = "…")]` on its spec or state declares them.
    pub fn from_id() -> Self {
        Self {
            template: None,
            version: 0,
            optional: Vec::new(),
        }
    }

    /// Adds a string that an import may leave out, such as an account or a region. Its value is that
    /// of the object's attribute of this name, if there is one, and otherwise what `default` gives.
    pub fn optional(
        mut self,
        name: &'static str,
        default: impl Fn(&Client) -> String + Send + Sync + 'static,
    ) -> Self {
        self.optional.push((name, Box::new(default)));
        self
    }

    /// Raise this whenever the attributes change. It needs no upgrade function, since an identity
    /// is taken from the object again at each refresh.
    pub fn version(self, version: u32) -> Self {
        Self { version, ..self }
    }

    /// The values of the optional attributes, where neither an object nor a user gives one.
    pub(crate) fn defaults(&self, client: &Client) -> Value {
        let defaults = self.optional.iter();
        let defaults = defaults.map(|(name, default)| ((*name).to_owned(), default(client).into()));
        Value::Map(defaults.collect())
    }

    /// The error tells the provider's author what to change.
    pub(crate) fn of(&self, resource: &ResourceType) -> Result<IdentityType, String> {
        let template = match (&self.template, resource.id_template) {
            (Some(text), _) => Template::Own(Plain::parse(text)?),
            (None, Some(template)) => Template::OfId(template),
            (None, None) => {
                return Err(
                    "Its identity is `from_id`, but neither its spec nor its state has an \
                            `id` template. Add one, or use `Identity::new`."
                        .to_owned(),
                );
            }
        };
        let attribute = |name: &str| resource.ty.fields().iter().find(|field| field.name == name);
        let mut fields: Vec<Field> = Vec::new();
        for (name, _) in &self.optional {
            let own = Field::new(name, "", String::ty());
            let mut field = part(attribute(name).unwrap_or(&own))?;
            if field.ty.conform("text".into()).is_err() {
                return Err(format!(
                    "`{name}` is optional in its identity, so it must be a string."
                ));
            }
            field.ty.nullable = true;
            fields.retain(|earlier| earlier.name != *name);
            fields.push(field);
        }
        for name in template.names() {
            if fields.iter().all(|field| field.name != name) {
                fields.push(part(attribute(name).ok_or_else(|| {
                    format!("Its identity names `{name}`, which is none of its attributes.")
                })?)?);
            }
        }
        Ok(IdentityType {
            name: resource.name.clone(),
            version: self.version,
            ty: Type::object(fields),
            template,
        })
    }
}

/// An attribute of the resource, as one that an import by identity requires.
fn part(attribute: &Field) -> Result<Field, String> {
    let name = attribute.name;
    if attribute.sensitive || attribute.is_write_only() {
        return Err(format!(
            "`{name}` is a secret, and Terraform shows an identity. Leave it out."
        ));
    }
    if !attribute.ty.is_scalar() {
        return Err(format!(
            "`{name}` is in its identity, so it must be a string, number or bool."
        ));
    }
    let mut field = Field::new(name, &attribute.description, attribute.ty.clone());
    (field.ty.nullable, field.same) = (false, attribute.same);
    Ok(field)
}

impl<Client> From<&str> for Identity<Client> {
    fn from(template: &str) -> Self {
        Self::new(template)
    }
}

impl<Client> fmt::Debug for Identity<Client> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Identity")
            .field("template", &self.template)
            .field("version", &self.version)
            .finish_non_exhaustive()
    }
}

/// The schema of one resource type's identity.
pub(crate) struct IdentityType {
    /// The resource type's.
    name: String,
    pub version: u32,
    /// An object, whose optional fields are those that an import may leave out.
    pub ty: Type,
    template: Template,
}

impl IdentityType {
    /// Each attribute's value from the first of `sources` that has one. Null if one that is required
    /// has none, as when a create has yet to give an ID, or if any is unknown.
    fn gather(&self, sources: &[&Value]) -> Value {
        let identity = object(self.ty.fields(), |field| {
            let mut values = sources.iter().map(|source| source.get(field.name));
            // Go's SDK stores `""` for what is unset. Only an ID template can spell an empty part.
            let takes_empty = field.is_required() && matches!(self.template, Template::OfId(_));
            let value = values.find(|it| !it.is_null() && (takes_empty || it.as_str() != Some("")));
            value.cloned().unwrap_or_default()
        });
        let lacks = |field: &Field| field.is_required() && identity.get(field.name).is_null();
        match self.ty.fields().iter().any(lacks) || !identity.is_known() {
            true => Value::Null,
            false => identity,
        }
    }

    /// An object's identity. What the object doesn't tell comes from `others`.
    pub fn of_object(&self, object: &Value, others: [&Value; 2]) -> Value {
        let parts = self.template.parts(object, self.ty.fields());
        match self.template {
            // A plan has no ID yet for a new or renamed object.
            Template::OfId(_) if parts.is_null() => Value::Null,
            _ => self.gather(&[&parts, object, others[0], others[1]]),
        }
    }

    /// The ID by which to import the object that a user has identified.
    pub fn import_id(&self, asked: &Value, defaults: &Value) -> Result<String, Diagnostic> {
        let identity = self.gather(&[asked, defaults]);
        self.template.fill(&identity).ok_or_else(|| {
            let required = self.ty.fields().iter().filter(|field| field.is_required());
            let names = Vec::from_iter(required.map(|field| field.name)).join(", ");
            Diagnostic::error(
                format!("The identity of this {} is incomplete", self.name),
                format!("It needs a value that isn't empty for each of these: {names}."),
            )
        })
    }

    /// Refuses an object that isn't the one asked for. The import's ID may lack an optional attribute,
    /// or a value may hold the template's separator.
    pub fn check_imported(
        &self,
        asked: &Value,
        object: &Value,
        mut defaults: Value,
    ) -> Result<(), Diagnostic> {
        // What the ID doesn't say, such as the account, was left to the client.
        for name in self.template.names() {
            defaults.set(name, Value::Null);
        }
        let found = &self.of_object(object, [&defaults, asked]);
        let differs = |field: &&Field| {
            let [asked, found] = [asked, found].map(|identity| identity.get(field.name));
            let is_same = View::Arguments.agrees(&field.ty, asked, found)
                || field.same.is_some_and(|same| same(asked, found));
            !asked.is_null() && !is_same
        };
        let Some(Field { name, .. }) = self.ty.fields().iter().find(differs) else {
            return Ok(());
        };
        Err(Diagnostic::error(
            format!("The {} that was found has another {name}", self.name),
            format!(
                "Its {name} is {}, so it was not imported. Correct the identity, or import it with \
                 a provider that is configured for the {name} that you mean.",
                json::to_json(found.get(name)),
            ),
        ))
    }

    /// What still fits of an identity that an earlier release stored, or null if none is stored.
    pub fn upgrade(&self, stored_version: i64, stored: &[u8]) -> Result<Value, Diagnostic> {
        let Self { name, version, .. } = self;
        if stored_version > i64::from(*version) {
            return Err(Diagnostic::error(
                "The identity was written by another release of this provider",
                format!(
                    "This {name} has identity version {stored_version}, and this release reads up \
                     to {version}. Upgrade the provider."
                ),
            ));
        }
        // The refresh that follows takes it from the object, so nothing is lost by dropping a part.
        let stored = json::decode(stored).unwrap_or_default();
        let fitting = object(self.ty.fields(), |field| {
            (field.ty.conform(stored.get(field.name).clone())).unwrap_or_default()
        });
        let is_empty = fitting.entries().all(|(_, value)| value.is_null());
        Ok(if is_empty { Value::Null } else { fitting })
    }
}
