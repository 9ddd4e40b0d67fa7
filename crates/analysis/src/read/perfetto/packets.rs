//! The packets of a Perfetto trace, those inside compressed ones included.

use crate::perfetto::field;
use crate::read::stored::{Stored, check_growth, zstd_decoder};
use crate::read::wire::{Stop, Stream, Wire, fields};
use anyhow::{Result, bail, ensure};
use flate2::read::ZlibDecoder;
use prost::bytes::Bytes;
use std::io::{self, Read};

const MAX_PACKET_BYTES: u64 = 32 << 20;
/// A block holds some hundred KB, and then perhaps the largest packet.
const MAX_BLOCK_BYTES: u64 = 2 * MAX_PACKET_BYTES;
pub(super) const DAMAGED_PACKET: &str = "a packet is damaged, or nests deeper than 100 levels";

/// Takes an encoded packet, or the reason why some are lost, and the byte at which that happened.
type Visit<'a> = &'a mut dyn FnMut(Result<Bytes, &'static str>, u64) -> Result<()>;

/// Returns the byte at which the rest is unreadable, if it is, and why.
pub(super) fn each(stored: &Stored, visit: Visit) -> Result<Option<(u64, &'static str)>> {
    let mut stream = Stream::new(stored.bytes()?);
    let mut unpacked = 0;
    loop {
        let offset = stream.offset;
        let packet = match stream.field() {
            Ok(Some((field::PACKET, Wire::Bytes(length)))) => {
                stream.take(length.min(MAX_PACKET_BYTES + 1))
            }
            Ok(Some(_)) => Err(Stop::Bad),
            Ok(None) => return Ok(None),
            Err(stop) => Err(stop),
        };
        let packet = match packet {
            Ok(packet) => Bytes::from(packet),
            Err(Stop::Short) => return Ok(Some((offset, "the file ends inside a packet"))),
            Err(Stop::Bad) => return Ok(Some((offset, "the rest of the file is damaged"))),
            Err(Stop::Failed(error)) => return Err(error.into()),
        };
        ensure!(
            packet.len() as u64 <= MAX_PACKET_BYTES,
            "the packet at byte {offset} is larger than the limit of {} MiB",
            MAX_PACKET_BYTES >> 20
        );
        let Some(decoder) = decoder(&packet)? else {
            visit(Ok(packet), offset)?;
            continue;
        };
        // Its checksum comes last, so no packet is believed before that.
        let mut block = Vec::new();
        let is_whole = decoder.take(MAX_BLOCK_BYTES + 1).read_to_end(&mut block).is_ok();
        if block.len() as u64 > MAX_BLOCK_BYTES {
            bail!(
                "the block at byte {offset} unpacks to more than the limit of {} MiB; if it is a \
                 real trace, unpack it first with Perfetto's `traceconv decompress_packets`",
                MAX_BLOCK_BYTES >> 20
            );
        }
        unpacked += block.len() as u64;
        check_growth(stream.offset.min(stored.length), unpacked)?;
        if !is_whole || !each_in_block(&block.into(), offset, visit)? {
            visit(Err("a block of compressed packets is damaged, with all its events"), offset)?;
        }
    }
}

/// What unpacks the block that `packet` holds, if it holds one.
fn decoder(packet: &[u8]) -> io::Result<Option<Box<dyn Read + '_>>> {
    for (number, value) in fields(packet).map_while(Result::ok) {
        match (number, value) {
            (field::DEFLATED, Wire::Bytes(block)) => {
                return Ok(Some(Box::new(ZlibDecoder::new(block))));
            }
            (field::ZSTD, Wire::Bytes(block)) => return Ok(Some(Box::new(zstd_decoder(block)?))),
            _ => {}
        }
    }
    Ok(None)
}

/// Says whether all of `block` was packets.
fn each_in_block(block: &Bytes, offset: u64, visit: Visit) -> Result<bool> {
    for found in fields(block) {
        let Ok((field::PACKET, Wire::Bytes(packet))) = found else { return Ok(false) };
        if !packet.is_empty() {
            visit(Ok(block.slice_ref(packet)), offset)?;
        }
    }
    Ok(true)
}

/// What a packet's field holds, if that is events which the model has no place for.
pub(super) fn unread_content(number: u64, value: Wire<&[u8]>) -> Option<&'static str> {
    let Wire::Bytes(content) = value else { return None };
    let has_field =
        |wanted| fields(content).map_while(Result::ok).any(|(number, _)| number == wanted);
    // The numbers are those of `TracePacket`.
    match number {
        1 => Some("ftrace data"),
        5 if has_field(1) => Some("Chrome's old events"),
        54 | 66 | 135 => Some("stack samples"),
        37 | 56 | 68 | 73..=75 => Some("heap profiles"),
        7 | 9 | 38 | 40 => Some("system counters"),
        52 | 71 | 129 => Some("GPU counters"),
        39 | 63 | 132 => Some("logs"),
        62 | 65 => Some("Vulkan calls"),
        // These are read.
        5 | 6 | 11 | 12 | 43 | 44 | 53 | 59 | 60 => None,
        // These describe the machine, the programs or the session, and hold no event.
        2 | 33..=36 | 45..=48 | 51 | 61 | 64 | 67 | 69 | 72 | 78 | 82 | 89 | 90 => None,
        109 | 113 | 124 | 126 | 128 => None,
        _ => Some("other data"),
    }
}
