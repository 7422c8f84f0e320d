//! `associator view`: the handbook's network viewer, in the terminal.

mod app;
mod common;
mod controls;
mod network;
mod panels;
mod screen;
#[cfg(test)]
mod tests;

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use associator::{Error, Result, Session};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyEventKind};

use crate::arguments::ExperimentArguments;
use app::App;

const FRAME: Duration = Duration::from_millis(33);
/// How long an idle viewer goes without looking for signals.
const DOZE: Duration = Duration::from_millis(200);

/// Runs the viewer. Returns true if it was interrupted, and false if the user quit.
pub fn view(arguments: &ExperimentArguments) -> Result<bool> {
    let name = arguments.experiment.file_stem().unwrap_or_default().to_string_lossy();
    let has_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let mut app = App::new(Session::new(arguments.load()?)?, &name, has_colour);
    if !(io::stdin().is_terminal() && io::stdout().is_terminal()) {
        return Err(Error::Input("the viewer needs a terminal; for text, use `run` and then `show`".into()));
    }
    let signalled = crate::signals::catch_all()?;
    // This also makes a panic restore the terminal.
    let outcome = ratatui::try_init().and_then(|mut terminal| {
        let outcome = converse(&mut terminal, &mut app, &signalled);
        // Restore the cursor here and skip the drop, which would print an error if the terminal is gone.
        let _ = terminal.show_cursor();
        std::mem::forget(terminal);
        outcome
    });
    let outcome = ratatui::try_restore().and(outcome);
    if app.is_interrupted || signalled.load(Ordering::Relaxed) {
        return Ok(true);
    }
    outcome.map(|()| false).map_err(|error| Error::Failure(format!("cannot use the terminal: {error}")))
}

fn converse(terminal: &mut DefaultTerminal, app: &mut App, signalled: &AtomicBool) -> io::Result<()> {
    // Reading never returns once the terminal is gone, so it has a thread of its own.
    let (sender, events) = mpsc::channel();
    std::thread::Builder::new().spawn(move || while sender.send(event::read()).is_ok() {})?;
    while !(app.is_done || signalled.load(Ordering::Relaxed)) {
        let deadline = Instant::now() + FRAME;
        app.work(|| Instant::now() < deadline);
        terminal.draw(|frame| screen::draw(frame, app))?;
        let patience = if app.is_busy() { deadline.saturating_duration_since(Instant::now()) } else { DOZE };
        if let Some(Event::Key(key)) = events.recv_timeout(patience).ok().transpose()?
            && key.kind != KeyEventKind::Release
        {
            app.press(key);
        }
    }
    Ok(())
}
