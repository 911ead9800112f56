# The analysis of Forastiere, Mealli and VanderWeele (2016), on the SIMULATED bed-net trial.
# Section numbers are those of the paper's supplement. It leaves the priors' scales to the analyst.
data:
  path: ../sample_data/bednets_simulated.csv
  cluster: village
  assignment: offered
  uptake: bought_nets
  outcome: malaria_cases
  trials: household_size
  covariates: [schooling_years, owns_radio, head_age, km_to_clinic]
model:
  family: binomial
  slopes: by_stratum
  cluster_effects: shared
  cluster_slopes: [schooling_years]
assumptions:
  homogeneity: [4b, 5b]
priors:  # 4.1: normal coefficients; inverse-Wishart, with as many degrees of freedom as effects
  strata:
    intercept: normal(0, 2)
    slopes: normal(0, 2)
    cluster_covariance: inverse_wishart(2, [0.1, 0.02])
  outcome:
    intercept: normal(0, 2)
    slopes: normal(0, 2)
    cluster_covariance: inverse_wishart(2, [0.1, 0.02])
estimands:  # 4.2: the people in the trial, with independent potential outcomes
  population: finite
  outcome_correlation: 0
mcmc:
  sampler: gibbs  # 4.3
