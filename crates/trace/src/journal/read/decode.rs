//! The records of one chunk, with their labels and times resolved.

use crate::journal::record::{Decoder, tag};
use crate::journal::write::event::RangeId;
use crate::model::label::Label;
use std::rc::Rc;

pub(super) enum Record<'a> {
    Resume {
        previous: u64,
        /// How many bytes of records that chunk came to hold. Version 1 does not say.
        length: Option<u64>,
    },
    Thread {
        tid: u64,
        name: &'a str,
    },
    Begin {
        serial: u64,
        nanos: u64,
        what: Labelled<'a>,
    },
    End {
        serial: u64,
        nanos: u64,
    },
    Mark {
        nanos: u64,
        what: Labelled<'a>,
    },
    Counter {
        nanos: u64,
        what: Labelled<'a>,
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
    Withdrawn {
        serial: u64,
    },
    Retimed {
        serial: u64,
        start: u64,
        /// 0 if it has not ended.
        end: u64,
    },
    Follows {
        serial: u64,
        source: RangeId,
    },
    Device {
        what: Labelled<'a>,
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
    /// A record that only says how to read later ones, or that a later release added.
    Context,
}

/// A label with its values, which are checked but still encoded.
pub(super) struct Labelled<'a> {
    pub(super) label: Rc<Label>,
    pub(super) values: &'a [u8],
}

pub(super) struct Records<'a> {
    rest: Decoder<'a>,
    /// Version 1 has a tag and no length before a record's fields, and leaves none of them out.
    has_lengths: bool,
    labels: Vec<Rc<Label>>,
    anchor_nanos: u64,
    rate: u64,
    next_serial: u64,
}

impl<'a> Records<'a> {
    pub(super) fn new(bytes: &'a [u8], version: u32) -> Self {
        Self {
            rest: Decoder(bytes),
            has_lengths: version > 1,
            labels: Vec::new(),
            anchor_nanos: 0,
            rate: 0,
            next_serial: 1,
        }
    }

    pub(super) fn remaining(&self) -> usize {
        self.rest.0.len()
    }

    /// `None` if what remains does not start with a whole record.
    #[inline(always)]
    pub(super) fn decode(&mut self) -> Option<Record<'a>> {
        let (tag, mut fields) =
            if self.has_lengths { self.rest.record()? } else { (self.rest.byte()?, self.rest) };
        let record = self.fields(tag, &mut fields)?;
        if !self.has_lengths {
            self.rest = fields;
        }
        Some(record)
    }

    #[inline(always)]
    fn fields(&mut self, tag: u8, fields: &mut Decoder<'a>) -> Option<Record<'a>> {
        Some(match tag {
            tag::BEGIN => {
                let serial = self.next_serial;
                self.next_serial = serial.checked_add(1)?;
                Record::Begin { serial, nanos: self.nanos(fields)?, what: self.what(fields)? }
            }
            tag::END => {
                let nanos = self.nanos(fields)?;
                let back =
                    if self.has_lengths && fields.0.is_empty() { 1 } else { fields.varint()? };
                Record::End { nanos, serial: self.next_serial.checked_sub(back)? }
            }
            tag::MARK => Record::Mark { nanos: self.nanos(fields)?, what: self.what(fields)? },
            tag::COUNTER => {
                Record::Counter { nanos: self.nanos(fields)?, what: self.what(fields)? }
            }
            tag::THREAD_END => Record::ThreadEnd { nanos: self.nanos(fields)? },
            tag::RESUME => Record::Resume {
                previous: fields.varint()?,
                length: if self.has_lengths { Some(fields.varint()?) } else { None },
            },
            tag::THREAD => Record::Thread { tid: fields.varint()?, name: fields.text()? },
            tag::LINKED => Record::Linked { serial: fields.varint()? },
            tag::FOLLOWS => Record::Follows { serial: fields.varint()?, source: range_id(fields)? },
            tag::RETIMED => Record::Retimed {
                serial: fields.varint()?,
                start: plausible(fields.varint()?)?,
                end: plausible(fields.varint()?)?,
            },
            tag::WITHDRAWN => Record::Withdrawn { serial: fields.varint()? },
            tag::NOTE => Record::Note {
                serial: fields.varint()?,
                key: fields.text()?,
                value: fields.encoded_value()?,
            },
            tag::FACT => Record::Fact {
                section: fields.varint()?,
                key: fields.text()?,
                value: fields.encoded_value()?,
            },
            tag::DEVICE => Record::Device {
                what: self.device_what(fields)?,
                track: fields.text()?,
                start: plausible(fields.varint()?)?,
                length: plausible(fields.varint()?)?,
                launch: range_id(fields)?,
            },
            tag => self.context(tag, fields).map(|()| Record::Context)?,
        })
    }

    fn context(&mut self, tag: u8, fields: &mut Decoder<'a>) -> Option<()> {
        match tag {
            tag::SERIAL => self.next_serial = fields.varint()?,
            tag::CLOCK => {
                self.anchor_nanos = plausible(u64::from_le_bytes(fields.array()?))?;
                self.rate = u64::from_le_bytes(fields.array()?);
            }
            tag::LABEL => {
                let (category, name) = (fields.text()?, fields.text()?);
                let keys: Option<Vec<_>> = (0..fields.varint()?).map(|_| fields.text()).collect();
                self.labels.push(Label::new(category, name, &keys?));
            }
            // Zeros are no record: they are what a lost page leaves.
            1.. if self.has_lengths => {}
            _ => return None,
        }
        Some(())
    }

    #[inline(always)]
    fn nanos(&self, fields: &mut Decoder<'_>) -> Option<u64> {
        let since = (u128::from(fields.ticks()?) * u128::from(self.rate)) >> 32;
        Some(self.anchor_nanos + since as u64)
    }

    #[inline(always)]
    fn what(&self, fields: &mut Decoder<'a>) -> Option<Labelled<'a>> {
        let label = self.label(fields)?;
        Some(Labelled { values: self.values(&label, fields)?, label })
    }

    /// Other fields follow these values, so they have a length of their own.
    fn device_what(&self, fields: &mut Decoder<'a>) -> Option<Labelled<'a>> {
        if !self.has_lengths {
            return self.what(fields);
        }
        let label = self.label(fields)?;
        Some(Labelled {
            values: self.values(&label, &mut Decoder(fields.counted_bytes()?))?,
            label,
        })
    }

    #[inline(always)]
    fn label(&self, fields: &mut Decoder<'_>) -> Option<Rc<Label>> {
        self.labels.get(usize::from(u16::from_le_bytes(fields.array()?))).cloned()
    }

    /// A record may end before its label's keys do. The values of the others are absent.
    #[inline(always)]
    fn values(&self, label: &Label, fields: &mut Decoder<'a>) -> Option<&'a [u8]> {
        let start = fields.0;
        for _ in label.keys() {
            if self.has_lengths && fields.0.is_empty() {
                break;
            }
            fields.value()?;
        }
        Some(&start[..start.len() - fields.0.len()])
    }
}

fn range_id(fields: &mut Decoder<'_>) -> Option<RangeId> {
    Some(RangeId { stream: fields.varint()?.try_into().ok()?, serial: fields.varint()? })
}

/// A time of more than 36 years is damage. Below that, sums of times cannot overflow.
pub(super) fn plausible(nanos: u64) -> Option<u64> {
    (nanos < 1 << 60).then_some(nanos)
}
