//! Interrupts an OS thread that is stuck, and hears of bad accesses. Only Unix has either.

pub use platform::{OsThread, cpu_time, install};

/// Called on the interrupted thread, with the address from which its stack holds its registers.
pub type OnInterrupt = fn(usize);
/// Called with the address of a bad access, or with none for an abort. It may give a function for the thread
/// to call in place of that.
pub type OnFault = fn(Option<usize>) -> Option<Diversion>;
/// Takes the address of the access.
pub type Diversion = extern "C" fn(usize) -> !;

#[cfg(unix)]
mod platform {
    use super::{OnFault, OnInterrupt};
    use libc::{c_int, c_void, sigaction, siginfo_t};
    use std::sync::OnceLock;
    use std::time::Duration;

    /// Debuggers let it through, and a thread without a handler ignores it.
    const INTERRUPT: c_int = libc::SIGURG;
    const SIGNALS: [c_int; 5] =
        [INTERRUPT, libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGABRT];

    static HANDLERS: OnceLock<(OnInterrupt, OnFault, [sigaction; 5])> = OnceLock::new();

    extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
        let Some((on_interrupt, on_fault, previous)) = HANDLERS.get() else {
            return;
        };
        let previous = &previous[SIGNALS.iter().position(|&it| it == signal).unwrap_or(0)];
        // SAFETY: the kernel passes a description of the signal, and an earlier handler has the
        // signature that its flags say.
        unsafe {
            match signal {
                INTERRUPT => on_interrupt(context.expose_provenance()),
                _ => {
                    let address = (*info).si_addr().addr();
                    let access = matches!(signal, libc::SIGSEGV | libc::SIGBUS).then_some(address);
                    if on_fault(access).is_some_and(|to| divert(context, to, address)) {
                        return;
                    }
                }
            }
            type Full = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);
            match previous.sa_sigaction {
                libc::SIG_DFL | libc::SIG_IGN if signal == INTERRUPT => {}
                // It has its usual effect once this returns.
                libc::SIG_DFL | libc::SIG_IGN => {
                    sigaction(signal, previous, std::ptr::null_mut());
                    libc::raise(signal);
                }
                handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                    std::mem::transmute::<usize, Full>(handler)(signal, info, context)
                }
                handler => std::mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
            }
        }
    }

    /// Has the thread call `to` once its handler returns. Returns whether this platform can.
    ///
    /// # Safety
    /// `context` is that of the signal.
    unsafe fn divert(context: *mut c_void, to: super::Diversion, address: usize) -> bool {
        cfg_select! {
            all(target_os = "linux", target_arch = "x86_64") => {
                const RED_ZONE: i64 = 128;
                let [rip, rsp, rdi] = [libc::REG_RIP, libc::REG_RSP, libc::REG_RDI].map(|it| it as usize);
                // SAFETY: by the caller's promise, and nothing lives below a stack's red zone.
                unsafe {
                    let registers = &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs;
                    // It looks like a call from the end of the instruction's first byte.
                    let (from, top) = (registers[rip] + 1, ((registers[rsp] - RED_ZONE) & !15) - 8);
                    super::super::machine::poke(top as usize, from as usize);
                    (registers[rip], registers[rsp]) = (to as usize as i64, top);
                    registers[rdi] = address as i64;
                }
                true
            }
            _ => {
                let _ = (context, to, address);
                false
            }
        }
    }

    /// Only the first call has an effect. Handlers that were there before still run.
    pub fn install(on_interrupt: OnInterrupt, on_fault: OnFault) {
        HANDLERS.get_or_init(|| {
            // SAFETY: all zeros are a valid action, and `handle` takes what `SA_SIGINFO` passes.
            let previous = SIGNALS.map(|signal| unsafe {
                let (mut action, mut previous): (sigaction, sigaction) = std::mem::zeroed();
                action.sa_sigaction = handle as *const () as usize;
                // An interrupt may never return, and an overflow leaves no room for a handler.
                action.sa_flags = libc::SA_SIGINFO
                    | match signal {
                        INTERRUPT => libc::SA_RESTART | libc::SA_NODEFER,
                        _ => libc::SA_ONSTACK,
                    };
                sigaction(signal, &action, &mut previous);
                previous
            });
            (on_interrupt, on_fault, previous)
        });
    }

    pub struct OsThread(usize);

    impl OsThread {
        pub fn current() -> Self {
            // SAFETY: it has no precondition.
            Self(unsafe { libc::pthread_self() } as usize)
        }

        /// # Safety
        /// The thread has not ended.
        pub unsafe fn interrupt(&self) {
            // SAFETY: by the caller's promise.
            unsafe { libc::pthread_kill(self.0 as libc::pthread_t, INTERRUPT) };
        }
    }

    /// For how long the calling OS thread has computed.
    pub fn cpu_time() -> Duration {
        // SAFETY: all zeros are a valid time, and only it is written.
        let time = unsafe {
            let mut time: libc::timespec = std::mem::zeroed();
            libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time);
            time
        };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }
}

#[cfg(not(unix))]
mod platform {
    pub fn install(_: super::OnInterrupt, _: super::OnFault) {}

    pub struct OsThread;

    impl OsThread {
        pub fn current() -> Self {
            Self
        }

        /// # Safety
        /// None is needed here.
        pub unsafe fn interrupt(&self) {}
    }

    pub fn cpu_time() -> std::time::Duration {
        std::time::Duration::ZERO
    }
}
