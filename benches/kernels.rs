//! The kernels on their own, on one thread: `cargo bench`.

use criterion::{Criterion, criterion_group, criterion_main};
use ndarray::Array2;
use refactor_rs::association::{Formula, Measure, ZeroCell};
use refactor_rs::image::{Image, LookupCache};
use refactor_rs::random::Random;
use refactor_rs::table::{Axis, Patterns, Table};
use refactor_rs::{Work, distance, isotonic, sort};
use std::time::Duration;

fn responses(rows: usize, columns: usize, missing: f64) -> Table {
    let mut random = Random::new(1);
    let cell = |(row, column): (usize, usize)| match random.uniform() < missing {
        true => f64::NAN,
        false => f64::from(1.4 * random.uniform() < 0.2 + (row % 97) as f64 / 194.0 + (column % 11) as f64 / 22.0),
    };
    Table::from_array(Array2::from_shape_fn((rows, columns), cell).view(), &Work::serial()).expect("finite").0
}

fn images(criterion: &mut Criterion) {
    let (work, cache) = (Work::serial(), LookupCache::default());
    let measures = [("phi", Measure::Formula(Formula::Phi)), ("tetrachoric", Measure::Tetrachoric(ZeroCell::Guarded))];
    for (name, measure) in &measures {
        for missing in [0.0, 0.1] {
            let rows = Patterns::of(responses(5000, 50, missing).along(Axis::Rows)).vectors;
            let image = Image::square(&rows, measure, &cache);
            let (operator, x) = (image.operator(&work), [vec![1.0; rows.count()]]);
            let label = format!("{name} product, 5000 x 50, {missing} missing");
            criterion.bench_function(&label, |bencher| bencher.iter(|| operator.multiply(&x, &work)));
        }
        let (table, mut out) = (responses(5000, 500, 0.0), vec![0.0; 500 * 500]);
        let image = Image::square(table.along(Axis::Columns), measure, &cache);
        criterion.bench_function(&format!("{name} matrix, 5000 x 500"), |bencher| {
            bencher.iter(|| image.write(&mut out, &work))
        });
    }
}

fn vectors(criterion: &mut Criterion) {
    let (work, mut random) = (Work::serial(), Random::new(2));
    let y: Vec<f64> = (0..1_000_000).map(|at| f64::from(at) / 1e6 + random.uniform()).collect();
    criterion.bench_function("sort, 1e6", |bencher| bencher.iter(|| sort::ranked(&y, &work)));
    criterion.bench_function("isotonic, 1e6", |bencher| bencher.iter(|| isotonic::fit_steps(&y, None, true, &work)));
    for shape in [(2000, 20), (200_000, 1)] {
        let [x, y] = [(); 2].map(|()| Array2::from_shape_fn(shape, |_| random.uniform()));
        criterion.bench_function(&format!("distance correlation, {shape:?}"), |bencher| {
            bencher.iter(|| distance::covariances([x.view(), y.view()], 1.0, true, &work));
        });
    }
}

criterion_group! {
    name = kernels;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(1));
    targets = images, vectors
}
criterion_main!(kernels);
