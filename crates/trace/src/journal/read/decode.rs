//! The records of one chunk, with their labels and times resolved.

use crate::Value;
use crate::chrome::Label;
use crate::journal::RangeId;
use crate::journal::record::{Decoder, tag};
use std::rc::Rc;

pub(super) enum Record<'a> {
    Resume {
        previous: u64,
    },
    Thread {
        tid: u64,
        name: &'a str,
    },
    Begin {
        serial: u64,
        nanos: u64,
        what: What<'a>,
    },
    End {
        serial: u64,
        nanos: u64,
    },
    Mark {
        nanos: u64,
        what: What<'a>,
    },
    Counter {
        nanos: u64,
        what: What<'a>,
    },
    ThreadEnd {
        nanos: u64,
    },
    Note {
        serial: u64,
        key: &'a str,
        value: &'a [u8],
    },
    Linked {
        serial: u64,
    },
    Follows {
        serial: u64,
        source: RangeId,
    },
    Device {
        what: What<'a>,
        track: &'a str,
        start: u64,
        length: u64,
        launch: RangeId,
    },
    Fact {
        section: u64,
        key: &'a str,
        value: &'a [u8],
    },
    /// A record that only says how to read later ones.
    Context,
}

/// A label with its values, which are checked but still encoded.
pub(super) struct What<'a> {
    pub(super) label: Rc<Label>,
    pub(super) values: &'a [u8],
}

/// Decodes values that [`Records`] has checked.
pub(super) fn values(encoded: &[u8]) -> impl Iterator<Item = Value<'_>> {
    let mut decoder = Decoder(encoded);
    std::iter::from_fn(move || decoder.value())
}

pub(super) struct Records<'a> {
    decoder: Decoder<'a>,
    labels: Vec<Rc<Label>>,
    anchor_nanos: u64,
    rate: u64,
    next_serial: u64,
}

impl<'a> Records<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self {
            decoder: Decoder(bytes),
            labels: Vec::new(),
            anchor_nanos: 0,
            rate: 0,
            next_serial: 1,
        }
    }

    pub(super) fn remaining(&self) -> usize {
        self.decoder.0.len()
    }

    /// `None` if what remains does not start with a whole record.
    #[inline]
    pub(super) fn decode(&mut self) -> Option<Record<'a>> {
        Some(match self.decoder.byte()? {
            tag::BEGIN => {
                let serial = self.next_serial;
                self.next_serial = serial.checked_add(1)?;
                Record::Begin { serial, nanos: self.nanos()?, what: self.what()? }
            }
            tag::END => Record::End {
                nanos: self.nanos()?,
                serial: self.next_serial.checked_sub(self.decoder.varint()?)?,
            },
            tag::MARK => Record::Mark { nanos: self.nanos()?, what: self.what()? },
            tag::COUNTER => Record::Counter { nanos: self.nanos()?, what: self.what()? },
            tag::THREAD_END => Record::ThreadEnd { nanos: self.nanos()? },
            tag::RESUME => Record::Resume { previous: self.decoder.varint()? },
            tag::THREAD => {
                Record::Thread { tid: self.decoder.varint()?, name: self.decoder.text()? }
            }
            tag::LINKED => Record::Linked { serial: self.decoder.varint()? },
            tag::FOLLOWS => {
                Record::Follows { serial: self.decoder.varint()?, source: self.range_id()? }
            }
            tag::NOTE => Record::Note {
                serial: self.decoder.varint()?,
                key: self.decoder.text()?,
                value: self.decoder.encoded_values(1)?,
            },
            tag::FACT => Record::Fact {
                section: self.decoder.varint()?,
                key: self.decoder.text()?,
                value: self.decoder.encoded_values(1)?,
            },
            tag::DEVICE => Record::Device {
                what: self.what()?,
                track: self.decoder.text()?,
                start: plausible(self.decoder.varint()?)?,
                length: plausible(self.decoder.varint()?)?,
                launch: self.range_id()?,
            },
            tag => self.context(tag).map(|()| Record::Context)?,
        })
    }

    fn context(&mut self, tag: u8) -> Option<()> {
        match tag {
            tag::SERIAL => self.next_serial = self.decoder.varint()?,
            tag::CLOCK => {
                self.anchor_nanos = plausible(u64::from_le_bytes(self.decoder.array()?))?;
                self.rate = u64::from_le_bytes(self.decoder.array()?);
            }
            tag::LABEL => {
                let (category, name) = (self.decoder.text()?, self.decoder.text()?);
                let keys: Option<Vec<_>> =
                    (0..self.decoder.varint()?).map(|_| self.decoder.text()).collect();
                self.labels.push(Rc::new(Label::new(category, name, &keys?)));
            }
            _ => return None,
        }
        Some(())
    }

    #[inline]
    fn nanos(&mut self) -> Option<u64> {
        let since = (u128::from(self.decoder.ticks()?) * u128::from(self.rate)) >> 32;
        Some(self.anchor_nanos + since as u64)
    }

    #[inline]
    fn what(&mut self) -> Option<What<'a>> {
        let label = self.labels.get(usize::from(u16::from_le_bytes(self.decoder.array()?)))?;
        Some(What {
            values: self.decoder.encoded_values(label.keys().len())?,
            label: Rc::clone(label),
        })
    }

    fn range_id(&mut self) -> Option<RangeId> {
        Some(RangeId {
            stream: self.decoder.varint()?.try_into().ok()?,
            serial: self.decoder.varint()?,
        })
    }
}

/// A time of more than 36 years is damage. Below that, sums of times cannot overflow.
pub(super) fn plausible(nanos: u64) -> Option<u64> {
    (nanos < 1 << 60).then_some(nanos)
}
