//! The collector is installed among programs, so someone will run it.

const TEXT: &str =
    "debugcaps-collector is a library that the tool loads; see `debugcaps run --help`\n";

/// Not a `&str`, whose pointer would need relocating.
static MESSAGE: [u8; TEXT.len()] = *TEXT.as_bytes().first_chunk().unwrap();

/// Writes the message and exits with 2. No loader has run, so there is no C library to call.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn debugcaps_collector_entry() -> ! {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!(
        "mov edi, 2", "lea rsi, [rip + {message}]", "mov edx, {length}", "mov eax, {write}", "syscall",
        "mov edi, 2", "mov eax, {exit}", "syscall",
        message = sym MESSAGE, length = const TEXT.len(),
        write = const libc::SYS_write, exit = const libc::SYS_exit,
    );
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        "mov x0, 2", "adrp x1, {message}", "add x1, x1, :lo12:{message}", "mov x2, {length}",
        "mov x8, {write}", "svc 0",
        "mov x0, 2", "mov x8, {exit}", "svc 0",
        message = sym MESSAGE, length = const TEXT.len(),
        write = const libc::SYS_write, exit = const libc::SYS_exit,
    );
}
