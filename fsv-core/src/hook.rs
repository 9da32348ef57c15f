//! Functions that know who called them. This is all that depends on the processor.

/// Defines the C function `$name`, whose body gets its return address as a last argument.
macro_rules! hook {
    ($name:expr, |$($argument:ident: $type:ty),*; $caller:ident| $(-> $result:ty)? $body:block) => {
        const _: () = {
            unsafe extern "C" fn body($($argument: $type,)* $caller: usize) $(-> $result)? $body

            #[unsafe(naked)]
            #[unsafe(export_name = $name)]
            unsafe extern "C" fn entry() {
                ::core::arch::naked_asm!(concat!("mov ", next_register!($($argument)*), ", [rsp]"), "jmp {}", sym body)
            }
        };
    };
}

macro_rules! next_register {
    ($a:tt) => {
        "rsi"
    };
    ($a:tt $b:tt) => {
        "rdx"
    };
    ($a:tt $b:tt $c:tt) => {
        "rcx"
    };
    ($a:tt $b:tt $c:tt $d:tt) => {
        "r8"
    };
    ($a:tt $b:tt $c:tt $d:tt $e:tt) => {
        "r9"
    };
}
