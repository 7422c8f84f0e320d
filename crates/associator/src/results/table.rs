//! Chooses the rows and columns of a table: one variable, or a group's variables that share dimensions.

use super::RECORDED;
use crate::error::{bad_input, refuse};
use crate::wording::{count, grouped, list, suggestion};
use crate::{Axis, Error, Labels, Result, ResultFile, StoredVariable};

/// What a table holds. The default is all rows of the single results, or of the summaries if none were kept.
#[derive(Clone, Debug, Default)]
pub struct TableRequest {
    /// A dimension that the table must have, such as `pattern`.
    pub by: Option<String>,
    /// Whether to give means and standard deviations in place of single results.
    pub summaries: bool,
    /// Dimensions, each with one value to keep. A dimension may come more than once.
    pub at: Vec<(String, String)>,
}

/// A variable or a group as a table, with a row for each combination of coordinates.
pub struct Table<'a> {
    /// Sentences that say what the group has and the table lacks.
    pub notes: Vec<String>,
    pub(super) result: &'a ResultFile,
    /// The title of a first column that names each row's group, such as `test`.
    pub(super) member_title: Option<String>,
    pub(super) dimensions: Vec<String>,
    pub(super) replica_labels: Option<Axis>,
    pub(super) columns: Vec<String>,
    pub(super) parts: Vec<Part<'a>>,
    pub(super) keeps_padding: bool,
}

/// The rows that come from one group.
pub(super) struct Part<'a> {
    pub group: String,
    pub axes: Vec<Axis>,
    /// The indices kept along each axis, rising. An empty list stands for all of them.
    chosen: Vec<Vec<u64>>,
    /// One for each of the table's columns, or `None` if this group lacks that variable.
    pub columns: Vec<Option<Column<'a>>>,
}

pub(super) struct Column<'a> {
    variable: StoredVariable<'a>,
    /// The places of its axes among the table's. Its values are repeated along the others.
    pub axes: Vec<usize>,
    pub is_single_precision: bool,
}

/// A column's values in one block of rows.
pub(super) struct Slice {
    values: Vec<f64>,
    /// For each of the column's axes, its place among the table's, and the block's start and count along it.
    axes: Vec<(usize, u64, u64)>,
}

/// A variable that may become a column.
struct Candidate {
    group: String,
    name: String,
    dimensions: Vec<String>,
}

impl Candidate {
    fn has(&self, dimension: &str) -> bool {
        self.dimensions.iter().any(|own| own == dimension)
    }

    fn is_summary(&self) -> bool {
        self.name.ends_with("_mean") || self.name.ends_with("_sd")
    }
}

impl ResultFile {
    /// The variable or group at `path` as a table. A group of groups, such as `test`, gives the rows of them all.
    pub fn tidy_table(&self, path: &str, request: &TableRequest) -> Result<Table<'_>> {
        let path = path.trim_matches('/');
        let mut candidates = self.candidates(path)?;
        let (mut notes, is_variable) = (Vec::new(), candidates.is_empty());
        if is_variable {
            self.check_exists(path)?;
            let variable = self.variable(path)?;
            if request.by.is_some() || request.summaries {
                refuse!(
                    "--by and --summaries choose among a group's variables, and `{path}` is one variable"
                );
            }
            candidates.push(Candidate {
                group: path.rsplit_once('/').map_or("", |(group, _)| group).into(),
                name: variable.name().into(),
                dimensions: variable.axes.iter().map(|axis| axis.name.clone()).collect(),
            });
        } else {
            notes.extend(self.keep_one_kind(path, &mut candidates, request.summaries)?);
        }
        let dimensions = leader(path, &candidates, request.by.as_deref())?.dimensions.clone();
        let (fitting, others): (Vec<_>, Vec<_>) =
            candidates.iter().partition(|own| own.dimensions.iter().all(|name| dimensions.contains(name)));
        notes.extend(left_out(&others, &dimensions));

