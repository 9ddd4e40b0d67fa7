//! Goes through rocprofv3's JSON an item at a time, since one list of it can take gigabytes.

use crate::json::scan::Stop;
use crate::json::window::Window;
use crate::json::{key_text, strict};
use crate::read::stored::{Stored, utf8};
use anyhow::{Result, bail};

/// The one member of the outer object: a list of processes.
pub(super) const ROOT: &str = "rocprofiler-sdk-tool";

/// Takes a process's place in the file, the path to a list or object in it, and an item of that
/// list or the whole object.
type Visit<'a> = &'a mut dyn FnMut(usize, &str, &[u8]) -> Result<()>;

/// Returns the line and the byte at which the JSON stopped making sense, if it did.
pub(super) fn walk(
    stored: &Stored,
    wants: &dyn Fn(&str) -> bool,
    visit: Visit,
) -> Result<Option<(u64, u64)>> {
    let mut input = utf8(stored.bytes()?);
    let mut walker = Walker { window: Window::new(&mut input), wants, visit };
    let is_whole = walker.object(&mut |walker, key| {
        let mut process = 0;
        if key != ROOT {
            return Ok(walker.window.pass_value().map(|()| true)?);
        }
        walker.list(&mut |walker| {
            process += 1;
            walker.object(&mut |walker, key| walker.value(process, key))
        })
    })?;
    Ok((!is_whole).then(|| walker.window.position()))
}

/// Each step says whether the JSON was sound.
struct Walker<'a> {
    window: Window<'a>,
    wants: &'a dyn Fn(&str) -> bool,
    visit: Visit<'a>,
}

impl Walker<'_> {
    fn value(&mut self, process: usize, path: &str) -> Result<bool> {
        match self.window.peek()? {
            Some(b'{') if matches!(path, "strings" | "buffer_records" | "callback_records") => {
                self.object(&mut |walker, key| walker.value(process, &format!("{path}.{key}")))
            }
            Some(b'[') if (self.wants)(path) => self.list(&mut |walker| walker.item(process, path)),
            _ if (self.wants)(path) => self.item(process, path),
            _ => Ok(self.window.pass_value().map(|()| true)?),
        }
    }

    fn item(&mut self, process: usize, path: &str) -> Result<bool> {
        let value = match self.window.scan(|scanner| scanner.value(0))? {
            Ok(value) => value,
            Err(stop @ Stop::Deep) => bail!(self.window.past_limit(stop)),
            Err(stop @ Stop::Short) if !self.window.has_ended() => {
                bail!(self.window.past_limit(stop))
            }
            Err(_) => return Ok(false),
        };
        let mut json = Vec::new();
        strict::rewrite(&self.window.rest()[value.clone()], &mut json);
        self.window.consume(value.end);
        (self.visit)(process, path, &json).map(|()| true)
    }

    fn object(&mut self, member: &mut dyn FnMut(&mut Self, &str) -> Result<bool>) -> Result<bool> {
        self.sequence(*b"{}", &mut |walker| {
            let key = walker
                .window
                .scan(|scanner| Ok((key_text(scanner.key()?).into_owned(), scanner.at)))?;
            let Ok((key, length)) = key else { return Ok(false) };
            walker.window.consume(length);
            member(walker, &key)
        })
    }

    fn list(&mut self, item: &mut dyn FnMut(&mut Self) -> Result<bool>) -> Result<bool> {
        self.sequence(*b"[]", item)
    }

    fn sequence(
        &mut self,
        [opener, closer]: [u8; 2],
        part: &mut dyn FnMut(&mut Self) -> Result<bool>,
    ) -> Result<bool> {
        if self.window.peek()? != Some(opener) {
            return Ok(false);
        }
        self.window.consume(1);
        while let Some(byte) = self.window.peek()? {
            if byte == b',' || byte == closer {
                self.window.consume(1);
                if byte == closer {
                    return Ok(true);
                }
            } else if !part(self)? {
                break;
            }
        }
        Ok(false)
    }
}
