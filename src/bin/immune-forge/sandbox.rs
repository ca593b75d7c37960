//! Has the kernel deny this process everything but its three streams and its own memory.
//!
//! This belongs to the binary. The library never restricts its host.

/// Says whether the filter is in force. It covers this thread, and no other can then be started.
pub fn install() -> bool {
    seccomp::install().is_ok()
}

#[cfg(all(
    target_os = "linux",
    target_endian = "little",
    any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64")
))]
mod seccomp {
    use std::collections::BTreeMap;

    use seccompiler::{BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp};
    use seccompiler::{SeccompCondition, SeccompFilter, SeccompRule};

    /// What glibc, musl, the standard library and an idle tokio runtime need between them. Each
    /// exists on all three architectures, and none reaches outside the process.
    const ALLOWED: [libc::c_long; 17] = [
        libc::SYS_brk,
        libc::SYS_clock_gettime,
        libc::SYS_exit,
        libc::SYS_exit_group,
        libc::SYS_futex,
        libc::SYS_getpid,
        libc::SYS_getrandom,
        libc::SYS_gettid,
        libc::SYS_madvise,
        libc::SYS_mprotect,
        libc::SYS_mremap,
        libc::SYS_munmap,
        libc::SYS_restart_syscall,
        libc::SYS_rt_sigaction,
        libc::SYS_rt_sigprocmask,
        libc::SYS_rt_sigreturn,
        libc::SYS_sigaltstack,
    ];

    #[expect(clippy::disallowed_methods, reason = "it reaches the filter, and no output")]
    fn own_id() -> u32 {
        std::process::id()
    }

    pub fn install() -> Result<(), seccompiler::Error> {
        let when = |argument, comparison, value| {
            let condition =
                SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value)?;
            SeccompRule::new(vec![condition])
        };
        // By descriptor, so that a file or socket that the parent left open is useless too.
        let stdin = vec![when(0, SeccompCmpOp::Eq, 0)?];
        let stdout_or_stderr = vec![when(0, SeccompCmpOp::Eq, 1)?, when(0, SeccompCmpOp::Eq, 2)?];
        let anonymous = u64::from(libc::MAP_ANONYMOUS.unsigned_abs());

        // `abort` signals the process itself, as when memory runs out. No other can be signalled.
        let itself = vec![when(0, SeccompCmpOp::Eq, own_id().into())?];

        let mut rules = BTreeMap::from([
            (libc::SYS_mmap, vec![when(3, SeccompCmpOp::MaskedEq(anonymous), anonymous)?]),
            (libc::SYS_read, stdin.clone()),
            (libc::SYS_readv, stdin),
            (libc::SYS_tgkill, itself.clone()),
            (libc::SYS_tkill, itself),
            (libc::SYS_write, stdout_or_stderr.clone()),
            (libc::SYS_writev, stdout_or_stderr),
        ]);
        rules.extend(ALLOWED.map(|call| (call, Vec::new())));

        let denied = SeccompAction::Errno(libc::EPERM.unsigned_abs());
        let architecture = std::env::consts::ARCH.try_into()?;
        let filter = SeccompFilter::new(rules, denied, SeccompAction::Allow, architecture)?;
        seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
    }
}

#[cfg(not(all(
    target_os = "linux",
    target_endian = "little",
    any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64")
)))]
mod seccomp {
    pub fn install() -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}
