//! Ctrl-C and its kin.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use associator::{Error, Result};
use signal_hook::consts::signal;

/// A flag that Ctrl-C raises, so that the work can remove its temporary file. A second one ends it at once.
pub fn catch() -> Result<Arc<AtomicBool>> {
    catch_with(&[])
}

/// The same for every signal that asks a program to end. A run leaves these alone, so that `nohup` works.
pub fn catch_all() -> Result<Arc<AtomicBool>> {
    #[cfg(unix)]
    return catch_with(&[signal::SIGHUP, signal::SIGQUIT]);
    #[cfg(not(unix))]
    catch()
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
