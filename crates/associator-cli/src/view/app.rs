//! What each key does.

use std::collections::HashMap;
use std::path::Path;

use associator::wording::{count, list, significant};
use associator::{Result, Session, Shown, Stride};
use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;

use super::controls::{SETTINGS, Setting};

/// A run is slowed to at least this many frames, so that it can be watched.
const FRAMES_IN_A_RUN: u64 = 100;

/// Work that may outlast a frame.
#[derive(Clone, Copy)]
enum Task {
    Train(Stride),
    /// Tests every pair from this one on.
    TestAll(usize),
}

pub enum Question {
    Setting(&'static Setting),
    Input,
    Load,
    Save,
}

pub struct Prompt {
    pub question: Question,
    pub label: String,
    pub input: Input,
}

/// A test that is on show in place of the last training trial.
pub struct Test {
    pub pair: usize,
    /// The input and target, if they were typed.
    pub edited: Option<[Vec<f64>; 2]>,
    pub shown: Shown,
    /// The sum of `pss` so far when all pairs are being tested, or else this test's `pss`.
    pub tss: f64,
}

pub struct App {
    pub session: Session,
    pub name: String,
    pub has_colour: bool,
    pub chosen: usize,
    pub test: Option<Test>,
    /// The latest `pss` of each pair, from training or a test.
    pub pss: HashMap<usize, f64>,
    /// The first output and input in view, and how many fit.
    pub corner: (usize, usize),
    pub page: (usize, usize),
    pub prompt: Option<Prompt>,
    pub message: String,
    /// The first line of the help in view, while it is open.
    pub help: Option<u16>,
    task: Option<Task>,
    pub is_done: bool,
    pub is_interrupted: bool,
}

impl App {
    pub fn new(session: Session, name: &str, has_colour: bool) -> Self {
        let condition = (!session.condition.is_empty())
            .then(|| format!("the sweep's first condition: {}", session.condition));
        Self {
            message: session.warning().or(condition).unwrap_or_default(),
            name: name.into(),
            session,
            has_colour,
            chosen: 0,
            test: None,
            pss: HashMap::new(),
            corner: (0, 0),
            page: (1, 1),
            prompt: None,
            help: None,
            task: None,
            is_done: false,
            is_interrupted: false,
        }
    }

    pub fn is_busy(&self) -> bool {
        self.task.is_some()
    }

    /// Advances the current task by one frame's share, stopping early once `has_time` returns false.
    pub fn work(&mut self, has_time: impl Fn() -> bool) {
        let mut epochs = self.session.phase().epochs.div_ceil(FRAMES_IN_A_RUN).max(1);
        while let Some(task) = self.task {
            match task {
                Task::Train(goal) => {
                    let stride = self.cycle();
                    self.task.take_if(|_| stride >= goal);
                    epochs -= u64::from(stride >= Stride::Epoch);
                }
                Task::TestAll(pair) => {
                    let before = self.test.as_ref().filter(|_| pair > 0).map_or(0.0, |test| test.tss);
                    self.run_test(pair, None).tss += before;
                    self.task = (pair + 1 < self.session.set().count()).then_some(Task::TestAll(pair + 1));
                    self.chosen = pair;
                }
            }
            if epochs == 0 || !has_time() {
                break;
            }
        }
    }

    fn cycle(&mut self) -> Stride {
        let phase = self.session.phase_number().0;
        let (stride, session) = (self.session.cycle(), &self.session);
        let (now, phases) = session.phase_number();
        if now != phase {
            self.pss.clear();
        }
        if let Some((pair, trial)) = session.trial() {
            (self.chosen, self.test) = (pair, None);
            self.pss.insert(pair, trial.measures[0]);
        }
        if stride == Stride::Phase {
            let ending = if session.tss() < session.phase().ecrit {
                "tss is below ecrit".into()
            } else {
                format!("{} done", count(session.phase_epochs(), "epoch"))
            };
            let next =
                if now < phases { format!("phase {} comes next", now + 1) } else { "space trains on".into() };
            self.message = session
                .has_diverged()
                .then(|| session.warning())
                .flatten()
                .unwrap_or(format!("{ending}; {next}"));
        }
        stride
    }

    fn run_test(&mut self, pair: usize, edited: Option<[Vec<f64>; 2]>) -> &mut Test {
        let shown = self.session.test(edited.as_ref().unwrap_or(&self.session.pair(pair)));
        if edited.is_none() {
            self.pss.insert(pair, shown.measures[0]);
        }
        self.test.insert(Test { pair, edited, tss: shown.measures[0], shown })
    }

