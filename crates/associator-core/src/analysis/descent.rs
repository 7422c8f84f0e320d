//! The widest margin of badly scaled inputs, such as years beside a bias.
//!
//! The separator works on the points' dot products, which squares their condition number. This method is slower, but works on the
//! points themselves. It starts from weights that separate them, and shortens those while every net input stays at 1 or more.

use faer::{Col, Mat, MatRef};

use crate::control::{Cancelled, Progress};

/// Relative sizes below this are rounding.
const TOLERANCE: f64 = 1e-13;

/// The shortest weights whose product with each of `points` is at least its level, given `weights` that meet those levels.
/// It also gives the points that they meet exactly.
pub(super) fn shortest_weights(
    points: MatRef<f64>,
    levels: &[f64],
    mut weights: Col<f64>,
    progress: &mut Progress,
) -> Result<(Col<f64>, Vec<usize>), Cancelled> {
    let (inputs, mut tight) = (points.nrows(), Vec::<usize>::new());
    for _ in 0..100 + 20 * points.ncols() {
        progress.check()?;
        // The shortest weights that keep the tight points at their levels, and how hard each of those pushes on them.
        let (mut goal, mut pushes) =
            (Col::zeros(inputs), Col::from_fn(tight.len(), |place| levels[tight[place]]));
        if !tight.is_empty() {
            let qr = Mat::from_fn(inputs, tight.len(), |input, place| points[(input, tight[place])]).qr();
            qr.thin_R().transpose().solve_lower_triangular_in_place(pushes.as_mat_mut());
            goal = qr.compute_thin_Q() * &pushes;
            qr.thin_R().solve_upper_triangular_in_place(pushes.as_mat_mut());
        }
        let direction = &goal - &weights;
        let (nets, slopes) = (points.transpose() * &weights, points.transpose() * &direction);
        let falls = |&point: &usize| {
            let size: f64 = points
                .col(point)
                .iter()
                .zip(weights.iter())
                .map(|(value, weight)| (value * weight).abs())
                .sum();
            tight.len() < inputs && slopes[point] < -TOLERANCE * size && !tight.contains(&point)
        };
        let room = |point: usize| ((nets[point] - levels[point]).max(0.0) / -slopes[point], point);
        let obstacle = (0..points.ncols()).filter(falls).map(room).min_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((step, point)) = obstacle.filter(|&(step, _)| step < 1.0) {
            weights += direction * step;
            tight.push(point);
            continue;
        }
        weights = goal;
        let push = |place: usize| pushes[place] * points.col(tight[place]).norm_l2();
        match (0..tight.len()).min_by(|&a, &b| push(a).total_cmp(&push(b))) {
            Some(place) if push(place) < -TOLERANCE * weights.norm_l2() => tight.remove(place),
            _ => break,
        };
    }
    Ok((weights, tight))
}
