"""The default `fit` and the glass box on real tables, beside AutoGluon, CatBoost and EBM."""
