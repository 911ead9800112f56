// The race's model, vectorized, with the strata summed out and non-centred cluster effects.
// Each group is named by its assignment and uptake, and computes only the predictors that it needs.
functions {
  // The binomial log mass without its coefficient, for each person.
  vector log_mass(data vector cases, data vector trials, vector log_odds) {
    return cases .* log_odds - trials .* log1p_exp(log_odds);
  }
}
data {
  int covariates, clusters, n00, n10, n01, n11;
  matrix[n00, covariates] x00;
  matrix[n10, covariates] x10;
  matrix[n01, covariates] x01;
  matrix[n11, covariates] x11;
  array[n00] int cluster00;
  array[n10] int cluster10, cases10, trials10;
  array[n01] int cluster01, cases01, trials01;
  array[n11] int cluster11;
  vector[n00] cases00, trials00;
  vector[n11] cases11, trials11;
}
parameters {
  vector<lower=0>[3] sd;
  vector[2] step_intercept;
  array[2] vector[covariates] step_slopes;
  array[3] vector[2] intercept;
  array[3] vector[covariates] slopes;
  vector[clusters] first_z, second_z, outcome_z;
}
model {
  vector[clusters] first = step_intercept[1] + sd[1] * first_z;
  vector[clusters] second = step_intercept[2] + sd[2] * second_z;
  vector[clusters] outcome = sd[3] * outcome_z;

  sd ~ std_normal();
  step_intercept ~ std_normal();
  for (k in 1:2) step_slopes[k] ~ normal(0, 0.5);
  for (k in 1:3) {
    intercept[k] ~ normal(0, 2);
    slopes[k] ~ std_normal();
  }
  first_z ~ std_normal();
  second_z ~ std_normal();
  outcome_z ~ std_normal();

  // Never-takers, seen alone.
  target += sum(log(Phi(-(x10 * step_slopes[1] + first[cluster10]))));
  cases10 ~ binomial_logit_glm(trials10, x10, (outcome + intercept[1, 2])[cluster10], slopes[1]);

  // Always-takers, seen alone.
  target += sum(log(Phi(x01 * step_slopes[1] + first[cluster01])
                    .* Phi(x01 * step_slopes[2] + second[cluster01])));
  cases01 ~ binomial_logit_glm(trials01, x01, (outcome + intercept[3, 1])[cluster01], slopes[3]);

  {  // Never-takers or compliers.
    vector[n00] goes_on = Phi(x00 * step_slopes[1] + first[cluster00]);
    vector[n00] stops = Phi(-(x00 * step_slopes[2] + second[cluster00]));
    vector[n00] never = x00 * slopes[1] + (outcome + intercept[1, 1])[cluster00];
    vector[n00] complier = x00 * slopes[2] + (outcome + intercept[2, 1])[cluster00];
    target += sum(log((1 - goes_on) .* exp(log_mass(cases00, trials00, never))
                      + goes_on .* stops .* exp(log_mass(cases00, trials00, complier))));
  }
  {  // Compliers or always-takers.
    vector[n11] reaches = Phi(x11 * step_slopes[1] + first[cluster11]);
    vector[n11] goes_on = Phi(x11 * step_slopes[2] + second[cluster11]);
    vector[n11] complier = x11 * slopes[2] + (outcome + intercept[2, 2])[cluster11];
    vector[n11] always = x11 * slopes[3] + (outcome + intercept[3, 2])[cluster11];
    target += sum(log(reaches .* ((1 - goes_on) .* exp(log_mass(cases11, trials11, complier))
                                  + goes_on .* exp(log_mass(cases11, trials11, always)))));
  }
}
