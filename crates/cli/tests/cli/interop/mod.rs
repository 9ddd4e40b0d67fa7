//! Against real producers, the real Perfetto and a real browser.

mod browser;
mod perfetto;
