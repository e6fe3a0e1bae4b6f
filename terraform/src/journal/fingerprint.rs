//! Lets configurations be compared without being stored.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use ring::digest::{Context, SHA256};
use ring::hmac;

use crate::schema::{Kind, Type, object};
use crate::value::Value;

/// The hash of a value. It covers passwords, so only its [salted](Self::salted) or
/// [short](Self::short) form is stored.
#[derive(Clone, Copy)]
pub(crate) struct Fingerprint(ring::digest::Digest);

impl Fingerprint {
    pub fn of(value: &Value) -> Self {
        let mut hash = Context::new(&SHA256);
        feed(&mut hash, value);
        Self(hash.finish())
    }

    /// Leaves sensitive attributes out, so that credentials can be rotated.
    pub fn of_public(ty: &Type, value: &Value) -> Self {
        Self::of(&public(ty, value))
    }

    /// Eight hex digits: enough to notice a change, and too few to single out what was hashed.
    pub fn short(&self) -> String {
        let bytes = self.0.as_ref().iter().take(4);
        bytes.map(|byte| format!("{byte:02x}")).collect()
    }

    pub fn is_short(text: &str) -> bool {
        text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    pub(super) fn salted(&self, salt: &str) -> String {
        let key = hmac::Key::new(hmac::HMAC_SHA256, salt.as_bytes());
        STANDARD_NO_PAD.encode(hmac::sign(&key, self.0.as_ref()))
    }
}

/// Part of the formats of the journal and of state. Attributes without a value don't count, so a release that adds an
/// optional or computed one still recognises the creates of the release before.
fn feed(hash: &mut Context, value: &Value) {
    match value {
        Value::Bool(value) => hash.update(if *value { b"t" } else { b"f" }),
        Value::Number(number) => feed_text(hash, b"n", number.as_str()),
        Value::String(text) => feed_text(hash, b"s", text),
        Value::List(elements) => {
            hash.update(b"[");
            elements.iter().for_each(|element| feed(hash, element));
            hash.update(b"]");
        }
        Value::Map(entries) => {
            hash.update(b"{");
            for (name, value) in entries {
                if !matches!(value, Value::Null | Value::Unknown) {
                    feed_text(hash, b"k", name);
                    feed(hash, value);
                }
            }
            hash.update(b"}");
        }
        _ => hash.update(b"-"),
    }
}

fn feed_text(hash: &mut Context, tag: &[u8], text: &str) {
    hash.update(tag);
    hash.update(&(text.len() as u64).to_be_bytes());
    hash.update(text.as_bytes());
}

fn public(ty: &Type, value: &Value) -> Value {
    match (&ty.kind, value) {
        (Kind::Object(fields), Value::Map(_)) => object(fields, |field| match field.sensitive {
            true => Value::Null,
            false => public(&field.ty, value.get(field.name)),
        }),
        (Kind::List(element) | Kind::Set(element), Value::List(values)) => {
            let mut values: Vec<_> = values.iter().map(|value| public(element, value)).collect();
            // A set's order may have depended on what was just taken out.
            if matches!(ty.kind, Kind::Set(_)) {
                values.sort();
            }
            Value::List(values)
        }
        (Kind::Map(element), Value::Map(entries)) => Value::Map(
            entries
                .iter()
                .map(|(key, value)| (key.clone(), public(element, value)))
                .collect(),
        ),
        _ => value.clone(),
    }
}
