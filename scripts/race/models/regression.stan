// The GLM density has an analytic gradient, and `~` drops its log factorials.
data {
  int<lower=1> N;
  array[N] int count;
  matrix[N, 4] X;
  real coefficient_sd;
}
parameters {
  real a;
  vector[4] b;
}
model {
  a ~ normal(0, coefficient_sd);
  b ~ normal(0, coefficient_sd);
  count ~ poisson_log_glm(X, a, b);
}
