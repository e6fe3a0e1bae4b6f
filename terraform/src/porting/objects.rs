//! Plans each object in a state file, for the configuration that it most likely has.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::behaviour::Behaviour;
use super::findings::{Findings, StoredObject};
use super::outline::Outline;
use crate::diagnostic::{Diagnostic, Path};
use crate::planner::Change;
use crate::resource::{METADATA, ResourceType, is_zero};
use crate::schema::agreement::Memory;
use crate::schema::compare::View;
use crate::schema::{Field, Kind, Role, Type, object};
use crate::secrets;
use crate::value::Value;

const FORMAT: u32 = 4;

#[derive(Deserialize)]
struct StateFile {
    version: Option<u32>,
    resources: Option<Vec<Resource>>,
}

#[derive(Deserialize)]
struct Resource {
    module: Option<String>,
    mode: String,
    r#type: String,
    name: String,
    instances: Vec<Instance>,
}

#[derive(Deserialize)]
struct Instance {
    index_key: Option<serde_json::Value>,
    #[serde(default)]
    schema_version: i64,
    attributes: Option<Box<RawValue>>,
}

pub(super) struct Stored {
    pub type_name: String,
    address: String,
    instance: Instance,
}

/// The managed objects in a state file. The error doesn't quote it, since it holds secrets.
pub(super) fn parse(file: &[u8]) -> Result<Vec<Stored>, String> {
    let advice = "Save what `terraform state pull` prints, as UTF-8.";
    let file = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file);
    let resources = match serde_json::from_slice(file) {
        Ok(StateFile {
            version: Some(FORMAT),
            resources: Some(resources),
        }) => resources,
        Ok(_) => {
            return Err(format!(
                "it is not plain state in format {FORMAT}. {advice}"
            ));
        }
        Err(error) => {
            return Err(format!(
                "line {} is not what a state file has. {advice}",
                error.line()
            ));
        }
    };
    let mut objects = Vec::new();
    for resource in resources.into_iter().filter(|it| it.mode == "managed") {
        let module = resource
            .module
            .map(|module| module + ".")
            .unwrap_or_default();
        for instance in resource.instances {
            let key = instance.index_key.as_ref().map(|key| format!("[{key}]"));
            objects.push(Stored {
                address: format!(
                    "{module}{}.{}{}",
                    resource.r#type,
                    resource.name,
                    key.unwrap_or_default()
                ),
                type_name: resource.r#type.clone(),
                instance,
            });
        }
    }
    Ok(objects)
}

impl Stored {
    pub fn plan(
        &self,
        resource: &ResourceType,
        outline: &Outline,
        go: &Behaviour,
        findings: &mut Findings,
    ) -> StoredObject {
        let change = self.change(resource, outline, go, findings).map_err(|error| {
            let problem = format!("{}. {}", error.summary, error.detail);
            let fix = "Give the spec Go's `version` and types, and an `upgrade` that does what its StateUpgraders do.";
            findings.breaks(&resource.name, problem, fix);
        });
        StoredObject {
            address: self.address.clone(),
            change: change.ok().flatten(),
        }
    }

    /// `None` if the configuration is refused.
    fn change(
        &self,
        resource: &ResourceType,
        outline: &Outline,
        go: &Behaviour,
        findings: &mut Findings,
    ) -> Result<Option<Change>, Diagnostic> {
        let (name, ty) = (&resource.name, &resource.ty);
        let attributes = self
            .instance
            .attributes
            .as_deref()
            .map_or("null", RawValue::get);
        let stored = resource.upgrade(self.instance.schema_version, attributes.as_bytes())?;
        secrets::learn(ty, &stored);
        let config = likely_config(name, ty, outline, go, &stored);
        let config = ty.conform(config.clone()).unwrap_or(config);
        if !review(name, ty, &config, findings) {
            return Ok(None);
        }

        let restated = resource.restate(&stored, &config)?;
        let mut plan = resource.plan(
            restated.object(),
            &config,
            &Memory::default(),
            &mut Vec::new(),
        )?;
        restated.let_stand(&mut plan, &mut Vec::new());
        let changes = |field: &&Field| {
            let [stored, planned] = [&stored, &plan.planned].map(|whole| whole.get(field.name));
            // The refresh before a real plan fills in an argument that is new.
            let is_filled_in = stored.is_null() && field.reported;
            field.role != Role::Computed
                && field.name != METADATA
                && planned.is_known()
                && planned != stored
                && !is_filled_in
        };
        let mut changed =
            Vec::from_iter(ty.fields().iter().filter(changes).map(|field| field.name));
        changed.sort_unstable();
        for subject in changed.iter().map(|argument| format!("{name}.{argument}")) {
            if !findings.explains(&subject) {
                let problem =
                    "It would change in a stored object whose configuration leaves it out.";
                findings.breaks(&subject, problem, "Give it the `default` or `computed` that it has in Go. If it is new, make it an Option.");
            }
        }
        let forces = |name: &&&'static str| plan.replace.contains(&Path::name(name));
        let forcing = Vec::from_iter(changed.iter().filter(forces).copied());
        Ok(Some(match (changed.is_empty(), forcing.is_empty()) {
            (true, _) => Change::Nothing,
            (false, true) => Change::Update(changed),
            (false, false) => Change::Replace(forcing),
        }))
    }
}