    pub fn press(&mut self, key: KeyEvent) {
        if key.modifiers.contains(KeyModifiers::CONTROL) && key.code == KeyCode::Char('c') {
            (self.is_done, self.is_interrupted) = (true, true);
            return;
        }
        self.message.clear();
        let outcome = match (self.prompt.take(), self.help.take(), key.code) {
            (Some(_), _, KeyCode::Esc) => Ok(()),
            // If the answer is refused, the prompt stays open so that it can be corrected.
            (Some(prompt), _, KeyCode::Enter) => {
                self.answer(&prompt).inspect_err(|_| self.prompt = Some(prompt))
            }
            (Some(mut prompt), ..) => {
                prompt.input.handle_event(&Event::Key(key));
                self.prompt = Some(prompt);
                Ok(())
            }
            (None, Some(line), code) => {
                self.help = match code {
                    KeyCode::Down => Some(line + 1),
                    KeyCode::Up => Some(line.saturating_sub(1)),
                    _ => None,
                };
                Ok(())
            }
            _ if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => Ok(()),
            (None, None, KeyCode::Char(letter)) => self.command(letter.to_ascii_lowercase()),
            (None, None, code) => {
                self.scroll(code);
                Ok(())
            }
        };
        if let Err(error) = outcome {
            self.message = error.to_string();
        }
    }

    fn command(&mut self, letter: char) -> Result<()> {
        let pairs = self.session.set().count();
        let was_busy = if "jkl?".contains(letter) { self.is_busy() } else { self.task.take().is_some() };
        match letter {
            'c' => self.task = Some(Task::Train(Stride::Cycle)),
            'p' => self.task = Some(Task::Train(Stride::Pattern)),
            'e' => self.task = Some(Task::Train(Stride::Epoch)),
            ' ' => self.task = (!was_busy).then_some(Task::Train(Stride::Phase)),
            'j' => self.chosen = (self.chosen + 1) % pairs,
            'k' => self.chosen = (self.chosen + pairs - 1) % pairs,
            't' => _ = self.run_test(self.chosen, None),
            'a' => self.task = Some(Task::TestAll(0)),
            'i' => {
                let own = self.session.pair(self.chosen);
                let edited = self
                    .test
                    .as_ref()
                    .filter(|test| test.pair == self.chosen)
                    .and_then(|test| test.edited.as_ref());
                let sides =
                    edited.map_or(&own[..1], |edited| &edited[..1 + usize::from(edited[1] != own[1])]);
                let sides = sides
                    .iter()
                    .map(|values| values.iter().map(|&value| spelled(value)).collect::<Vec<_>>().join(" "));
                self.ask(Question::Input, "input".into(), sides.collect::<Vec<_>>().join(" | "));
            }
            '1'..='8' => {
                let (setting, phase) =
                    (&SETTINGS[letter as usize - '1' as usize], self.session.phase().clone());
                match setting.next {
                    Some(next) => self.change(setting, &next(&phase))?,
                    None => self.ask(
                        Question::Setting(setting),
                        format!("{} (now {})", setting.name, (setting.value)(&phase)),
                        String::new(),
                    ),
                }
            }
            'l' => self.session.learns ^= true,
            'o' => {
                self.ask(Question::Load, "set or pattern file".into(), String::new());
                self.message = format!("the sets are {}", list(self.session.set_names()));
            }
            'r' | 'n' => {
                self.session.restart(self.session.seed().wrapping_add((letter == 'n').into()))?;
                self.forget_pairs();
            }
            's' => self.ask(Question::Save, "save the weights as".into(), "weights.csv".into()),
            '?' | 'h' => self.help = Some(0),
            'q' => self.is_done = true,
            _ => self.message = "? lists the keys".into(),
        }
        Ok(())
    }

    fn ask(&mut self, question: Question, label: String, text: String) {
        self.prompt = Some(Prompt { question, label, input: Input::new(text) });
    }

    fn answer(&mut self, prompt: &Prompt) -> Result<()> {
        let text = prompt.input.value().trim();
        match prompt.question {
            _ if text.is_empty() => {}
            Question::Setting(setting) => self.change(setting, text)?,
            Question::Input => {
                let pair = self.session.read_pair(text, &self.session.pair(self.chosen)[1])?;
                self.run_test(self.chosen, Some(pair));
            }
            Question::Load => {
                self.session.load(text)?;
                self.forget_pairs();
                self.message = self.session.warning().unwrap_or_default();
            }
            Question::Save => {
                self.session.save(Path::new(text))?;
                self.message = format!("wrote {text}");
            }
        }
        Ok(())
    }

    fn change(&mut self, setting: &Setting, value: &str) -> Result<()> {
        self.session.change(setting.keys, value)?;
        self.message = self.session.warning().unwrap_or_default();
        Ok(())
    }

    fn forget_pairs(&mut self) {
        (self.chosen, self.test) = (0, None);
        self.pss.clear();
    }

    /// Moves the view. Drawing later clamps it to the size of the net.
    fn scroll(&mut self, code: KeyCode) {
        let ((row, column), (rows, columns)) = (&mut self.corner, self.page);
        match code {
            KeyCode::Up => *row = row.saturating_sub(1),
            KeyCode::Down => *row += 1,
            KeyCode::Left => *column = column.saturating_sub(1),
            KeyCode::Right => *column += 1,
            KeyCode::PageUp => *row = row.saturating_sub(rows),
            KeyCode::PageDown => *row += rows,
            KeyCode::Home => *column = column.saturating_sub(columns),
            KeyCode::End => *column += columns,
            _ => {}
        }
    }
}

/// A value as a pattern file would have it.
pub fn spelled(value: f64) -> String {
    match value {
        1.0 => "+".into(),
        -1.0 => "-".into(),
        0.0 => ".".into(),
        _ => significant(value, 7),
    }
}
