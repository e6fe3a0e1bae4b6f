//! Opens a struct of any version, also from a format like postcard, which has no field names and
//! can't tell where a struct with fewer fields ends.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, DeserializeSeed, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

/// Written first, so that a newer format is refused before its fields are misread.
#[derive(Serialize, Deserialize, Clone, Copy)]
#[serde(try_from = "u32", into = "u32")]
pub(super) struct Version(u32);

impl Version {
    pub(super) const CURRENT: Self = Self(3);
}

impl From<Version> for u32 {
    fn from(version: Version) -> Self {
        version.0
    }
}

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        let newest = Self::CURRENT.0;
        if (1..=newest).contains(&version) {
            return Ok(Self(version));
        }
        Err(format!(
            "this record has format version {version}, and this release of crudline reads \
             versions 1 to {newest}; open it with a newer release"
        ))
    }
}

/// A struct whose first field is its [`Version`].
pub(super) trait Versioned {
    const NAME: &'static str;
    const FIELDS: &'static [&'static str];
    /// How many of them each earlier version has, from version 1.
    const FIELDS_IN_OLDER_VERSIONS: &[usize];
}

pub(super) fn open<'de, T, D>(deserializer: D) -> Result<T, D::Error>
where
    T: Versioned + Deserialize<'de>,
    D: Deserializer<'de>,
{
    deserializer.deserialize_struct(T::NAME, T::FIELDS, AnyVersion(PhantomData))
}

struct AnyVersion<T>(PhantomData<T>);

impl<'de, T: Versioned + Deserialize<'de>> Visitor<'de> for AnyVersion<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "struct {}", T::NAME)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut rest: A) -> Result<T, A::Error> {
        let version: Option<Version> = rest.next_element()?;
        let Version(version) = version.ok_or_else(|| de::Error::missing_field("version"))?;
        let older = T::FIELDS_IN_OLDER_VERSIONS.get(version as usize - 1);
        let fields = older.copied().unwrap_or(T::FIELDS.len());
        T::deserialize(SeqAccessDeserializer::new(Fields {
            version: Some(version),
            rest,
            left: fields - 1,
        }))
    }
}

/// The version that was already read, and then as many fields as that version has.
struct Fields<A> {
    version: Option<u32>,
    rest: A,
    left: usize,
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Fields<A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        if let Some(version) = self.version.take() {
            return seed.deserialize(version.into_deserializer()).map(Some);
        }
        if self.left == 0 {
            return Ok(None);
        }
        self.left -= 1;
        self.rest.next_element_seed(seed)
    }
}
