//! One net, a call at a time.

use associator::toml::Value;
use associator::{Damage, History, Levels, Rounding, Settings};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyDict;

use crate::call::{exception, released, warn};
use crate::inward::{Converter, array};

type Numbers<'py> = Bound<'py, PyArray1<f64>>;
/// The fields of a [`History`].
type Remembered = (usize, u64, Option<f64>, [Vec<String>; 2]);
/// Those of its [`Levels`] and its [`Rounding`].
type Judging = ((f64, f64, bool), (f64, f64, f64, f64, f64, bool));

/// Its lesions: the number of each call, with `lesion_weights` and `lesion_inputs`.
type Lesions = Vec<(usize, f64, f64)>;

/// Calls `work` with the keyword arguments that are not `None`.
fn with_settings<T>(given: &Bound<PyDict>, work: impl FnOnce(Settings) -> PyResult<T>) -> PyResult<T> {
    let given = given.iter().filter(|(_, value)| !value.is_none());
    let given: Vec<(PyBackedStr, _)> =
        given.map(|(key, value)| Ok((key.extract()?, value))).collect::<PyResult<_>>()?;
    let converted = given.iter().map(|(key, value)| Ok((&**key, Converter::default().value(key, value)?)));
    work(&converted.collect::<PyResult<Vec<(&str, Value)>>>()?)
}

/// One pattern associator. `associator.Network` wraps it.
#[pyclass(module = "_associator.native")]
pub struct Network(associator::Network);

#[pymethods]
impl Network {
    #[new]
    fn new(settings: &Bound<PyDict>) -> PyResult<Self> {
        with_settings(settings, |settings| associator::Network::new(settings).map_err(exception)).map(Self)
    }

    #[getter]
    fn units(&self) -> (usize, usize) {
        self.0.units()
    }

    fn train<'py>(
        &mut self,
        x: &Bound<'py, PyAny>,
        t: &Bound<PyAny>,
        by_trial: bool,
        settings: &Bound<PyDict>,
    ) -> PyResult<Numbers<'py>> {
        let (py, inputs, targets) = (x.py(), array("x", x)?, array("t", t)?);
        let training = with_settings(settings, |settings| {
            released(py, None, |watch| match by_trial {
                true => self.0.train_by_trial(inputs, targets, settings, || watch.observe(0.0)),
                false => self.0.train(inputs, targets, settings, || watch.observe(0.0)),
            })
        })?;
        warn(py, &training.warnings)?;
        Ok(if by_trial { training.outputs } else { training.tss }.into_pyarray(py))
    }

    fn predict<'py>(&mut self, x: &Bound<'py, PyAny>, settings: &Bound<PyDict>) -> PyResult<Numbers<'py>> {
        let (py, inputs) = (x.py(), array("x", x)?);
        let outputs = with_settings(settings, |settings| {
            released(py, None, |watch| self.0.predict(inputs, settings, || watch.observe(0.0)))
        })?;
        Ok(outputs.into_pyarray(py))
    }

    fn test(
        &mut self,
        x: &Bound<PyAny>,
        t: &Bound<PyAny>,
        settings: &Bound<PyDict>,
    ) -> PyResult<Vec<(String, f64)>> {
        let (inputs, targets) = (array("x", x)?, array("t", t)?);
        let measures = with_settings(settings, |settings| {
            released(x.py(), None, |watch| self.0.test(inputs, targets, settings, || watch.observe(0.0)))
        })?;
        Ok(measures.into_iter().map(|(measure, value)| (measure.to_string(), value)).collect())
    }

    fn weights<'py>(&mut self, py: Python<'py>) -> PyResult<(Numbers<'py>, Numbers<'py>)> {
        let (weights, biases) = released(py, None, |_| self.0.weights())?;
        Ok((weights.into_pyarray(py), biases.into_pyarray(py)))
    }

    fn set_weights(&mut self, weights: &Bound<PyAny>) -> PyResult<()> {
        self.0.set_weights(Some(array("weights", weights)?), None).map_err(exception)
    }

    fn set_biases(&mut self, biases: &Bound<PyAny>) -> PyResult<()> {
        self.0.set_weights(None, Some(array("bias", biases)?)).map_err(exception)
    }

    fn state<'py>(&mut self, py: Python<'py>) -> PyResult<(Remembered, Numbers<'py>, Judging, Lesions)> {
        let (history, weights) = self.0.state().map_err(exception)?;
        let History { phases, tests, weight_scale, labels, levels, rounding, lesions } = history;
        let lesions =
            lesions.iter().map(|(phase, damage)| (*phase, damage.lesion_weights, damage.lesion_inputs));
        let judging = (
            (levels.low, levels.high, levels.graded),
            (
                rounding.size,
                rounding.error,
                rounding.inherited,
                rounding.step,
                rounding.fading,
                rounding.is_random,
            ),
        );
        Ok(((phases, tests, weight_scale, labels), weights.into_pyarray(py), judging, lesions.collect()))
    }

    /// A net that version 0.2.0 pickled has no `judging` and no `lesions`.
    #[pyo3(signature = (remembered, weights, judging = None, lesions = Lesions::new()))]
    fn restore(
        &mut self,
        remembered: Remembered,
        weights: PyReadonlyArray1<f64>,
        judging: Option<Judging>,
        lesions: Lesions,
    ) -> PyResult<()> {
        let (phases, tests, weight_scale, labels) = remembered;
        let lesion = |(phase, lesion_weights, lesion_inputs)| {
            (phase, Damage { lesion_weights, lesion_inputs, weight_noise: 0.0 })
        };
        let lesions = lesions.into_iter().map(lesion).collect();
        let mut history = History { phases, tests, weight_scale, labels, lesions, ..History::default() };
        if let Some(((low, high, graded), (size, error, inherited, step, fading, is_random))) = judging {
            history.levels = Levels { low, high, graded };
            history.rounding = Rounding { size, error, inherited, step, fading, is_random };
        }
        self.0.restore(history, weights.as_array().to_vec()).map_err(exception)
    }
}
