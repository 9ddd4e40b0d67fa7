//! Copies to a Level Zero device and back, and leaks a buffer. The argument says how it uses
//! debugcaps: `whole-run`, `init-only`, `window`, or `not-at-all`.
#![allow(unsafe_code, reason = "it sets variables before it has threads")]

use debugcaps::l0;
use oxicuda_levelzero::device::LevelZeroDevice;
use oxicuda_levelzero::memory::LevelZeroMemoryManager;
use std::error::Error;

debugcaps::switch! {
    static MARKERS: bool = env("CLIENT_MARKERS"), feature("l0-log");
}

fn main() -> Result<(), Box<dyn Error>> {
    let mode = std::env::args().nth(1).unwrap_or_default();
    if mode == "whole-run" {
        // SAFETY: no other thread has started.
        unsafe { l0::apply_to_this_process() };
    }
    if mode != "not-at-all" {
        l0::init();
    }
    let memory = LevelZeroMemoryManager::new(LevelZeroDevice::new()?.into());
    let buffer = memory.alloc(14)?;
    memory.copy_to_device(buffer, b"there and back")?;
    let mut text = [0; 14];
    memory.copy_from_device(&mut text, buffer)?;
    println!("{}", str::from_utf8(&text)?);
    if mode == "window" {
        let capture = debugcaps::capture("window.json").set("DEBUGCAPS_L0", "trace").start()?;
        l0::init();
        memory.free(buffer)?;
        capture.finish()?;
    } else {
        memory.free(buffer)?;
    }

    let _range = debugcaps::range!(MARKERS, "fill cache");
    memory.alloc(3000)?;
    // Or it would free the buffer for us.
    std::mem::forget(memory);
    Ok(())
}
