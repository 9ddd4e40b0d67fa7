//! Against real producers, the real Perfetto and a real browser.

mod browser;
mod compilers;
mod level_zero;
mod numpy;
mod on_request;
mod perfetto;
mod tables;
