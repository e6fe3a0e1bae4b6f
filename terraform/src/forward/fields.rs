//! Edits a protobuf message by field number, and keeps every field that it isn't asked about.

use bytes::Bytes;
use prost::encoding::{self, DecodeContext, WireType};
use tonic::Status;

/// A message's fields, in order. A repeated field or a map has one for each element.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Fields(Vec<Field>);

#[derive(Debug, Clone, PartialEq)]
struct Field {
    number: u32,
    wire_type: WireType,
    /// Without the length, if the wire type has one.
    body: Bytes,
}

impl Fields {
    pub fn parse(mut message: Bytes) -> Result<Self, Status> {
        let mut fields = Vec::new();
        while !message.is_empty() {
            let field = Field::take(&mut message)
                .map_err(|error| Status::internal(format!("a message is malformed: {error}")))?;
            fields.push(field);
        }
        Ok(Self(fields))
    }

    pub fn encode(&self) -> Bytes {
        let mut message = Vec::new();
        for field in &self.0 {
            encoding::encode_key(field.number, field.wire_type, &mut message);
            if field.wire_type == WireType::LengthDelimited {
                encoding::encode_varint(field.body.len() as u64, &mut message);
            }
            message.extend_from_slice(&field.body);
        }
        message.into()
    }

    /// The elements of a repeated field.
    pub fn all(&self, number: u32) -> impl Iterator<Item = Bytes> {
        let fields = self.0.iter().filter(move |field| field.number == number);
        fields.map(|field| field.body.clone())
    }

    /// As in protobuf, a field that is absent is empty.
    pub fn bytes(&self, number: u32) -> Bytes {
        self.all(number).last().unwrap_or_default()
    }

    pub fn text(&self, number: u32) -> String {
        String::from_utf8_lossy(&self.bytes(number)).into_owned()
    }

    pub fn flag(&self, number: u32) -> bool {
        self.bytes(number).iter().any(|byte| *byte != 0)
    }

    pub fn message(&self, number: u32) -> Result<Self, Status> {
        Self::parse(self.bytes(number))
    }

    /// Adds a string, bytes or an encoded message.
    pub fn with(self, number: u32, body: impl Into<Bytes>) -> Self {
        self.and(number, WireType::LengthDelimited, body.into())
    }

    pub fn with_flag(self, number: u32, flag: bool) -> Self {
        self.and(number, WireType::Varint, vec![u8::from(flag)].into())
    }

    fn and(mut self, number: u32, wire_type: WireType, body: Bytes) -> Self {
        self.0.push(Field {
            number,
            wire_type,
            body,
        });
        self
    }

    pub fn followed_by(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn without(mut self, number: u32) -> Self {
        self.0.retain(|field| field.number != number);
        self
    }

    pub fn renumber(&mut self, from: u32, to: u32) {
        let fields = self.0.iter_mut().filter(|field| field.number == from);
        fields.for_each(|field| field.number = to);
    }

    /// Changes each of the messages in this field.
    pub fn edit(
        &mut self,
        number: u32,
        mut change: impl FnMut(&mut Self) -> Result<(), Status>,
    ) -> Result<(), Status> {
        for field in self.0.iter_mut().filter(|field| field.number == number) {
            let mut message = Self::parse(field.body.clone())?;
            change(&mut message)?;
            field.body = message.encode();
        }
        Ok(())
    }

    /// Removes those of this field's messages that `unwanted` picks.
    pub fn remove_if(
        &mut self,
        number: u32,
        unwanted: impl Fn(&Self) -> bool,
    ) -> Result<(), Status> {
        for field in std::mem::take(&mut self.0) {
            if field.number != number || !unwanted(&Self::parse(field.body.clone())?) {
                self.0.push(field);
            }
        }
        Ok(())
    }
}

impl Field {
    fn take(message: &mut Bytes) -> Result<Self, prost::DecodeError> {
        let (number, wire_type) = encoding::decode_key(message)?;
        let mut body = message.clone();
        encoding::skip_field(wire_type, number, message, DecodeContext::default())?;
        body.truncate(body.len() - message.len());
        if wire_type == WireType::LengthDelimited {
            encoding::decode_varint(&mut body)?;
        }
        Ok(Self {
            number,
            wire_type,
            body,
        })
    }
}
