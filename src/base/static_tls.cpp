// For a library that is loaded late or under an audit module, the loader allocates thread-local storage at
// each thread's first use, and ends the process if that fails. If the library has a TLS descriptor, it gets
// static storage instead where up to 512 bytes are to spare, and still loads where they are not. So the
// target weft_own_runtime has one, in code that never runs. On arm64 all accesses are of that kind.

#if defined(__x86_64__)
asm(R"(
    .pushsection .tbss, "awT", @nobits
weft_tls_anchor:
    .zero 1
    .popsection
    .pushsection .text.weft_tls_anchor, "axR", @progbits
    leaq weft_tls_anchor@tlsdesc(%rip), %rax
    call *weft_tls_anchor@tlscall(%rax)
    .popsection
)");
#endif
