//! The records of one chunk, with their labels and times resolved.

use crate::journal::record::{Decoder, put_value, tag, values};
use crate::journal::write::event::RangeId;
use crate::model::label::Label;
use crate::{Layout, Value};
use std::rc::Rc;

const NARROW_BEGIN: u8 = tag::BEGIN + tag::NARROW;
const NARROW_COUNTER: u8 = tag::COUNTER + tag::NARROW;
const WIDE_BEGIN: u8 = tag::BEGIN + tag::WIDE;
const WIDE_COUNTER: u8 = tag::COUNTER + tag::WIDE;
/// Room for the values of the longest record of words, which has a medium head, and their types.
const TYPED_WORDS: usize = 512;

#[derive(Clone, Copy)]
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
        /// The range gets this label's values.
        notes: Option<&'a Label>,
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
#[derive(Clone, Copy)]
pub(super) struct Labelled<'a> {
    pub(super) label: &'a Rc<Label>,
    pub(super) values: &'a [u8],
}

/// What a `LABEL` has said.
struct Defined {
    label: Rc<Label>,
    layout: Layout,
    /// How many of its keys it leaves to its events.
    open_keys: usize,
}

pub(super) struct Records<'a> {
    rest: Decoder<'a>,
    context: Context,
}

/// What the chunk's records so far say of how to read the next.
struct Context {
    /// Version 1 has a tag and no length before a record's fields, and leaves none of them out.
    has_lengths: bool,
    labels: Vec<Defined>,
    anchor_nanos: u64,
    rate: u64,
    next_serial: u64,
    /// The values of the last record that had words, each with its type.
    typed_words: [u8; TYPED_WORDS],
}

impl<'a> Records<'a> {
    pub(super) fn new(bytes: &'a [u8], version: u32) -> Self {
        let context = Context {
            has_lengths: version > 1,
            labels: Vec::new(),
            anchor_nanos: 0,
            rate: 0,
            next_serial: 1,
            typed_words: [0; TYPED_WORDS],
        };
        Self { rest: Decoder(bytes), context }
    }

    /// How many bytes are left after the last record that could be decoded.
    pub(super) fn remaining(&self) -> usize {
        self.rest.0.len()
    }

    /// `None` if what remains does not start with a whole record.
    #[inline(always)]
    pub(super) fn decode(&mut self) -> Option<Record<'_>> {
        let has_lengths = self.context.has_lengths;
        let mut rest = self.rest;
        let (tag, mut fields) = if has_lengths { rest.record()? } else { (rest.byte()?, rest) };
        let record = self.context.record(tag, &mut fields)?;
        self.rest = if has_lengths { rest } else { fields };
        Some(record)
    }
}

impl Context {
    #[inline(always)]
    fn record<'r, 'a: 'r>(&'r mut self, tag: u8, fields: &mut Decoder<'a>) -> Option<Record<'r>> {
        Some(match tag {
            tag::BEGIN => {
                let (serial, nanos) = (self.take_serial()?, self.nanos(fields)?);
                Record::Begin { serial, nanos, what: self.what(fields)? }
            }
            tag::END => {
                let nanos = self.nanos(fields)?;
                let back = if self.is_left_off(fields) { 1 } else { fields.varint()? };
                let notes = match self.has_lengths && !fields.0.is_empty() {
                    true => Some(&*self.label(fields)?.label),
                    false => None,
                };
                Record::End { nanos, serial: self.next_serial.checked_sub(back)?, notes }
            }
            tag::MARK => Record::Mark { nanos: self.nanos(fields)?, what: self.what(fields)? },
            tag::COUNTER => {
                Record::Counter { nanos: self.nanos(fields)?, what: self.what(fields)? }
            }
            NARROW_BEGIN..=NARROW_COUNTER => self.with_words(tag - tag::NARROW, 4, *fields)?,
            WIDE_BEGIN..=WIDE_COUNTER => self.with_words(tag - tag::WIDE, 8, *fields)?,
            _ => {
                // A copy, so that the fields of the common records can stay in registers.
                let mut copy = *fields;
                let record = self.rarer_record(tag, &mut copy)?;
                *fields = copy;
                record
            }
        })
    }