        let (mut groups, mut bare) = (Vec::new(), Vec::new());
        for members in fitting.chunk_by(|a, b| a.group == b.group) {
            match members.iter().find(|member| member.dimensions == dimensions) {
                Some(full) => groups.push((full, members)),
                None => bare.push(&members[0].group),
            }
        }
        notes.extend((!bare.is_empty()).then(|| format!("there are no such rows in {}", list(bare))));
        let columns = distinct(groups.iter().flat_map(|(_, members)| members.iter().map(|own| &own.name)));
        let part = |&(full, members): &(&&Candidate, &[&Candidate])| {
            let open = |own: &Candidate| self.variable(&format!("{}/{}", own.group, own.name));
            let column = |own: &&Candidate| {
                let variable = open(own)?;
                let place = |name| dimensions.iter().position(|known| known == name);
                let axes = own.dimensions.iter().filter_map(place).collect();
                Ok(Column { axes, is_single_precision: variable.is_single_precision(), variable })
            };
            let named = |name: &String| members.iter().find(|own| own.name == *name).map(column).transpose();
            Ok(Part {
                group: full.group.clone(),
                axes: open(full)?.axes,
                chosen: vec![Vec::new(); dimensions.len()],
                columns: columns.iter().map(named).collect::<Result<_>>()?,
            })
        };
        let parts: Vec<Part> = groups.iter().map(part).collect::<Result<_>>()?;

        let mut table = Table {
            member_title: (!is_variable && parts[0].group != path).then(|| path.into()),
            replica_labels: self.replica_labels()?,
            keeps_padding: is_variable,
            result: self,
            notes,
            dimensions,
            columns,
            parts,
        };
        table.narrow(&request.at).map(|()| table)
    }

    /// Refuses a `path` that names no dataset, with a hint that may be a group.
    fn check_exists(&self, path: &str) -> Result<()> {
        let paths = self.paths()?;
        // A dataset that has several names is listed under only one of them.
        if self.file.dataset(path).is_err() && !paths.iter().any(|known| known == path) {
            let groups =
                paths.iter().flat_map(|own| own.match_indices('/').map(|(end, _)| own[..end].into()));
            let known = distinct(groups.collect::<Vec<String>>().iter().chain(&paths));
            let hint = suggestion(path, known.iter().map(String::as_str));
            refuse!("{} has no variable or group `{path}`; {hint}", self.path().display());
        }
        Ok(())
    }

    /// The variables in the group at `path` and in the groups within it, group by group.
    fn candidates(&self, path: &str) -> Result<Vec<Candidate>> {
        let (mut candidates, prefix) = (Vec::new(), format!("{path}/"));
        for own in self.paths()?.iter().filter(|own| own.starts_with(&prefix)) {
            let Some((group, name)) = own.rsplit_once('/').filter(|&(_, name)| name != RECORDED) else {
                continue;
            };
            if self.is_variable(own)? {
                let dimensions = self.dimensions(own)?.into_iter().map(|(name, _)| name).collect();
                candidates.push(Candidate { group: group.into(), name: name.into(), dimensions });
            }
        }
        Ok(candidates)
    }

    /// Drops either the summaries or the single results. Returns a note if the table then misses some of the data.
    fn keep_one_kind(&self, path: &str, all: &mut Vec<Candidate>, summaries: bool) -> Result<Option<String>> {
        let has_summaries = all.iter().any(Candidate::is_summary);
        if summaries {
            if !has_summaries {
                refuse!("`{path}` has no means; leave out --summaries");
            }
            let is_summarised = |own: &Candidate| {
                all.iter().any(|other| other.name.strip_suffix("_mean") == Some(own.name.as_str()))
            };
            let unsummarised = all.iter().filter(|own| own.has("replica") && !is_summarised(own));
            let names = distinct(unsummarised.map(|own| &own.name));
            all.retain(|own| !own.has("replica"));
            return Ok((!names.is_empty()).then(|| format!("only single results have {}", list(names))));
        }
        let Some(single) = all.iter().find(|own| own.has("replica")) else { return Ok(None) };
        let (kept, replicas) = (self.axis(&single.group, "replica", None)?.length(), self.replicas()?);
        all.retain(|own| !own.is_summary());
        Ok((has_summaries && kept < replicas).then(|| {
            format!(
                "the result keeps {} of {}; --summaries covers them all",
                grouped(kept),
                count(replicas, "replica")
            )
        }))
    }
}

/// The variable whose dimensions the table takes.
///
/// A test's details are many times the size of its measures, so they must be asked for. Any other group is whole.
fn leader<'a>(path: &str, candidates: &'a [Candidate], by: Option<&str>) -> Result<&'a Candidate> {
    let suitable = candidates.iter().filter(|own| by.is_none_or(|by| own.has(by)));
    // A theory has no `replica`, and must not lead a table of single results.
    let has_singles = candidates.iter().any(|own| own.has("replica"));
    let suitable = suitable.filter(|own| own.has("replica") == has_singles);
    let leader = if by.is_some() || path.split('/').next() == Some("test") {
        suitable.min_by_key(|own| own.dimensions.len())
    } else {
        suitable.min_by_key(|own| std::cmp::Reverse(own.dimensions.len()))
    };
    leader.ok_or_else(|| {
        let (by, known) =
            (by.unwrap_or_default(), distinct(candidates.iter().flat_map(|own| &own.dimensions)));
        bad_input!(
            "--by {by}: `{path}` has no such dimension; {}",
            suggestion(by, known.iter().map(String::as_str))
        )
    })
}

