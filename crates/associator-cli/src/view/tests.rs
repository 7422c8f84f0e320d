//! The screen after some keys. `INSTA_UPDATE=always cargo test` remakes the snapshots.

use associator::{Experiment, Session};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::KeyCode;
use ratatui::style::Color;

use super::app::App;

fn app(source: &str) -> App {
    let experiment =
        if source.contains('=') { Experiment::from_toml(source, ".") } else { Experiment::load(source) };
    App::new(
        Session::new(experiment.unwrap()).unwrap(),
        if source.contains('=') { "own" } else { source },
        true,
    )
}

/// `\n` is Enter, `\x08` Backspace and `\x1b` Esc.
fn press(app: &mut App, keys: &str) {
    for key in keys.chars() {
        let code = match key {
            '\n' => KeyCode::Enter,
            '\x08' => KeyCode::Backspace,
            '\x1b' => KeyCode::Esc,
            '↓' => KeyCode::PageDown,
            '→' => KeyCode::Right,
            letter => KeyCode::Char(letter),
        };
        app.press(code.into());
        while app.is_busy() {
            app.work(|| true);
        }
    }
}

fn screen(app: &mut App, width: u16, height: u16) -> TestBackend {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(|frame| super::screen::draw(frame, app)).unwrap();
    terminal.backend().clone()
}

#[test]
fn screens_match_their_snapshots() {
    let large =
        "patterns.a = { kind = 'random', inputs = 300, outputs = 200, count = 50 }\ntrain.rule = 'hebb'";
    let cases = [
        ("before_the_change", "steak-and-rose", "c", (80, 24)),
        ("after_the_change", "steak-and-rose", "cc", (80, 24)),
        ("edited_input", "generalization", "ei\x08+\n", (80, 24)),
        ("another_set_keeps_the_weights", "orthogonality", "eoindependent.pat\na", (100, 26)),
        ("criterion_met", "orthogonality", "1oindependent.pat\n ", (80, 24)),
        ("refused_setting", "xor", "3-1\n", (80, 24)),
        ("diverged", "hebb-limits", "31e30\n ", (80, 24)),
        ("second_phase", "overregularization", " e", (100, 30)),
        ("large_net_scrolled", large, "e↓→→", (80, 24)),
        ("small_terminal", "central-tendency", "p", (40, 12)),
        ("keys", "xor", "?", (80, 24)),
    ];
    for (name, source, keys, (width, height)) in cases {
        let mut app = app(source);
        screen(&mut app, width, height);
        press(&mut app, keys);
        insta::assert_snapshot!(name, screen(&mut app, width, height));
    }
}

#[test]
fn no_size_of_terminal_breaks_it() {
    let mut app = app("jets-and-sharks");
    for keys in ["", "e", "i", "x\n", "\x1b?"] {
        press(&mut app, keys);
        for (width, height) in
            (1..100).step_by(3).flat_map(|width| (0..28).map(move |height| (width, height)))
        {
            let text = screen(&mut app, width, height).to_string();
            assert!(width < 30 || height < 8 || text.contains("epoch") || text.contains("scroll"), "{text}");
        }
    }
}

#[test]
fn weights_are_red_and_blue_unless_colour_is_off() {
    let mut app = app("steak-and-rose");
    press(&mut app, "p");
    let row = |app: &mut App| [8, 14].map(|column| screen(app, 80, 24).buffer()[(column, 3)].bg);
    assert_eq!(row(&mut app), [Color::Indexed(25), Color::Indexed(124)]);
    app.has_colour = false;
    let plain = screen(&mut app, 80, 24);
    assert!(plain.buffer().content().iter().all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset)));
}

#[test]
fn names_cannot_drive_the_terminal() {
    let mut app = app("train = {}\npatterns.a.pairs = \"x\\u001b[2J 1 | 1\"");
    press(&mut app, "p");
    assert!(!screen(&mut app, 80, 24).to_string().contains('\x1b'));
}

#[test]
fn reset_repeats_and_newstart_differs_and_learning_can_be_off() {
    let mut app = app("central-tendency");
    let tss = ["ee", "rctjaee", "nee", "lree"].map(|keys| {
        press(&mut app, keys);
        app.session.tss()
    });
    assert!(tss[0] == tss[1] && tss[1] != tss[2]);
    assert_eq!((app.session.seed(), app.session.weight(0, 0)), (1, 0.0));
}
