//! The description of one field, as the derives build it.

use super::{Relation, Type};
use crate::Value;

/// Who gives an attribute its value.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    /// The user.
    Argument,
    /// The user, or else the API.
    Either,
    /// The API.
    Computed,
}

/// One attribute of an object. Each builder method is the derive option of that name.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Field {
    /// The name that users write.
    pub name: &'static str,
    /// Its doc comment, which is Markdown.
    pub description: String,
    /// Its type.
    pub ty: Type,
    /// Who gives it its value.
    pub role: Role,
    /// Its value when it is left out.
    pub default: Option<Value>,
    /// Whether its value must not be shown.
    pub sensitive: bool,
    /// Whether only a new object can have another value.
    pub replace: bool,
    /// Whether no update changes what the API chose.
    pub stable: bool,
    /// Whether the stored value stands when the API omits it.
    pub keep: bool,
    /// Whether it is written as blocks, in a language that has them.
    pub block: bool,
    /// Whether Terraform sees this struct as a list of at most one.
    pub as_list: bool,
    /// The author's test of whether what is wanted and what is seen mean the same.
    pub same: Option<fn(&Value, &Value) -> bool>,
    /// The author's test of whether a change, from the first value to the second, needs a new object.
    pub replace_if: Option<fn(&Value, &Value) -> bool>,
    /// What it must be to its siblings. Its own rules are its type's.
    pub relations: Vec<Relation>,
    /// What to do instead, if it is deprecated.
    pub deprecated: Option<&'static str>,
    /// The variables that it falls back on, in order. A host that ignores them should empty this,
    /// as they make the field optional.
    pub env: &'static [&'static str],
    /// The options on it that mean nothing unless it is an argument.
    pub(super) argument_options: &'static [&'static str],
    /// Whether the state has this field, so that a read tells its value.
    pub reported: bool,
    /// Set if its value goes to handlers and is never stored.
    pub write_only: Option<super::write_only::WriteOnly>,
    /// How much the API has to do with it, if it is an argument.
    pub reach: super::marks::Reach,
    /// Whether the object may not be deleted while this is true.
    pub protects: bool,
}

impl Field {
    /// An argument with no options.
    pub fn new(name: &'static str, description: impl Into<String>, ty: Type) -> Self {
        Self {
            name,
            description: description.into(),
            deprecated: ty.element().unwrap_or(&ty).deprecated,
            ty,
            role: Role::Argument,
            default: None,
            sensitive: false,
            replace: false,
            stable: false,
            keep: false,
            block: false,
            as_list: false,
            same: None,
            replace_if: None,
            relations: Vec::new(),
            env: &[],
            argument_options: &[],
            reported: false,
            write_only: None,
            reach: super::marks::Reach::Full,
            protects: false,
        }
    }

    /// Lets the API choose the value if the user does not.
    pub fn computed(self) -> Self {
        Self {
            role: Role::Either,
            ..self
        }
    }

    /// Sets [`default`](field@Self::default).
    pub fn default(self, value: Value) -> Self {
        Self {
            default: Some(value),
            ..self
        }
    }

    /// Sets [`sensitive`](field@Self::sensitive).
    pub fn sensitive(self) -> Self {
        Self {
            sensitive: true,
            ..self
        }
    }

    /// Sets [`replace`](field@Self::replace).
    pub fn replace(self) -> Self {
        Self {
            replace: true,
            ..self
        }
    }

    /// Sets [`stable`](field@Self::stable).
    pub fn stable(self) -> Self {
        Self {
            stable: true,
            ..self
        }
    }

    /// Sets [`keep`](field@Self::keep).
    pub fn keep(self) -> Self {
        Self { keep: true, ..self }
    }

    /// Sets [`block`](field@Self::block).
    pub fn block(self) -> Self {
        Self {
            block: true,
            ..self
        }
    }

    /// Sets [`as_list`](field@Self::as_list).
    pub fn as_list(self) -> Self {
        Self {
            as_list: true,
            ..self
        }
    }

