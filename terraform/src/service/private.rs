//! An object's private state, which core hands to each call about it and takes back in the reply.

use prost::bytes::{Buf, BufMut};
use prost::encoding::{DecodeContext, WireType, bytes};
use prost::{DecodeError, Message};

/// A message, with the private state in its field of this number.
#[derive(Default)]
pub(crate) struct WithPrivate<M, const FIELD: u32>(pub M, pub Vec<u8>);

impl<M: Message, const FIELD: u32> Message for WithPrivate<M, FIELD> {
    fn encode_raw(&self, buffer: &mut impl BufMut) {
        self.0.encode_raw(buffer);
        bytes::encode(FIELD, &self.1, buffer);
    }

    fn merge_field(
        &mut self,
        field: u32,
        wire: WireType,
        buffer: &mut impl Buf,
        context: DecodeContext,
    ) -> Result<(), DecodeError> {
        if field == FIELD {
            bytes::merge(wire, &mut self.1, buffer, context)
        } else {
            self.0.merge_field(field, wire, buffer, context)
        }
    }

    fn encoded_len(&self) -> usize {
        self.0.encoded_len() + bytes::encoded_len(FIELD, &self.1)
    }

    fn clear(&mut self) {
        self.0.clear();
        self.1.clear();
    }
}