/// Says how to get the variables that do not fit a table of these `dimensions`.
fn left_out(others: &[&Candidate], dimensions: &[String]) -> Vec<String> {
    let further = |own: &Candidate| own.dimensions.iter().rfind(|name| !dimensions.contains(name)).cloned();
    let all: Vec<String> = others.iter().filter_map(|own| further(own)).collect();
    let note = |by: String| {
        let names = others.iter().filter(|own| further(own).as_ref() == Some(&by)).map(|own| &own.name);
        format!("--by {by} gives a table with {}", list(distinct(names)))
    };
    distinct(&all).into_iter().map(note).collect()
}

/// Each of `names` once, in their order.
fn distinct<'a>(names: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    names.into_iter().filter(|&name| seen.insert(name)).cloned().collect()
}

impl Table<'_> {
    /// Keeps the rows at the chosen values. A value need only be in one of the groups, since their epochs may differ.
    fn narrow(&mut self, at: &[(String, String)]) -> Result<()> {
        let mut stays = vec![true; self.parts.len()];
        for name in distinct(at.iter().map(|(name, _)| name)) {
            let axis = self.dimensions.iter().position(|known| *known == name);
            if axis.is_none() && self.member_title.as_ref() != Some(&name) {
                let known = self.member_title.iter().chain(&self.dimensions).map(String::as_str);
                refuse!("--at {name}: the table has no such dimension; {}", suggestion(&name, known));
            }
            let members = self.parts.iter().map(|part| part.member().into()).collect();
            let members = Axis::new(&name, Labels::Text(members));
            let mut has_any = vec![false; self.parts.len()];
            for (_, value) in at.iter().filter(|(own, _)| *own == name) {
                let refusal = |error: Error| error.at(format_args!("--at {name}={value}"));
                let Some(axis) = axis else {
                    has_any[members.find(value).map_err(refusal)? as usize] = true;
                    continue;
                };
                let mut failures = Vec::new();
                for (part, has_any) in self.parts.iter_mut().zip(&mut has_any) {
                    match part.axes[axis].find(value) {
                        Ok(index) => {
                            part.chosen[axis].push(index);
                            part.chosen[axis].sort_unstable();
                            *has_any = true;
                        }
                        Err(error) => failures.push(error),
                    }
                }
                if failures.len() == self.parts.len() {
                    return Err(refusal(failures.swap_remove(0)));
                }
            }
            stays.iter_mut().zip(has_any).for_each(|(stays, has_any)| *stays &= has_any);
        }
        let mut stays = stays.into_iter();
        self.parts.retain(|_| stays.next() == Some(true));
        if self.parts.is_empty() {
            refuse!("--at: no row has all of these values");
        }
        Ok(())
    }
}

impl Part<'_> {
    /// The last part of its group's path.
    pub fn member(&self) -> &str {
        self.group.rsplit('/').next().unwrap_or_default()
    }

    /// The start and the length, along each axis, of the smallest box that holds the chosen rows.
    pub fn bounds(&self) -> (Vec<u64>, Vec<u64>) {
        let bounds = |(axis, chosen): (&Axis, &Vec<u64>)| {
            chosen
                .first()
                .zip(chosen.last())
                .map_or((0, axis.length()), |(&first, last)| (first, last - first + 1))
        };
        self.axes.iter().zip(&self.chosen).map(bounds).unzip()
    }

    pub fn is_chosen(&self, place: &[u64]) -> bool {
        self.chosen.iter().zip(place).all(|(chosen, index)| chosen.is_empty() || chosen.contains(index))
    }
}

impl Column<'_> {
    /// Reads a block, given along all of the table's axes.
    pub fn read(&self, starts: &[u64], counts: &[u64]) -> Result<Slice> {
        let own = |all: &[u64]| self.axes.iter().map(|&axis| all[axis]).collect::<Vec<_>>();
        Ok(Slice {
            values: self.variable.read_slice(&own(starts), &own(counts))?,
            axes: self.axes.iter().map(|&axis| (axis, starts[axis], counts[axis])).collect(),
        })
    }
}

impl Slice {
    /// The value in the row at `place`.
    pub fn at(&self, place: &[u64]) -> f64 {
        let offset =
            self.axes.iter().fold(0, |offset, &(axis, start, count)| offset * count + place[axis] - start);
        self.values[offset as usize]
    }
}
