//! Pages, plots and exports of ringmark's finished numbers.
