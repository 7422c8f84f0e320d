//! Ctrl-C and its kin.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use associator::{Error, Result};
use signal_hook::consts::signal;

/// A flag that Ctrl-C raises, so that the work can remove its temporary file. A second one ends it at once.
///
/// SIGTERM raises it too, as do a limit on CPU time and, except under `nohup`, a hang-up.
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

/// The same for every signal that asks a program to end, for one that must restore the terminal.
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
        // Only Linux tells. Elsewhere, `nohup` is known by never leaving standard error on a terminal.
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
        // Caught, a file-size limit is an error from the write instead of sudden death.
        #[cfg(unix)]
        signal_hook::flag::register(signal::SIGXFSZ, Arc::default())?;
        Ok(())
    };
    register().map_err(|error| Error::Failure(format!("cannot catch Ctrl-C: {error}")))?;
    Ok(interrupted)
}
