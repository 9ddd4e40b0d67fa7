//! The packets of a Perfetto trace, those inside compressed ones included.

use crate::json::window::is_fatal;
use crate::perfetto::{PACKET_TAG, Packet};
use crate::read::damage::Damage;
use crate::read::stored::{Stored, check_growth};
use anyhow::{Result, ensure};
use flate2::read::ZlibDecoder;
use prost::Message;
use std::io::{self, BufRead, BufReader, Read};

const MAX_PACKET_BYTES: u64 = 32 << 20;

/// Gives `visit` each sound packet, and `None` where some were lost. Returns why decompression ended early, if it did.
pub(super) fn each(
    stored: &Stored,
    damage: &mut Damage,
    visit: &mut dyn FnMut(Option<Packet>) -> Result<()>,
) -> Result<Option<io::Error>> {
    let mut reader = Reader { damage, visit, offset: 0, inflated: 0 };
    reader.frames(&mut BufReader::with_capacity(1 << 16, stored.bytes()?), false)
}

struct Reader<'a> {
    damage: &'a mut Damage,
    visit: &'a mut dyn FnMut(Option<Packet>) -> Result<()>,
    /// Of the outer packet at hand.
    offset: u64,
    inflated: u64,
}

impl Reader<'_> {
    fn lose(&mut self, problem: &'static str) -> Result<()> {
        self.damage.skip((0, self.offset), problem);
        (self.visit)(None)
    }

    fn frames(&mut self, input: &mut dyn BufRead, is_inner: bool) -> Result<Option<io::Error>> {
        let mut bytes = Vec::new();
        loop {
            let head = match frame(input, &mut bytes) {
                Ok(Frame::Packet { head }) => head,
                Ok(Frame::End) => return Ok(None),
                Ok(Frame::Bad(_)) if is_inner => {
                    return Ok(Some(io::ErrorKind::InvalidData.into()));
                }
                Ok(Frame::Bad(problem)) => {
                    self.damage.skip((0, self.offset), problem);
                    return Ok(None);
                }
                Err(error) if is_fatal(&error) => return Err(error.into()),
                Err(error) => return Ok(Some(error)),
            };
            ensure!(
                bytes.len() as u64 <= MAX_PACKET_BYTES,
                "the packet at byte {} is larger than the limit of {} MiB",
                self.offset,
                MAX_PACKET_BYTES >> 20
            );
            match Packet::decode(&bytes[..]) {
                Ok(Packet { compressed_packets: Some(packed), .. }) if !is_inner => {
                    // Its checksum comes last, so no packet is believed before that.
                    let (mut inner, most) = (Vec::new(), 2 * MAX_PACKET_BYTES);
                    let inflated = ZlibDecoder::new(&packed[..]).take(most).read_to_end(&mut inner);
                    self.inflated += inner.len() as u64;
                    check_growth(self.offset + (1 << 20), self.inflated)?;
                    if inflated.is_err() || self.frames(&mut &inner[..], true)?.is_some() {
                        self.lose("a block of compressed packets is damaged, with all its events")?;
                    }
                }
                Ok(packet) => (self.visit)(Some(packet))?,
                Err(_) => self.lose("a packet is damaged, or nests deeper than 100 levels")?,
            }
            if !is_inner {
                self.offset += head + bytes.len() as u64;
            }
        }
    }
}

enum Frame {
    /// With the length of what stands before it.
    Packet {
        head: u64,
    },
    End,
    Bad(&'static str),
}

/// Reads a packet into `bytes`, up to one byte more than the limit.
fn frame(input: &mut dyn BufRead, bytes: &mut Vec<u8>) -> io::Result<Frame> {
    const CUT: Frame = Frame::Bad("the file ends inside a packet");
    const DAMAGED: Frame = Frame::Bad("the rest of the file is damaged");
    let mut head = (&mut *input).bytes();
    match head.next().transpose()? {
        Some(PACKET_TAG) => {}
        Some(_) => return Ok(DAMAGED),
        None => return Ok(Frame::End),
    }
    let mut length = 0;
    for place in 0..9 {
        let Some(byte) = head.next().transpose()? else { return Ok(CUT) };
        length |= u64::from(byte & 0x7f) << (7 * place);
        if byte < 0x80 {
            let wanted = length.min(MAX_PACKET_BYTES + 1);
            bytes.clear();
            let is_whole = input.take(wanted).read_to_end(bytes)? as u64 == wanted;
            return Ok(if is_whole { Frame::Packet { head: place + 2 } } else { CUT });
        }
    }
    Ok(DAMAGED)
}
