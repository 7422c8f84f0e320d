//! One page that holds a result's figures, outcomes, warnings, experiment and provenance.

use associator::wording::{count, grouped, printable, significant};
use associator::{Axis, Result, ResultFile};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::contents::Contents;
use crate::{Figure, Request, choose, data};

const MOST_FIGURES: usize = 24;
const MOST_ROWS: usize = 100;
/// A content security policy that forbids scripts and external resources.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

/// The report as HTML. It has the figure that `request` describes, and then all others that suit the result.
pub fn report(result: &ResultFile, request: &Request) -> Result<String> {
    let contents = Contents::of(result)?;
    let mut requests = choose::figures(&contents);
    let is_plain = [&request.x, &request.x_label, &request.y_label].iter().all(|given| given.is_none())
        && request.lines.is_empty()
        && request.panels.is_empty()
        && request.at.is_empty();
    requests.iter_mut().for_each(|figure| (figure.band, figure.log) = (request.band, request.log));
    if !(is_plain && request.variables.is_empty()) {
        requests.insert(0, Request { title: None, ..choose::complete(&contents, request)? });
    }
    let draw = |request| Ok(Figure::draw(&data::chart(&contents, request)?));
    let figures = requests.iter().take(MOST_FIGURES).map(draw).collect::<Result<Vec<_>>>()?;

    let text = |name: &str| result.attribute(name).map(|text| printable(&text));
    let title = printable(request.title.as_ref().unwrap_or(&contents.name));
    let warnings = text("warnings").unwrap_or_default();
    let facts = [
        ("seed", "seed"),
        ("created", "created"),
        ("version of associator", "version"),
        ("kernel", "kernel"),
        ("instruction set", "isa"),
        ("precision", "precision"),
        ("checksums of the files read", "sources"),
    ];
    // Older results have fewer of these.
    let facts: Vec<_> =
        facts.into_iter().filter_map(|(title, name)| Some((title, text(name).ok()?))).collect();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { (title) }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            body {
                h1 { (title) }
                p {
                    (count(contents.replicas, "replica"))
                    @if contents.diverged.len() > 1 { " of each of " (count(contents.diverged.len() as u64, "condition")) }
                    ", seed " (text("seed")?) "."
                }
                nav { @for part in ["warnings", "figures", "outcomes", "experiment", "provenance"] { a href={ "#" (part) } { (part) } " " } }
                section #warnings {
                    h2 { "Warnings" }
                    @if warnings.is_empty() { p { "None are recorded." } }
                    @else { ul { @for warning in warnings.lines() { li { (warning) } } } }
                }
                section #figures {
                    h2 { "Figures" }
                    @for figure in &figures { figure role="img" aria-label=(printable(&figure.title)) { (PreEscaped(&figure.svg)) } }
                    @if figures.is_empty() { p { "The result holds no curve, sweep, pattern or weights." } }
                    @if requests.len() > figures.len() { p { "The first " (figures.len()) " of " (requests.len()) " figures are shown." } }
                }
                section #outcomes { h2 { "Outcomes" } (outcomes(&contents)?) }
                section #experiment { h2 { "Experiment" } pre { (text("experiment")?) } }
                section #provenance {
                    h2 { "Provenance" }
                    table {
                        tr { th { "result" } td { (printable(&result.path().file_name().unwrap_or_default().to_string_lossy())) } }
                        @for (title, value) in facts.iter().filter(|(_, value)| !value.is_empty()) {
                            tr { th { (title) } td { @for line in value.lines() { div { (line) } } } }
                        }
                    }
                }
            }
        }
    };
    Ok(page.into_string())
}

/// How many replicas ended each phase in each way.
fn outcomes(contents: &Contents) -> Result<Markup> {
    let variable = |name: &str| contents.result.variable(&format!("outcome/{name}_mean"));
    let (axes, epochs) = (variable("epochs_run")?.axes, variable("epochs_run")?.read()?);
    let axes: Vec<Axis> = axes.into_iter().map(|axis| contents.switches.spell(axis)).collect();
    let [met, diverged] = ["reached_ecrit", "diverged"].map(|name| variable(name)?.read());
    let (met, diverged, phases) = (met?, diverged?, axes[axes.len() - 1].length() as usize);
    let replicas = |share: f64| (share * contents.replicas as f64).round() as u64;
    let counts = |row: usize| {
        let [met, diverged] = [met[row], diverged[row]].map(replicas);
        [met, contents.replicas.saturating_sub(met + diverged), diverged]
    };
    let last_phases = (phases - 1..epochs.len()).step_by(phases).map(counts);
    let totals = last_phases
        .fold([0; 3], |totals: [u64; 3], counts| [0, 1, 2].map(|kind| totals[kind] + counts[kind]));
    Ok(html! {
        p {
            "In the last phase " (grouped(totals[0])) " of " (count(totals.iter().sum(), "replica")) " met ecrit, "
            (grouped(totals[1])) " ran every epoch, and " (grouped(totals[2])) " diverged. "
            "The mean epochs count those that ran every epoch at the cap, so they are not a mean time to criterion."
        }
        .scrolls { table {
            tr {
                @for axis in &axes { th { (printable(&axis.name)) } }
                @for title in ["met ecrit", "ran every epoch", "diverged", "mean epochs"] { th { (title) } }
            }
            @for (row, &epochs) in epochs.iter().enumerate().take(MOST_ROWS) {
                tr {
                    @for (axis, index) in axes.iter().zip(Axis::indices(&axes, row as u64)) { td { (printable(&axis.label(index))) } }
                    @for count in counts(row) { td { (grouped(count)) } }
                    td { (significant(epochs, 4)) }
                }
            }
        } }
        @if epochs.len() > MOST_ROWS {
            p { "The first " (MOST_ROWS) " of " (count(epochs.len() as u64, "row")) " are shown; " code { "associator export" } " gives all." }
        }
    })
}