    #[inline(never)]
    fn rarer_record<'r, 'a: 'r>(
        &'r mut self,
        tag: u8,
        fields: &mut Decoder<'a>,
    ) -> Option<Record<'r>> {
        Some(match tag {
            tag::THREAD_END => Record::ThreadEnd { nanos: self.nanos(fields)? },
            tag::RESUME => Record::Resume {
                previous: fields.varint()?,
                length: if self.has_lengths { Some(fields.varint()?) } else { None },
            },
            tag::THREAD => Record::Thread { tid: fields.varint()?, name: fields.text()? },
            tag::LINKED => match self.is_left_off(fields) {
                true => Record::Linked { serial: self.next_serial.checked_sub(1)? },
                false => Record::Linked { serial: fields.varint()? },
            },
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
            tag::DEVICE => self.device(fields)?,
            tag::OLD_DEVICE => Record::Device {
                what: self.old_device_what(fields)?,
                track: fields.text()?,
                start: plausible(fields.varint()?)?,
                length: plausible(fields.varint()?)?,
                launch: range_id(fields)?,
            },
            tag => self.learn(tag, fields).map(|()| Record::Context)?,
        })
    }

    fn learn(&mut self, tag: u8, fields: &mut Decoder<'_>) -> Option<()> {
        match tag {
            tag::SERIAL => self.next_serial = fields.varint()?,
            tag::CLOCK => {
                self.anchor_nanos = plausible(u64::from_le_bytes(fields.array()?))?;
                self.rate = u64::from_le_bytes(fields.array()?);
            }
            tag::LABEL => {
                let defined = self.definition(fields)?;
                self.labels.push(defined);
            }
            // Zeros are no record: they are what a lost page leaves.
            1.. if self.has_lengths => {}
            _ => return None,
        }
        Some(())
    }

    fn definition(&self, fields: &mut Decoder<'_>) -> Option<Defined> {
        let (category, name) = (fields.text()?, fields.text()?);
        let keys: Vec<_> = (0..fields.varint()?).map(|_| fields.text()).collect::<Option<_>>()?;
        let (mut layout, mut shared) = (Layout::NONE, &[][..]);
        if self.has_lengths && !fields.0.is_empty() {
            layout = Layout(fields.varint()?.try_into().ok()?);
            shared = self.values(keys.len(), &mut Decoder(fields.counted_bytes()?))?;
        }
        let open_keys = keys.len() - values(shared).count();
        Some(Defined {
            label: Label::with_values(category, name, &keys, shared),
            layout,
            open_keys,
        })
    }

    #[inline(always)]
    fn is_left_off(&self, fields: &Decoder<'_>) -> bool {
        self.has_lengths && fields.0.is_empty()
    }

    #[inline(always)]
    fn take_serial(&mut self) -> Option<u64> {
        let serial = self.next_serial;
        self.next_serial = serial.checked_add(1)?;
        Some(serial)
    }

    #[inline(always)]
    fn nanos(&self, fields: &mut Decoder<'_>) -> Option<u64> {
        let since = (u128::from(fields.ticks()?) * u128::from(self.rate)) >> 32;
        Some(self.anchor_nanos + since as u64)
    }

    #[inline(always)]
    fn what<'r, 'a: 'r>(&'r self, fields: &mut Decoder<'a>) -> Option<Labelled<'r>> {
        let Defined { label, open_keys, .. } = self.label(fields)?;
        Some(Labelled { label, values: self.values(*open_keys, fields)? })
    }

    /// A `BEGIN`, `MARK` or `COUNTER` whose words have `width` bytes. Each gets the type that its
    /// label states.
    #[inline(never)]
    fn with_words(&mut self, tag: u8, width: usize, mut fields: Decoder<'_>) -> Option<Record<'_>> {
        let serial = if tag == tag::BEGIN { self.take_serial()? } else { 0 };
        let nanos = self.nanos(&mut fields).filter(|_| self.has_lengths)?;
        let place = u16::from_le_bytes(fields.array()?);
        let Defined { label, layout, open_keys } = self.labels.get(usize::from(place))?;
        let mut words = Decoder(fields.bytes(width * open_keys)?);
        let mut free = &mut self.typed_words[..];
        for place in 0..*open_keys {
            let word = match width {
                4 => u32::from_le_bytes(words.array()?).into(),
                _ => u64::from_le_bytes(words.array()?),
            };
            let next_text = || std::str::from_utf8(fields.bytes(word.try_into().ok()?)?).ok();
            free = put_value(free, &layout.value(place, word, next_text)?)?;
        }
        let length = TYPED_WORDS - free.len();
        let what = Labelled { label, values: &self.typed_words[..length] };
        Some(match tag {
            tag::BEGIN => Record::Begin { serial, nanos, what },
            tag::MARK => Record::Mark { nanos, what },
            _ => Record::Counter { nanos, what },
        })
    }

    fn device<'r, 'a: 'r>(&'r self, fields: &mut Decoder<'a>) -> Option<Record<'r>> {
        let Defined { label, open_keys, .. } = self.label(fields)?;
        let start = plausible(fields.unsigned()?)?;
        let length = plausible(fields.unsigned()?)?;
        let launch =
            RangeId { stream: fields.unsigned()?.try_into().ok()?, serial: fields.unsigned()? };
        let Value::Text(track) = fields.value()? else { return None };
        let what = Labelled { label, values: self.values(*open_keys, fields)? };
        Some(Record::Device { what, track, start, length, launch })
    }

    /// Other fields follow these values, so in version 2 they have a length of their own.
    fn old_device_what<'r, 'a: 'r>(&'r self, fields: &mut Decoder<'a>) -> Option<Labelled<'r>> {
        if !self.has_lengths {
            return self.what(fields);
        }
        let Defined { label, open_keys, .. } = self.label(fields)?;
        let values = self.values(*open_keys, &mut Decoder(fields.counted_bytes()?))?;
        Some(Labelled { label, values })
    }

    #[inline(always)]
    fn label(&self, fields: &mut Decoder<'_>) -> Option<&Defined> {
        self.labels.get(usize::from(u16::from_le_bytes(fields.array()?)))
    }

    /// A record may end before `count` values. The others are absent.
    #[inline(always)]
    fn values<'f>(&self, count: usize, fields: &mut Decoder<'f>) -> Option<&'f [u8]> {
        let start = fields.0;
        for _ in 0..count {
            if self.is_left_off(fields) {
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