    /// Sets [`same`](field@Self::same).
    pub fn same(self, same: fn(&Value, &Value) -> bool) -> Self {
        Self {
            same: Some(same),
            ..self
        }
    }

    /// Sets [`replace_if`](field@Self::replace_if).
    pub fn replace_if(self, replaces: fn(&Value, &Value) -> bool) -> Self {
        Self {
            replace_if: Some(replaces),
            ..self
        }
    }

    /// Adds to [`relations`](Self::relations).
    pub fn relation(mut self, relation: Relation) -> Self {
        self.relations.push(relation);
        self
    }

    /// Sets [`deprecated`](field@Self::deprecated).
    pub fn deprecated(self, advice: &'static str) -> Self {
        Self {
            deprecated: Some(advice),
            ..self
        }
    }

    /// Sets [`env`](field@Self::env).
    pub fn env(self, env: &'static [&'static str]) -> Self {
        Self { env, ..self }
    }

    #[doc(hidden)]
    pub fn argument_options(self, argument_options: &'static [&'static str]) -> Self {
        Self {
            argument_options,
            ..self
        }
    }

    /// A Markdown sentence for each of its rules, its elements' rules and its relations, other than
    /// functions.
    pub fn constraints(&self) -> Vec<String> {
        let types = std::iter::successors(Some(&self.ty), |ty| ty.element());
        let rules = types.enumerate().flat_map(|(depth, ty)| {
            let subject = match depth {
                0 => "It",
                1 => "Each element",
                _ => "Each inner element",
            };
            let sentences = ty.rules.iter().filter_map(move |rule| rule.describe(ty));
            sentences.map(move |sentence| sentence.replacen("It", subject, 1))
        });
        rules
            .chain(self.relations.iter().filter_map(Relation::describe))
            .collect()
    }

    /// Whether a value that the API chose, or that the user no longer gives, stays as it is.
    pub fn is_pinned(&self) -> bool {
        self.stable || self.replace || self.replace_if.is_some()
    }

    /// Whether some change to it, or to a field within it, needs a new object.
    pub fn may_replace(&self) -> bool {
        self.replace || self.replace_if.is_some() || self.ty.fields().iter().any(Self::may_replace)
    }

    /// Whether the user must give it a value.
    pub fn is_required(&self) -> bool {
        self.role == Role::Argument
            && !self.ty.nullable
            && self.default.is_none()
            && self.env.is_empty()
    }

    /// Whether the provider may give it a value that the configuration doesn't.
    pub fn is_computed(&self) -> bool {
        self.role != Role::Argument || self.default.is_some()
    }

    /// Whether a read may omit its value.
    pub(crate) fn may_be_omitted(&self) -> bool {
        !self.reported || self.keep
    }

    /// Whether every read shows all of its value.
    pub fn is_always_shown(&self) -> bool {
        let may_lack = |field: &Self| field.role != Role::Computed && field.may_be_omitted();
        !may_lack(self) && !self.ty.any_field(may_lack)
    }

    /// Whether a read that gave `seen` has omitted its value.
    pub(crate) fn is_omitted(&self, seen: &Value) -> bool {
        !self.reported || (self.keep && seen.is_null())
    }

    /// Whether the API decides its value, given what is `wanted`.
    pub(crate) fn is_left_to_api(&self, wanted: &Value) -> bool {
        match self.role {
            Role::Argument => false,
            Role::Either => matches!(wanted, Value::Null | Value::Unknown),
            Role::Computed => true,
        }
    }

    /// `value`, or the default if that is null.
    pub fn or_default<'a>(&'a self, value: &'a Value) -> &'a Value {
        match &self.default {
            Some(default) if value.is_null() => default,
            _ => value,
        }
    }
}

/// Builds an object from a value for each field.
pub fn object(fields: &[Field], mut value: impl FnMut(&Field) -> Value) -> Value {
    Value::Map(
        fields
            .iter()
            .map(|field| (field.name.to_owned(), value(field)))
            .collect(),
    )
}
