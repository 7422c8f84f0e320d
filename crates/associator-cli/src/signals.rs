//! Catches Ctrl-C and other signals that end a program.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use associator::{Error, Result};
use signal_hook::consts::signal;

/// Returns a flag that Ctrl-C raises, so that the work can remove its temporary file. A second Ctrl-C exits at once.
///
/// SIGTERM raises the flag too, as do a limit on CPU time and, except under `nohup`, a hang-up.
pub fn catch() -> Result<Arc<AtomicBool>> {
    #[cfg(unix)]
    return catch_with(if ignores_hang_ups() {
        &[signal::SIGXCPU]
    } else {
        &[signal::SIGXCPU, signal::SIGHUP]
    });
    #[cfg(not(unix))]
    catch_with(&[])
}

/// Like [`catch`], but for every signal that asks a program to end. Use it when the terminal must be restored.
pub fn catch_all() -> Result<Arc<AtomicBool>> {
    #[cfg(unix)]
    return catch_with(&[signal::SIGHUP, signal::SIGQUIT]);
    #[cfg(not(unix))]
    catch()
}

#[cfg(unix)]
fn ignores_hang_ups() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored =
        status.lines().find_map(|line| u128::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    match ignored {
        Some(signals) => signals & (1 << (signal::SIGHUP - 1)) != 0,
        // Only Linux lists ignored signals. Elsewhere, assume `nohup` if standard error is not a terminal.
        None => !std::io::IsTerminal::is_terminal(&std::io::stderr()),
    }
}

fn catch_with(others: &[i32]) -> Result<Arc<AtomicBool>> {
    let interrupted = Arc::new(AtomicBool::new(false));
    let register = || -> std::io::Result<()> {
        signal_hook::flag::register_conditional_shutdown(signal::SIGINT, 130, interrupted.clone())?;
        for &signal in [signal::SIGINT, signal::SIGTERM].iter().chain(others) {
            signal_hook::flag::register(signal, interrupted.clone())?;
        }
        // With this signal caught, passing a file-size limit makes the write fail instead of killing the process.
        #[cfg(unix)]
        signal_hook::flag::register(signal::SIGXFSZ, Arc::default())?;
        Ok(())
    };
    register().map_err(|error| Error::Failure(format!("cannot catch Ctrl-C: {error}")))?;
    Ok(interrupted)
}