/// The shortest configuration for which Go would have stored this value.
fn likely_config(
    owner: &str,
    ty: &Type,
    outline: &Outline,
    go: &Behaviour,
    stored: &Value,
) -> Value {
    let (Kind::Object(fields), Value::Map(_)) = (&ty.kind, stored) else {
        return ty.map_elements(stored, |element, stored| {
            likely_config(owner, element, outline, go, stored)
        });
    };
    object(fields, |field| {
        let (path, stored) = (format!("{owner}.{}", field.name), stored.get(field.name));
        let Some(member) = outline
            .0
            .get(field.name)
            .filter(|_| field.role != Role::Computed)
        else {
            return Value::Null;
        };
        // `{ a = null }` says no more than an empty map does, but only a user could have written it.
        let has_elements = field.ty.element().is_some() && !field.block && !stored.is_vacant();
        let is_gos_choice = match go.left_out.get(&path) {
            Some(Value::Unknown) => true,
            Some(default) if has_elements && default.is_vacant() => false,
            None if has_elements => member.is_computed,
            Some(default) => View::Reported.agrees(&field.ty, default, stored),
            None => member.is_computed || (is_zero(&field.ty, stored) && field.default.is_none()),
        };
        match !member.has_no_flags()
            && (!member.is_settable || (is_gos_choice && !member.is_required))
        {
            true => Value::Null,
            false => likely_config(&path, &field.ty, &member.inner, go, stored),
        }
    })
}

/// Reports the values that the port's types or rules refuse, and says whether there is none. It leaves
/// out the rules across fields, since state doesn't say which fields were set.
fn review(owner: &str, ty: &Type, config: &Value, findings: &mut Findings) -> bool {
    let mut is_valid = true;
    if let Some(element) = ty.element() {
        for value in (config.elements().iter()).chain(config.entries().map(|(_, value)| value)) {
            is_valid &= review(owner, element, value, findings);
        }
        return is_valid;
    }
    for field in ty.fields().iter().filter(|_| !config.is_null()) {
        let (subject, value) = (format!("{owner}.{}", field.name), config.get(field.name));
        if value.is_null() {
            // The comparison of the schemas has said why.
            is_valid &= !field.is_required() || field.is_write_only();
        } else if !field.block && refuses_null_element(&field.ty, value) {
            findings.breaks(
                &subject,
                "A stored value has a null element, which the port refuses.",
                "Make each element an Option, as in `BTreeMap<String, Option<String>>`.",
            );
            is_valid = false;
        } else if !field.ty.fields().is_empty() {
            is_valid &= review(&subject, &field.ty, value, findings);
        } else if field.same.is_some() {
            // What is stored may be no value that a user would write.
        } else if let Some(problem) = field.ty.validate(value).first() {
            let problem = format!(
                "The port refuses a value that is stored. {}",
                problem.reason
            );
            findings.breaks(
                &subject,
                problem,
                "Let its type and rules accept all that Go does.",
            );
            is_valid = false;
        } else if value.as_str().is_some_and(looks_like_hash) {
            findings.note(
                &subject,
                "A stored value looks like a hash. If a StateFunc made it, the configured value would count as a change.",
                "If so, add a `same` that hashes the configured value and compares.",
            );
        }
    }
    is_valid
}

fn refuses_null_element(ty: &Type, collection: &Value) -> bool {
    let mut values =
        (collection.elements().iter()).chain(collection.entries().map(|(_, value)| value));
    ty.element().is_some_and(|element| {
        values.any(|it| (it.is_null() && !element.nullable) || refuses_null_element(element, it))
    })
}

/// MD5, SHA-1, SHA-256 or SHA-512 in hex, or one of the last three in base64.
fn looks_like_hash(text: &str) -> bool {
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
    match text.len() {
        32 | 40 | 64 | 128 => text.chars().all(|c| c.is_ascii_hexdigit()),
        28 | 44 | 88 => text.ends_with('=') && text.chars().all(is_base64),
        _ => false,
    }
}
